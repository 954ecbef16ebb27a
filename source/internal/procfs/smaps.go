package procfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// largestGuard is one page, of the largest size that Linux commonly uses.
const largestGuard = 64 << 10

// A mapping is one entry of smaps.
type mapping struct {
	start, end  uint64
	permissions string
	name        string
	hasFile     bool
	resident    uint64
	// A collector marks the memory that it has only reserved as not to be dumped,
	// and malloc maps its arenas without reserving swap.
	notDumped, arena bool

	part snapshot.FigureKind
}

func parseMappings(smaps io.Reader) ([]mapping, error) {
	var mappings []mapping
	lines := bufio.NewScanner(smaps)
	for lines.Scan() {
		key, value, _ := strings.Cut(lines.Text(), " ")
		var err error
		switch last := len(mappings) - 1; {
		case !strings.HasSuffix(key, ":"):
			var next mapping
			next, err = parseHeading(lines.Text())
			mappings = append(below(mappings, next.start), next)
		case last < 0:
		case key == "Rss:":
			_, err = fmt.Sscan(value, &mappings[last].resident)
			mappings[last].resident <<= 10
		case key == "VmFlags:":
			flags := strings.Fields(value)
			mappings[last].notDumped, mappings[last].arena = slices.Contains(flags, "dd"), slices.Contains(flags, "nr")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the line %q: %w", lines.Text(), err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if residentIn(mappings) == 0 {
		return nil, errors.New("nothing is resident: the process has ended, or the system does not tell")
	}
	var before mapping
	for i := range mappings {
		mappings[i].part = mappings[i].classify(before)
		before = mappings[i]
	}
	return mappings, nil
}

// below cuts some mappings off at an address. The kernel writes smaps piece by piece while
// the process runs. If a mapping grows between two pieces, as a busy heap does, it is
// listed again from its start, and only that later entry may count.
func below(mappings []mapping, address uint64) []mapping {
	for len(mappings) > 0 && mappings[len(mappings)-1].start >= address {
		mappings = mappings[:len(mappings)-1]
	}
	if last := len(mappings) - 1; last >= 0 && mappings[last].end > address {
		m := &mappings[last]
		m.end, m.resident = address, min(m.resident, address-m.start)
	}
	return mappings
}

// parseHeading reads a line such as "7f00-7f80 r-xp 00000000 08:01 1234 /lib/libc.so".
func parseHeading(line string) (mapping, error) {
	const inodeField = 4
	fields := strings.Fields(line)
	if len(fields) <= inodeField {
		return mapping{}, errors.New("it has too few fields")
	}
	m := mapping{permissions: fields[1], hasFile: fields[inodeField] != "0", name: strings.Join(fields[inodeField+1:], " ")}
	_, err := fmt.Sscanf(fields[0], "%x-%x", &m.start, &m.end)
	return m, err
}

// classify counts the collector's memory as native, since a mapping alone does not tell them apart.
func (m *mapping) classify(below mapping) snapshot.FigureKind {
	guarded := below.end == m.start && below.inaccessible() && !below.notDumped && below.end-below.start <= largestGuard
	switch {
	case strings.HasPrefix(m.name, "/memfd:doublemapper"): // .NET maps its code twice, so that no page is both writable and executable
		return snapshot.FigureResidentCode
	case m.hasFile:
		return snapshot.FigureResidentFiles
	case strings.Contains(m.permissions, "x"):
		return snapshot.FigureResidentCode
	case m.name == "[stack]" || guarded && !m.arena:
		return snapshot.FigureResidentStacks
	}
	return snapshot.FigureResidentNative
}

func (m *mapping) inaccessible() bool { return m.permissions == "---p" && !m.hasFile }

func residentIn(mappings []mapping) (bytes uint64) {
	for _, m := range mappings {
		bytes += m.resident
	}
	return bytes
}
