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
		mappings = append(mappings, Mapping{Start: start, End: end, Offset: offset, Path: "/" + path})
	}
	return mappings
}

// A Scan is the memory of a running process, for one pass in the order of addresses.
// It keeps one piece, so the bytes that At returns last only until its next call.
type Scan struct {
	file  io.ReaderAt
	start uint64
	piece []byte
}

// NewScan takes the process's /proc/PID/mem.
func NewScan(mem io.ReaderAt) *Scan { return &Scan{file: mem, piece: make([]byte, 0, 16*pageBytes)} }

// At reads further ahead while the addresses follow one another, and one page after a leap.
func (s *Scan) At(address uint64) []byte {
	offset := address - s.start
	if offset < uint64(len(s.piece)) {
		return s.piece[offset:]
	}
	if address > math.MaxInt64-uint64(cap(s.piece)) {
		return nil
	}
	size := pageBytes - int(address%pageBytes)
	if offset < uint64(len(s.piece))+pageBytes {
		size += min(2*len(s.piece), cap(s.piece)-pageBytes) &^ (pageBytes - 1)
	}
	n, _ := s.file.ReadAt(s.piece[:size], int64(address)) // it stops short where the memory ends
	s.start, s.piece = address, s.piece[:n]
	return s.piece
}
