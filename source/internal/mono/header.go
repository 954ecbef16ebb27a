package mono

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	fileMagic = "\x01ZPM"

	oldestFormat      = 15
	generationsFormat = 16 // objects say whether they are young, and images have a GUID
	newestFormat      = 17

	maxHeaderText = 1 << 20
)

// A fileHeader is the start of a log.
type fileHeader struct {
	pid  uint32
	port uint16 // where the profiler takes commands

	major, minor uint8 // the profiler's version
	format       uint8
	pointerSize  uint8
	started      time.Time
	clockStart   uint64 // 0 before profiler 3
	arch, os     string
}

// Detect reports whether these first bytes are those of a log, of any format.
func Detect(head []byte) bool { return bytes.HasPrefix(head, []byte(fileMagic)) }

// readHeader reads a log's header, and refuses a format that Read cannot read.
func readHeader(r io.Reader) (fileHeader, error) {
	header, err := parseHeader(r)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the Mono log ends inside its header: copy the whole file, or record again")
	}
	return header, err
}

func parseHeader(r io.Reader) (fileHeader, error) {
	var version [8]byte
	if _, err := io.ReadFull(r, version[:]); err != nil {
		return fileHeader{}, err
	}
	if !Detect(version[:]) {
		return fileHeader{}, errors.New("not a Mono log: the file does not start as an .mlpd does")
	}
	h := fileHeader{major: version[4], minor: version[5], format: version[6], pointerSize: version[7]}
	if err := h.check(); err != nil {
		return h, err
	}

	var startMillis int64
	var timerOverheadAndFlags uint64
	fields := []any{&startMillis, &h.clockStart, &timerOverheadAndFlags, &h.pid, &h.port}
	if h.major < 3 {
		fields = append(fields[:1], fields[2:]...)
	}
	for _, field := range fields {
		if err := binary.Read(r, binary.LittleEndian, field); err != nil {
			return h, err
		}
	}
	if started := time.UnixMilli(startMillis).UTC(); startMillis > 0 && started.Year() < 2200 {
		h.started = started
	}

	var options string
	for _, text := range []*string{&options, &h.arch, &h.os} {
		if err := readText(r, text); err != nil {
			return h, err
		}
	}
	return h, nil
}

func (h fileHeader) check() error {
	switch {
	case h.format < oldestFormat:
		return fmt.Errorf("this Mono log has format %d, which does not say what is pinned: record again with Mono 5.14 or later (heapsnap reads formats %d to %d)",
			h.format, oldestFormat, newestFormat)
	case h.format > newestFormat:
		return fmt.Errorf("this Mono log has format %d, and heapsnap reads formats %d to %d: look for a newer heapsnap, or record with Mono 6",
			h.format, oldestFormat, newestFormat)
	case h.pointerSize != 4 && h.pointerSize != 8:
		return fmt.Errorf("the Mono log's header is damaged (pointers of %d bytes): copy the file again, or record again", h.pointerSize)
	}
	return nil
}

func readText(r io.Reader, into *string) error {
	var length uint32
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return err
	}
	if length > maxHeaderText {
		return fmt.Errorf("the Mono log's header is damaged (a text of %d bytes): copy the file again, or record again", length)
	}
	text := make([]byte, length)
	_, err := io.ReadFull(r, text)
	*into = string(bytes.TrimRight(text, "\x00"))
	return err
}

func (h fileHeader) origin() snapshot.Origin {
	return snapshot.Origin{
		Runtime: "mono",
		Details: fmt.Sprintf("SGen, %d-bit, log profiler %d.%d, format %d", 8*h.pointerSize, h.major, h.minor, h.format),
		OS:      h.os,
		Arch:    h.arch,
		PID:     uint64(h.pid),
		Started: h.started,
		Traits: snapshot.HasClock | snapshot.FromStart | snapshot.MarksFramework |
			snapshot.ConservativeStacks | snapshot.InternedAsLiterals | snapshot.SilentPinChanges,
	}
}
