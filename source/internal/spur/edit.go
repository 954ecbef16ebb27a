package spur

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Copy is a whole image in memory, byte for byte, whose pins can be cleared.
type Copy struct{ m *memory }

// CopyFile reads an image file.
func CopyFile(ctx context.Context, r io.Reader) (*Copy, error) { return newCopy(loadFile(ctx, r)) }

// CopyDir is CopyFile for a composed image.
func CopyDir(ctx context.Context, dir fs.FS) (*Copy, error) { return newCopy(loadDir(ctx, dir)) }

func newCopy(m *memory, err error) (*Copy, error) {
	if err != nil {
		return nil, err
	}
	return &Copy{m}, nil
}

// Whole fails unless every object could be read.
func (c *Copy) Whole() error {
	if len(c.m.losses) > 0 {
		return errors.New(c.m.losses[0].Text)
	}
	return nil
}

// Send sends the image as it now is.
func (c *Copy) Send(ctx context.Context, to snapshot.Sink) error {
	m := *c.m
	m.problems = m.problems.clone() // sending adds to them
	return send(ctx, &m, to)
}

// Unpin clears the pin of an object, given by the VM's address for it or by that
// of its first byte.
func (c *Copy) Unpin(address snapshot.Address) error {
	m, p := c.m, pointer(address)
	if m.isPrefix(p) {
		p += unit
	}
	o := m.at(p)
	switch h := m.header(o); {
	case h.classIndex() == freeChunkIndex:
		return fmt.Errorf("the image has no object at %v", address)
	case !h.has(pinnedBit):
		return fmt.Errorf("the object at %v is not pinned", address)
	case h.hidden():
		return fmt.Errorf("the object at %v is the VM's own, and must stay pinned", address)
	default:
		binary.LittleEndian.PutUint64(m.data[o:], uint64(h&^pinnedBit))
		return nil
	}
}

// Files yields the name and contents of each file. A single file has no name.
func (c *Copy) Files() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, f := range c.m.files {
			if !yield(f.name, c.m.data[f.start:f.end:f.end]) {
				return
			}
		}
	}
}
