package snapshot

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/heapsnap/heapsnap/internal/limit"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// A chunk is the next piece of an input: some whole records, or what lies in
// their place.
type chunk struct {
	kind    chunkKind
	offset  int64
	fault   error  // why it cannot be read
	skipped uint64 // the sections that a chunkGap stands for

	packed  []byte // a zstd frame, until unpack
	plain   []byte
	section *pb.Section
	records []byte // what is left of plain
	first   Record // decoded ahead, and no longer in records
	codec   *codec
}

type chunkKind uint8

const (
	chunkRecords chunkKind = iota
	chunkJunk              // bytes that are no frame, or no record
	chunkFailure           // the input failed; the last chunk
	chunkIndex             // an intact index
	chunkGap               // frames that were not selected
)

var (
	errCutOff   = errors.New("the input ends too soon")
	errChecksum = errors.New("a checksum is wrong")
)

// A chunkSource fills in the next chunk, or returns false at the end.
type chunkSource func(*chunk) bool

func (c *chunk) reset() {
	if c.codec == nil {
		c.codec = new(codec)
	}
	*c = chunk{packed: c.packed[:0], plain: c.plain[:0], codec: c.codec}
}

// unpack does the share of the reading that needs nothing from other chunks.
func (c *chunk) unpack() {
	if c.kind != chunkRecords {
		return
	}
	if len(c.packed) > 0 {
		if c.plain, c.fault = unpackFrame(c.packed, c.plain); c.fault != nil {
			return
		}
	}
	c.section, c.records = cutSection(c.plain)
	if s := c.section; s != nil && (int(s.GetLength()) != len(c.records) || s.GetChecksum() != sectionChecksum(s, c.records)) {
		c.fault = errChecksum
		return
	}
	// A record that fails here fails again in its turn, and is reported then.
	if record, rest, err := cutRecord(c.records); err == nil && record.hasColumns() {
		if first, err := c.codec.decodeColumns(record); err == nil {
			c.first, c.records = first, rest
		}
	}
}

// cutSection splits off a leading Section, if there is one.
func cutSection(file []byte) (*pb.Section, []byte) {
	if record, rest, err := cutRecord(file); err == nil && record.kind == sectionField {
		if wire, err := record.unmarshal(); err == nil {
			return wire.GetSection(), rest
		}
	}
	return nil, file
}

// failure makes a chunk of the error that ended the input, once.
func (w *window) failure(c *chunk) bool {
	if w.err == nil || errors.Is(w.err, io.EOF) {
		return false
	}
	c.kind, c.offset, c.fault = chunkFailure, w.offset, w.err
	if errors.Is(w.err, io.ErrUnexpectedEOF) {
		c.fault = errCutOff
	}
	w.err, w.ahead = io.EOF, nil
	return true
}

// recordChunks cuts a decompressed stream into sections, or else into records.
// Nothing marks their starts, so it ends where it loses its footing.
func recordChunks(w *window) chunkSource {
	lost := false
	return func(c *chunk) bool {
		if lost || len(w.peek(1)) == 0 {
			return !lost && w.failure(c)
		}
		c.offset = w.offset
		size, err := measureRecords(w)
		if lost = err != nil; lost {
			if !errors.Is(err, errCutOff) || !w.failure(c) {
				c.kind, c.fault = chunkJunk, err
			}
			return true
		}
		c.plain = append(c.plain, w.peek(size)...)
		w.skip(size)
		return true
	}
}

func measureRecords(w *window) (int, error) {
	const longestPrefix = 11
	prefix := w.peek(longestPrefix)
	length, n := protowire.ConsumeVarint(prefix[1:])
	switch {
	case prefix[0] != recordTag || n < 0 && len(prefix) == longestPrefix:
		return 0, errMalformed
	case n < 0:
		return 0, errCutOff
	case length > limit.FrameBytes:
		return 0, overLimit("the size of a record", length, limit.FrameBytes)
	}
	size := 1 + n + int(length)
	section, _ := cutSection(w.peek(size))
	if err := atMost("the size of a section", section.GetLength(), limit.FrameBytes); err != nil {
		return 0, err
	}
	size += int(section.GetLength())
	if len(w.peek(size)) < size {
		return 0, errCutOff
	}
	return size, nil
}

// checkExpansion refuses an input that unpacks to far more than a heap would.
func checkExpansion(packed, plain int64) error {
	if plain > limit.FrameAllowance+packed*limit.FrameExpansion {
		return fmt.Errorf("the first %d bytes unpack to %d, over the limit of %d times their size; "+
			"if you trust the file, unpack it with `zstd -d` first", packed, plain, limit.FrameExpansion)
	}
	return nil
}
