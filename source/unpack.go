package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A blob is the bytes of a file or of an archive's member. One field is set.
type blob struct {
	section *io.SectionReader         // can be read at any offset
	reopen  func() (io.Reader, error) // can be read from the start, many times
	pipe    io.Reader                 // can be read once
}

func (b blob) open() (io.Reader, error) {
	switch {
	case b.section != nil:
		return io.NewSectionReader(b.section, 0, b.section.Size()), nil
	case b.reopen != nil:
		return b.reopen()
	}
	return b.pipe, nil
}

// A payload is a blob with its compression taken off. Nothing in it needs closing.
type payload struct {
	io.Reader
	kind
	section *io.SectionReader // the same bytes, if they can be read at any offset
	depth   int               // the wrappers around it
}

// unpack takes off compression until it meets something else.
func (v *volume) unpack(b blob, depth int) (payload, error) {
	r, err := b.open()
	p := payload{Reader: r, section: b.section, depth: depth}
	for err == nil {
		if p.kind, p.Reader, err = peek(p.Reader); err != nil || p.wrapper == "" {
			break
		}
		p.depth++
		if p.depth > limit.Nesting {
			return p, limitError(fmt.Sprintf("is packed more than %d layers deep, which is the limit; unpack it first", limit.Nesting))
		}
		if p.wrapper == zipArchive || p.wrapper == tarArchive {
			break
		}
		p.Reader, err = v.decompress(p.wrapper, p.Reader)
		p.section = nil
	}
	return p, err
}

// peek tells what a stream holds, and returns a reader of all of it. A failure
// after a head that can be told is left for that reader to meet again.
func peek(r io.Reader) (kind, io.Reader, error) {
	head := make([]byte, headBytes)
	n, err := fill(r, head)
	found := detect(head[:n])
	if err != nil {
		if !errors.Is(err, io.EOF) && found.refusal != nil {
			return kind{}, nil, err
		}
		r = failingReader{err}
	}
	return found, io.MultiReader(bytes.NewReader(head[:n]), r), nil
}

// fill is io.ReadFull, but keeps the reader's own error.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = r.Read(buffer[n:])
		n += more
	}
	return n, err
}

type failingReader struct{ err error }

func (f failingReader) Read([]byte) (int, error) { return 0, f.err }

func (v *volume) decompress(w wrapper, r io.Reader) (io.Reader, error) {
	packed := bufio.NewReaderSize(r, 64<<10)
	if w == gzipStream {
		return &layer{&gzipReader{packed: packed}, w, v}, nil
	}
	decoder, err := newZstdReader(packed)
	return &layer{decoder, w, v}, err
}

// newZstdReader returns a decoder that has no goroutines, and so needs no closing.
func newZstdReader(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(limit.ZstdWindow))
}

// A layer reads the output of one wrapper, within the volume's limit.
type layer struct {
	unpacked io.Reader
	wrapper  wrapper
	volume   *volume
}

func (l *layer) Read(p []byte) (int, error) {
	n, err := l.unpacked.Read(p)
	if tooMuch := l.volume.countUnpacked(n); tooMuch != nil {
		return 0, tooMuch
	}
	return n, l.wrapper.blame(err)
}

// gzipReader reads gzip members one after another. Unlike the library alone, it
// allows the zeros with which some tars pad their output.
type gzipReader struct {
	packed   *bufio.Reader
	member   gzip.Reader
	inMember bool
}

func (g *gzipReader) Read(p []byte) (int, error) {
	if !g.inMember {
		if err := g.nextMember(); err != nil {
			return 0, err
		}
	}
	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		g.inMember, err = false, nil
	}
	return n, err
}

func (g *gzipReader) nextMember() error {
	for {
		next, err := g.packed.Peek(1)
		if err != nil {
			return err
		}
		if next[0] != 0 {
			break
		}
		_, _ = g.packed.Discard(1)
	}
	if err := g.member.Reset(g.packed); err != nil {
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		return err
	}
	g.member.Multistream(false)
	g.inMember = true
	return nil
}

// damage is a wrapper that is cut off or fails its checks. What came out of it
// may still be worth reading.
type damage struct {
	wrapper wrapper
	cause   error
}

// blame turns a decoder's error into damage, unless it came from further out.
func (w wrapper) blame(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = fmt.Errorf("or needs a window above the limit of %d MiB, in which case `zstd -d --long=31` unpacks it", limit.ZstdWindow>>20)
	}
	_, overLimit := errors.AsType[limitError](err)
	_, fromDisk := errors.AsType[*fs.PathError](err)
	if overLimit || fromDisk || asDamage(err) != nil {
		return err
	}
	return &damage{w, err}
}

func asDamage(err error) *damage {
	d, _ := errors.AsType[*damage](err)
	return d
}

func (d *damage) cutOff() bool { return errors.Is(d.cause, io.ErrUnexpectedEOF) }

func (d *damage) Error() string {
	if d.cutOff() {
		return fmt.Sprintf("the %s is cut off; copy or record it again", d.wrapper)
	}
	return fmt.Sprintf("the %s is damaged (%v); copy or record it again", d.wrapper, d.cause)
}

func (d *damage) loss() snapshot.Loss {
	if d.cutOff() {
		return snapshot.Loss{Kind: snapshot.LossCutOff, Text: d.Error()}
	}
	return snapshot.Loss{Kind: snapshot.LossDamaged, Text: d.Error()}
}
