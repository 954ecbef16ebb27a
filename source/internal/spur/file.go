package spur

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A bridge closes each segment, and leads to the next.
const bridgeBytes = 16

// loadFile reads a whole image file, header and trailing bytes included, and
// finds its objects.
func loadFile(ctx context.Context, r io.Reader) (*memory, error) {
	head, readErr := appendUpTo(ctx, nil, r, 2*launcherBytes)
	header, err := parseHeader(head)
	if err != nil {
		if readErr != nil && !errors.Is(readErr, io.ErrUnexpectedEOF) {
			return nil, readErr
		}
		return nil, err
	}
	if header.dataSize > limit.ObjectBytes {
		return nil, fmt.Errorf("the Spur image is damaged: its header claims %d bytes of objects; copy or save it again", header.dataSize)
	}
	m := &memory{fileHeader: header, data: head}
	size := uint64(header.end) + header.dataSize
	if readErr == nil {
		m.data, readErr = appendAll(ctx, m.data, r, size)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.files = []storedFile{{end: len(m.data)}}
	m.noteShortRead("the image", uint64(len(m.data)), size, readErr)
	if extra := uint64(len(m.data)) - size; m.whole() && extra > 0 {
		m.problems.add(trailingBytes, 0, "%d bytes follow the last segment; the VM ignores them", extra)
	}
	if err := m.followBridges(); err != nil {
		return nil, err
	}
	return m, m.findObjects(ctx)
}

// noteShortRead records that a file gave fewer bytes than it should, or an error.
func (m *memory) noteShortRead(what string, got, want uint64, err error) {
	switch {
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		m.lose(snapshot.LossDamaged, "%s could not be read past byte %d (%v); copy or save it again", what, got, err)
	case got < want:
		m.lose(snapshot.LossCutOff, "%s is cut off after %d of its %d bytes; copy or save it again", what, got, want)
	case err != nil:
		m.lose(snapshot.LossCutOff, "the archive around %s is cut off, so its checksum is missing; copy it again", what)
	}
}

// followBridges finds the segments of a single file.
func (m *memory) followBridges() error {
	offset, address, left := m.end, m.base, m.dataSize
	size := cmp.Or(m.firstSegment, m.dataSize)
	for {
		if size > left || !validExtent(address, size, bridgeBytes) {
			return m.brokenChain(address, size, left)
		}
		s := segment{address: address, size: size - bridgeBytes, start: min(offset, len(m.data))}
		s.end = s.start + int(min(s.size, uint64(len(m.data)-s.start)))
		m.segments = append(m.segments, s)
		if size > uint64(len(m.data)-s.start) {
			return nil
		}
		gap, next := m.bridgeAt(s.end)
		left -= size
		if left == 0 && next == 0 {
			return nil
		}
		offset, address, size = offset+int(size), address+size+gap, next
	}
}

func (m *memory) bridgeAt(offset int) (gap, nextSize uint64) {
	if first := wordAt(m.data, offset, 8); first>>56 != 0 {
		gap = (first & overflowMask) * uint64(m.wordSize)
	}
	return gap, wordAt(m.data, offset+8, 8)
}

func (m *memory) brokenChain(address, size, left uint64) error {
	if len(m.segments) == 0 {
		return fmt.Errorf("the Spur image is damaged: its header puts a first segment of %d bytes at %#x, in %d bytes of data; copy or save it again", size, address, left)
	}
	last := m.segments[len(m.segments)-1]
	bridge := last.address + last.size
	m.problems.add(badSegments, bridge, "the bridge leads to a segment of %d bytes at %#x, but the header leaves %d bytes for further segments", size, address, left)
	if left > 0 {
		m.skip("%d bytes of the image could not be read, because the bridge at %#x is corrupt; heapsnap verify says more", left, bridge)
	}
	return nil
}

// validExtent reports whether memory can lie there. Its bounds keep sums of
// addresses, sizes and gaps from overflowing.
func validExtent(address, size, minSize uint64) bool {
	return address%unit == 0 && address < 1<<62 && size%unit == 0 && size >= minSize && size <= limit.ObjectBytes
}

// appendAll reads to the end. The size that data is expected to reach only
// limits how far ahead of the input the buffer grows.
func appendAll(ctx context.Context, data []byte, r io.Reader, expected uint64) ([]byte, error) {
	const minStep, slack = 1 << 20, 4096
	for {
		have := uint64(len(data))
		want := max(4*have, minStep)
		if have <= expected {
			want = min(want, expected+slack)
		}
		var err error
		if data, err = appendUpTo(ctx, data, r, int(want)); err != nil || len(data) < int(want) {
			return data, err
		}
	}
}

// appendUpTo reads until data has the given length, or the input ends.
func appendUpTo(ctx context.Context, data []byte, r io.Reader, length int) ([]byte, error) {
	const step = 4 << 20
	if cap(data) < length {
		data = append(make([]byte, 0, length), data...)
	}
	for len(data) < length {
		if err := ctx.Err(); err != nil {
			return data, err
		}
		n, err := r.Read(data[len(data):min(length, len(data)+step)])
		data = data[:len(data)+n]
		if err == io.EOF {
			break
		}
		if err != nil {
			return data, err
		}
	}
	return data, nil
}
