package memory

import (
	"io"
	"math"
	"strconv"
	"strings"
)

const (
	pageBytes = 4 << 10
	// maxPages bounds what a Live keeps, at 64 MiB.
	maxPages = 1 << 14
	// liveSize stands in for the size of a running process. It lets a reader do far
	// more work than the types of any real program need.
	liveSize = 1 << 28
)

// Live is the memory of a running process. It keeps the pages that it has read, so
// it may show what is no longer so, and no two pages are from the same moment.
type Live struct {
	file  io.ReaderAt
	pages map[uint64][]byte
}

// OpenLive returns a running process, given its /proc/PID/mem and the text of its
// /proc/PID/maps.
func OpenLive(mem io.ReaderAt, maps string) *Process {
	return &Process{Memory: &Live{mem, make(map[uint64][]byte)}, Size: liveSize, Mappings: parseMaps(maps)}
}

// At returns the rest of the address's page.
func (l *Live) At(address uint64) []byte {
	start := address &^ (pageBytes - 1)
	page, known := l.pages[start]
	if !known && start <= math.MaxInt64-pageBytes {
		if len(l.pages) == maxPages {
			clear(l.pages)
		}
		page = make([]byte, pageBytes)
		if n, _ := l.file.ReadAt(page, int64(start)); n < pageBytes {
			page = nil
		}
		l.pages[start] = page
	}
	if page == nil {
		return nil
	}
	return page[address-start:]
}

// parseMaps reads the lines that name a file: "START-END MODE OFFSET DEVICE INODE PATH".
func parseMaps(maps string) (mappings []Mapping) {
	for line := range strings.Lines(maps) {
		head, path, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		fields := strings.Fields(strings.Replace(head, "-", " ", 1))
		if !isFile || len(fields) < 4 {
			continue
		}
		start, _ := strconv.ParseUint(fields[0], 16, 64)
		end, _ := strconv.ParseUint(fields[1], 16, 64)
		offset, _ := strconv.ParseUint(fields[3], 16, 64)
		mappings = append(mappings, Mapping{start, end, offset, "/" + path})
	}
	return mappings
}
