package snapshot

import (
	"bytes"
	"io"
	"slices"
)

// A window looks ahead in an input, as far as it is asked to.
type window struct {
	from   io.Reader
	offset int64 // of ahead in the input
	ahead  []byte
	buffer []byte
	err    error
}

// peek returns the next n bytes, or all that are left.
func (w *window) peek(n int) []byte {
	const leastRead = 4 << 10
	for len(w.ahead) < n && w.err == nil {
		if cap(w.ahead)-len(w.ahead) < leastRead {
			// The buffer grows with the bytes that came, not with those asked for.
			w.buffer = append(slices.Grow(w.buffer[:0], 2*len(w.ahead)+leastRead), w.ahead...)
			w.ahead = w.buffer
		}
		var read int
		read, w.err = w.from.Read(w.ahead[len(w.ahead):cap(w.ahead)])
		w.ahead = w.ahead[:len(w.ahead)+read]
	}
	return w.ahead[:min(n, len(w.ahead))]
}

func (w *window) skip(n int) {
	w.ahead = w.ahead[n:]
	w.offset += int64(n)
}

// Read makes the rest of the input an io.Reader.
func (w *window) Read(into []byte) (int, error) {
	if len(w.peek(1)) == 0 {
		return 0, w.err
	}
	n := copy(into, w.ahead)
	w.skip(n)
	return n, nil
}

// skipTo moves to the next place that starts with the marker, or to the end. It
// returns the last few bytes that it passed.
func (w *window) skipTo(marker string) (last []byte) {
	const stride, kept = 4 << 10, 16
	for {
		ahead := w.peek(stride)
		n := bytes.Index(ahead, []byte(marker))
		done := n >= 0 || len(ahead) < stride
		switch {
		case !done:
			n = stride - kept
		case n < 0:
			n = len(ahead)
		}
		w.skip(n)
		if done {
			return ahead[max(n-kept, 0):n]
		}
	}
}
