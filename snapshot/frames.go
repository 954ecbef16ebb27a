package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/internal/limit"
)

var (
	errNoFrame   = errors.New("no frame starts there")
	errFrameSize = fmt.Errorf("a frame is larger than the limit of %d bytes", limit.FrameBytes)
)

// frameChunks cuts a file into its frames. After bytes that are no frame, it
// goes on at the next that look like one.
func frameChunks(w *window) chunkSource {
	return func(c *chunk) bool {
		for len(w.peek(1)) > 0 {
			c.offset = w.offset
			size, err := measureFrame(w)
			if err != nil {
				skipJunk(w, c, err)
				return true
			}
			frame := w.peek(size)
			w.skip(size)
			if !isSkippable(frame) {
				c.packed = append(c.packed, frame...)
				return true
			}
			if _, ok := indexPayload(frame); ok {
				c.kind = chunkIndex
				return true
			}
		}
		return w.failure(c)
	}
}

func skipJunk(w *window, c *chunk, fault error) {
	c.kind, c.fault = chunkJunk, fault
	w.skip(1)
	last := w.skipTo(zstdMagic)
	if errors.Is(fault, errCutOff) && (len(w.peek(1)) > 0 || bytes.HasSuffix(last, []byte(indexTrailer))) {
		c.fault = errors.New("a frame has the wrong length")
	}
}

// measureFrame returns the size of the frame that is ahead, all of which is then
// in the window.
func measureFrame(w *window) (size int, err error) {
	head := w.peek(skippableHeader)
	skippable := isSkippable(head)
	switch {
	case len(head) < skippableHeader:
		return 0, errCutOff
	case skippable:
		length := binary.LittleEndian.Uint32(head[4:])
		if length > limit.FrameBytes {
			return 0, errFrameSize
		}
		size = skippableHeader + int(length)
	default:
		if size, err = measureZstdFrame(w); err != nil {
			return 0, err
		}
	}
	ahead := w.peek(size + len(zstdMagic))
	if len(ahead) < size {
		return 0, errCutOff
	}
	if after := ahead[size:]; len(after) == 0 || string(after) == zstdMagic || isSkippable(after) {
		return size, nil
	}
	// Either the next frame is damaged, or this one's length is, and it reaches
	// into good frames that must not be passed over.
	if !skippable {
		_, err = unpackFrame(ahead[:size], nil)
	} else if _, intact := indexPayload(ahead[:size]); !intact {
		err = errNoFrame
	}
	return size, err
}

// measureZstdFrame walks the block headers of RFC 8878, section 3.1.1.2.
func measureZstdFrame(w *window) (int, error) {
	const (
		blockHeaderSize, checksumSize = 3, 4
		runLengthBlock                = 1
		mostBlocks                    = 1 << 14
	)
	var header zstd.Header
	switch err := header.Decode(w.peek(zstd.HeaderMaxSize)); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return 0, errCutOff
	case err != nil:
		return 0, errNoFrame
	case !header.HasCheckSum:
		return 0, errors.New("a frame has no checksum")
	}
	size := header.HeaderSize
	for range mostBlocks {
		ahead := w.peek(size + blockHeaderSize)
		if len(ahead) < size+blockHeaderSize {
			return 0, errCutOff
		}
		block := int(ahead[size]) | int(ahead[size+1])<<8 | int(ahead[size+2])<<16
		last, kind, length := block&1 == 1, block>>1&3, block>>3
		if kind == runLengthBlock {
			length = 1
		}
		size += blockHeaderSize + length
		if size > limit.FrameBytes+mostBlocks*blockHeaderSize {
			break
		}
		if last {
			return size + checksumSize, nil
		}
	}
	return 0, errFrameSize
}

func unpackFrame(frame, into []byte) ([]byte, error) {
	plain, err := decompress(frame, into)
	switch {
	case err == nil:
		return plain, nil
	case errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded):
		return plain, errFrameSize
	case errors.Is(err, zstd.ErrCRCMismatch):
		return plain, errChecksum
	}
	return plain, errors.New("a frame cannot be unpacked")
}

// selectedChunks reads the frames of the selected spans.
func selectedChunks(file io.ReaderAt, spans []span, parts map[part]bool) chunkSource {
	var w window
	frames := frameChunks(&w)
	w.err = io.EOF
	offset := int64(0)
	return func(c *chunk) bool {
		for !frames(c) {
			if len(spans) == 0 {
				return false
			}
			next, start := spans[0], max(offset, int64(signatureSize))
			spans, offset = spans[1:], offset+next.length
			if !parts[next.part] {
				c.kind, c.skipped = chunkGap, next.sections
				return true
			}
			w = window{from: io.NewSectionReader(file, start, max(offset-start, 0)), offset: start, buffer: w.buffer}
		}
		return true
	}
}
