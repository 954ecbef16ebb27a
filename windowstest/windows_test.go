package windowstest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
)

const (
	connections = 300
	// dotnetDumpFlags are those with which dotnet-dump asks for a full dump.
	dotnetDumpFlags = "41827"
)

func TestWindows(t *testing.T) {
	needWine(t)
	programs := buildHeapsnap(t)
	for _, version := range []int{8, 9, 10} {
		t.Run(fmt.Sprint("net", version), func(t *testing.T) {
			t.Parallel()
			m := boot(t, programs)
			server := dotnettest.Spawn(t, m.command(m.chat(version, "serve", strconv.Itoa(connections))...)).Ready()
			m.checkAttach(server)
			m.checkDump(server, version)
			m.checkLaunch(version)
			if version == 10 {
				m.checkOfflineCommands()
				m.checkSuggestedCommand()
			}
		})
	}
}

// says demands that a command exits 0, and that its output has some texts.
func (m *machine) says(args []string, texts ...string) {
	m.t.Helper()
	out, _ := m.run(0, append([]string{"heapsnap"}, args...)...)
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), text) {
			m.t.Errorf("%q does not say %q:\n%s", args, text, out)
		}
	}
}

func (m *machine) record(server *dotnettest.Process) {
	m.t.Helper()
	_, said := m.run(0, "heapsnap", "record", "dotnet", "--pid", strconv.Itoa(server.PID), "-o", m.file("app.heapsnap"))
	if strings.Contains(said, "warning") {
		m.t.Errorf("attaching gave a warning:\n%s", said)
	}
}

func (m *machine) checkAttach(server *dotnettest.Process) {
	m.record(server)
	m.says([]string{"analyze", m.file("app.heapsnap")}, "300 pinned objects", "each held by a Chat.Connection", "I/O that is still pending")
	// Wine cannot list pipes.
	if _, said := m.run(2, "heapsnap", "record", "dotnet"); !strings.Contains(said, "--pid") {
		m.t.Errorf("without a list of processes: %s", said)
	}
}

// A pinned is what the tests compare of a pinned object.
type pinned struct {
	Address string
	Size    uint64
}

// pins returns a file's pinned objects, and their operations as the program's ledger has them.
func (m *machine) pins(file string) (objects []pinned, operations []string) {
	out, _ := m.run(0, "heapsnap", "pins", m.file(file), "--list", "--top", "0", "--format", "json")
	var list struct {
		Objects []struct {
			pinned
			Kinds     []string
			Operation *analyze.Operation
		}
	}
	must(m.t, json.Unmarshal([]byte(out), &list))
	for _, o := range list.Objects {
		objects = append(objects, o.pinned)
		if !slices.Contains(o.Kinds, "handle") { // the framework has some arrays on the pinned heap
			continue
		}
		line := o.Address
		if o.Operation != nil {
			line += " " + o.Operation.Kind
		}
		if o.Operation != nil && o.Operation.AwaitedBy != nil {
			line += " " + spelling.Method(*o.Operation.AwaitedBy)
		}
		operations = append(operations, line)
	}
	slices.SortFunc(objects, func(a, b pinned) int { return strings.Compare(a.Address, b.Address) })
	return objects, slices.Sorted(slices.Values(operations))
}

// totals returns the bytes of a file's objects, and those that its pins trap.
func (m *machine) totals(file string) (objects, trapped int64) {
	out, _ := m.run(0, "heapsnap", "analyze", m.file(file), "--format", "json")
	var d struct {
		Heap struct{ Bytes int64 }
		Pins struct {
			Trapped int64 `json:"trapped_bytes"`
		}
	}
	must(m.t, json.Unmarshal([]byte(out), &d))
	return d.Heap.Bytes, d.Pins.Trapped
}

// dump tries again if the file is short. Wine leaves out memory that it fails to read,
// which can happen on a machine that is very busy.
func (m *machine) dump(server *dotnettest.Process, version int) {
	for range 3 {
		m.run(0, m.chat(version, "dump", strconv.Itoa(server.PID), dotnetDumpFlags, m.file("app.dmp"))...)
		said, _ := m.command("heapsnap", "info", "app.dmp").CombinedOutput() // the checks that follow report any failure
		if !strings.Contains(string(said), "was cut off") {
			return
		}
	}
}

func (m *machine) checkDump(server *dotnettest.Process, version int) {
	ledger := server.Do("others", "ledger")
	// What the first recording allocated must settle, or the second would move it.
	server.Do("block-finalizers", "compact", "compact")
	m.record(server)
	m.dump(server, version)
	must(m.t, server.Input.Close())

	recorded, _ := m.pins("app.heapsnap")
	dumped, operations := m.pins("app.dmp")
	if diff := cmp.Diff(recorded, dumped); diff != "" || len(dumped) < connections {
		m.t.Errorf("%d pinned objects (-recorded +dumped):\n%s", len(dumped), diff)
	}
	// The runtime may allocate a few objects as the recording ends, and .NET 10 puts them in the gaps.
	objectsBefore, trappedBefore := m.totals("app.heapsnap")
	objects, trapped := m.totals("app.dmp")
	if filled := trappedBefore - trapped; filled < 0 || filled > objects-objectsBefore || trapped < connections*50_000 {
		m.t.Errorf("%d bytes are trapped in the recording and %d in the dump, which has %d more bytes of objects", trappedBefore, trapped, objects-objectsBefore)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(ledger)), operations); diff != "" {
		m.t.Errorf("operations (-ledger +dump):\n%s", diff)
	}
	m.says([]string{"leaks", m.file("app.dmp"), "--where", "holder=Chat.Connection"},
		"300 pinned objects", "each held by a Chat.Connection (field buffer)", "They are pinned for pending reads, awaited by Chat.Connection.Listen.")
	m.says([]string{"verify", m.file("app.dmp")}, "ok: ", fmt.Sprintf(".NET (%d.0.", version))
}

func (m *machine) checkLaunch(version int) {
	record := []string{"heapsnap", "record", "dotnet", "--every", "1s", "--count", "2", "-o", m.file("launched.heapsnap"), "--"}
	run := dotnettest.Spawn(m.t, m.command(append(record, m.chat(version, "serve", "5")...)...))
	run.Until("took snapshot 2")
	must(m.t, run.Input.Close())
	if said, code := run.Finish(); code != 0 {
		m.t.Fatalf("exit code %d:\n%s", code, said)
	}
	m.says([]string{"verify", m.file("launched.heapsnap")}, "ok: ", "2 ok")
}

func (m *machine) checkOfflineCommands() {
	app, converted := m.file("app.heapsnap"), `..\`+filepath.Base(m.folder)+`\from dump.heapsnap`
	m.says([]string{"convert", "app.dmp", "-o", converted}, "1 snapshot")
	m.says([]string{"convert", "app.dmp", "--no-values", "-o", converted}, "1 snapshot") // over the file that is there
	m.says([]string{"diff", "app.dmp", converted}, "No difference")
	m.says([]string{"info", windowsPath(m.folder)}, "app.dmp", "launched.heapsnap")
	m.says([]string{"info", converted}, "windows")
	m.says([]string{"top", m.file("launched.heapsnap") + "@-1"}, "System.String")
	m.says([]string{"paths", converted}, "Chat.Server.connections")
	m.says([]string{"timeline", app}, "collection")
	m.says([]string{"analyze", app, "--format", "html"}, "Chat.Connection")
	m.says([]string{"export", app, "--to", "parquet", "-o", m.file("tables")}, "objects.parquet")
	m.run(1, "heapsnap", "check", app, "--max", "trapped_bytes=1MB")
}

// checkSuggestedCommand pastes a report's command into cmd.
func (m *machine) checkSuggestedCommand() {
	const name = `.\my app's 1,2 & (3).heapsnap`
	must(m.t, os.Rename(filepath.Join(m.folder, "app.heapsnap"), filepath.Join(m.folder, name[2:])))
	out, _ := m.run(0, "heapsnap", "leaks", name, "--where", "size>4KiB and size<5KiB")
	_, rest, _ := strings.Cut(out, "$ ")
	command, _, _ := strings.Cut(rest, "\n")
	must(m.t, os.WriteFile(filepath.Join(m.folder, "pasted.bat"), []byte("@"+command+"\r\n"), 0o666))
	if out, _ := m.run(0, "cmd", "/c", "pasted.bat"); !strings.Contains(out, "300 ") {
		m.t.Errorf("%s gives:\n%s", command, out)
	}
}
