package source

import (
	"cmp"
	"context"
	"errors"
	"io"
)

const (
	chunkBytes  = 256 << 10
	chunksAhead = 4
)

// A readAhead reads and decompresses on a goroutine of its own while the parser
// works, and lets the parser be cancelled while a pipe is silent.
//
// To the parser, any failure looks like the end of the file, so that it keeps
// what it has. finish tells what really happened.
type readAhead struct {
	ctx     context.Context
	full    chan chunk
	empty   chan []byte
	current chunk
	offset  int
}

type chunk struct {
	data []byte
	err  error
}

// newReadAhead reads until r ends or ctx does.
func newReadAhead(ctx context.Context, r io.Reader) *readAhead {
	ahead := &readAhead{ctx: ctx, full: make(chan chunk, chunksAhead), empty: make(chan []byte, chunksAhead)}
	for range chunksAhead {
		ahead.empty <- nil
	}
	go ahead.produce(r)
	return ahead
}

func (a *readAhead) produce(r io.Reader) {
	for {
		select {
		case <-a.ctx.Done():
			return
		case buffer := <-a.empty:
			if buffer == nil {
				buffer = make([]byte, chunkBytes)
			}
			n, err := fill(r, buffer[:chunkBytes])
			a.full <- chunk{buffer[:n], err}
			if err != nil {
				return
			}
		}
	}
}

func (a *readAhead) Read(p []byte) (int, error) {
	for a.offset == len(a.current.data) {
		if !a.next() {
			return 0, io.EOF
		}
	}
	n := copy(p, a.current.data[a.offset:])
	a.offset += n
	return n, nil
}

func (a *readAhead) next() bool {
	if a.current.err != nil {
		return false
	}
	if a.current.data != nil {
		a.empty <- a.current.data
	}
	a.offset = 0
	select {
	case a.current = <-a.full:
	case <-a.ctx.Done():
		a.current = chunk{err: a.ctx.Err()}
	}
	return true
}

// finish reads what the parser left, since checksums come last, and returns
// the failure, if there was one.
func (a *readAhead) finish() error {
	for more := true; more; {
		more = a.next()
	}
	return a.failure()
}

// failure returns the failure that has been met so far.
func (a *readAhead) failure() error {
	if errors.Is(a.current.err, io.EOF) {
		return nil
	}
	return a.current.err
}

// A plainFile stands in for a readAhead where there is nothing to unpack and no pipe to
// wait for. The system reads ahead in a file, and a second copy of each byte would cost a
// tenth of the time of reading a trace.
type plainFile struct {
	ctx  context.Context
	from io.Reader
	err  error
}

func (f *plainFile) Read(p []byte) (n int, _ error) {
	if f.err = cmp.Or(f.err, f.ctx.Err()); f.err == nil {
		n, f.err = f.from.Read(p)
	}
	if n == 0 && f.err != nil {
		return 0, io.EOF
	}
	return n, nil
}

func (f *plainFile) failure() error {
	if errors.Is(f.err, io.EOF) {
		return nil
	}
	return f.err
}
