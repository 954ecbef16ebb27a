package spur

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A composed image is a directory with a header, and for each segment and for
// the permanent space a pair of files: NAME.ston describes NAME.data.
const (
	// HeaderFile marks a directory as a composed image.
	HeaderFile    = "header.ston"
	permanentName = "permSpace"
	maxSTONBytes  = 64 << 10
)

func exists(dir fs.FS, name string) bool {
	_, err := fs.Stat(dir, name)
	return err == nil
}

func loadDir(ctx context.Context, dir fs.FS) (*memory, error) {
	// The header's text comes first, which keeps offset 0 free to mean no object.
	m := &memory{composed: true}
	fields, err := m.readSTON(dir, HeaderFile)
	if err != nil {
		return nil, err
	}
	format := fields["imageFormat"]
	if err := (signature{format: format}).refusal(); err != nil {
		return nil, fmt.Errorf("%s: %w", HeaderFile, err)
	}
	m.fileHeader = fileHeader{
		format: format, wordSize: wordSizeOf(format), dataSize: fields["dataSize"],
		specials: fields["initialSpecialObjectsOop"], flags: fields["headerFlags"],
	}
	m.freeBytes, m.hasFreeBytes = fields["freeOldSpaceInImage"]

	for _, name := range partNames(dir) {
		if err := m.loadPart(ctx, dir, name); err != nil {
			return nil, err
		}
	}
	m.checkPartSizes(cmp.Or(fields["hdrOldSpaceSize"], m.dataSize))
	if err := m.checkPartsApart(); err != nil {
		return nil, err
	}
	return m, m.findObjects(ctx)
}

// partNames always lists the first segment, so that its absence is an error.
func partNames(dir fs.FS) []string {
	names := []string{"seg0"}
	for exists(dir, "seg"+strconv.Itoa(len(names))+".data") {
		names = append(names, "seg"+strconv.Itoa(len(names)))
	}
	if exists(dir, permanentName+".data") {
		names = append(names, permanentName)
	}
	return names
}

func (m *memory) loadPart(ctx context.Context, dir fs.FS, name string) error {
	fields, err := m.readSTON(dir, name+".ston")
	if err != nil {
		return err
	}
	s := segment{address: fields["startAddress"], file: name + ".data", permanent: name == permanentName}
	size, closing := fields["dataSize"], uint64(bridgeBytes)
	if s.permanent {
		closing = 0
	}
	if !validExtent(s.address, size, closing) {
		return fmt.Errorf("%s.ston is damaged: it puts %d bytes at %#x; copy or save the image again", name, size, s.address)
	}
	file, err := dir.Open(s.file)
	if err != nil {
		return incompleteDir(err)
	}
	defer func() { _ = file.Close() }() // it is only read
	part, err := appendAll(ctx, nil, file, size)
	if err := ctx.Err(); err != nil {
		return err
	}
	m.noteShortRead(s.file, uint64(len(part)), size, err)
	s.start, s.size = m.store(s.file, part), size-closing
	s.end = s.start + int(min(s.size, uint64(len(part))))
	if size > 0 {
		m.segments = append(m.segments, s)
	}
	return nil
}

// store adds a file to the data, and returns where it starts.
func (m *memory) store(name string, contents []byte) int {
	m.data = append(m.data, make([]byte, -len(m.data)&(unit-1))...)
	start := len(m.data)
	m.data = append(m.data, contents...)
	m.files = append(m.files, storedFile{name, start, len(m.data)})
	return start
}

// checkPartSizes notices a missing file, which nothing else lists.
func (m *memory) checkPartSizes(oldSize uint64) {
	var old, all uint64
	for _, s := range m.segments {
		all += s.size
		if !s.permanent {
			old += s.size + bridgeBytes
			all += bridgeBytes
		}
	}
	switch {
	case all < m.dataSize:
		m.lose(snapshot.LossCutOff, "the directory holds %d of the image's %d bytes, so a .data file is missing; copy the whole directory again", all, m.dataSize)
	case old > oldSize:
		m.problems.add(badSegments, m.segments[0].address, "the segments hold %d bytes, but the header says %d", old, oldSize)
	}
}

func (m *memory) checkPartsApart() error {
	parts := slices.SortedStableFunc(slices.Values(m.segments), bySegmentAddress)
	for i := 1; i < len(parts); i++ {
		if below, above := parts[i-1], parts[i]; below.address+below.size > above.address {
			return fmt.Errorf("the composed image is damaged: %s and %s overlap at %#x; copy or save it again", below.file, above.file, above.address)
		}
	}
	return nil
}

func incompleteDir(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the composed image lacks a file (%w); copy the whole directory again", err)
	}
	return err
}

var (
	stonObject = regexp.MustCompile(`(?s)^\s*\w*\s*\{(.*)\}\s*$`)
	stonNumber = regexp.MustCompile(`#(\w+)\s*:\s*(-?\d+)`)
)

// readSTON returns the whole numbers in the flat STON object that a file holds.
func (m *memory) readSTON(dir fs.FS, name string) (map[string]uint64, error) {
	file, err := dir.Open(name)
	if err != nil {
		return nil, incompleteDir(err)
	}
	defer func() { _ = file.Close() }() // it is only read
	text, err := io.ReadAll(io.LimitReader(file, maxSTONBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	body := stonObject.FindSubmatch(text)
	if body == nil || len(text) > maxSTONBytes {
		return nil, fmt.Errorf("%s is cut off or damaged: it is not one STON object; copy or save the image again", name)
	}
	m.store(name, text)
	fields := make(map[string]uint64)
	for _, field := range stonNumber.FindAllStringSubmatch(string(body[1]), -1) {
		value, err := strconv.ParseUint(field[2], 10, 64)
		if err != nil {
			// A 32-bit VM prints the addresses of its upper half with a sign.
			signed, err := strconv.ParseInt(field[2], 10, 32)
			if err != nil {
				return nil, fmt.Errorf("%s is damaged: a number is out of range; copy or save the image again", name)
			}
			value = uint64(uint32(signed))
		}
		fields[field[1]] = value
	}
	return fields, nil
}
