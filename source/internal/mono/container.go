package mono

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	bufferMagic       = "\x01LPM"
	bufferHeaderBytes = 48
	maxPayload        = 256 << 10 // Mono's stay under 64 KiB
)

// A container splits a log into its buffers.
type container struct {
	in     *bufio.Reader
	offset int64
}

// Read serves the file's header, and keeps the offset right.
func (c *container) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.offset += int64(n)
	return n, err
}

// next returns a buffer, valid until the next call, or false at the log's end.
// The loss has a text if bytes were passed over or are missing.
func (c *container) next() (buffer, snapshot.Loss, bool) {
	start := c.offset
	head, err := c.seekHeader()
	var loss snapshot.Loss
	if c.offset > start {
		loss = snapshot.Loss{Kind: snapshot.LossDamaged, Text: fmt.Sprintf(
			"skipped %d bytes at offset %d that are no buffer of a Mono log: the file is damaged; copy it again", c.offset-start, start)}
	}
	if err == nil {
		head, err = c.in.Peek(bufferHeaderBytes + int(binary.LittleEndian.Uint32(head[4:])))
	}
	if err != nil {
		if cleanEnd := len(head) == 0 && errors.Is(err, io.EOF); !cleanEnd && loss.Text == "" {
			loss = c.endLoss(err)
		}
		return buffer{}, loss, false
	}
	found := newBuffer(head, c.offset)
	c.skip(len(head))
	return found, loss, true
}

// seekHeader goes on to the next bytes that can be a buffer's header.
func (c *container) seekHeader() ([]byte, error) {
	for {
		head, err := c.in.Peek(bufferHeaderBytes)
		if err != nil {
			return head, err
		}
		if string(head[:4]) == bufferMagic && binary.LittleEndian.Uint32(head[4:]) <= maxPayload {
			return head, nil
		}
		if next := bytes.IndexByte(head[1:], bufferMagic[0]); next >= 0 {
			c.skip(1 + next)
		} else {
			c.skip(len(head))
		}
	}
}

// skip passes over bytes that were peeked at, and so cannot fail.
func (c *container) skip(n int) {
	_, _ = c.in.Discard(n)
	c.offset += int64(n)
}

func (c *container) endLoss(err error) snapshot.Loss {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return snapshot.Loss{Kind: snapshot.LossCutOff, Text: fmt.Sprintf(
			"the log is cut off after offset %d: the program was killed, or the file was not copied whole; its finished heapshots are whole", c.offset)}
	}
	return snapshot.Loss{Kind: snapshot.LossDamaged, Text: fmt.Sprintf("the log cannot be read past offset %d: %v", c.offset, err)}
}
