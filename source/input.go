package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An Input is one capture, ready to be read. One that comes through a pipe can
// be sent once, and any other many times. Its errors start with its Name. It is
// not safe for concurrent use.
type Input struct {
	Name     string // as a user would type it again, without @N
	Format   string // "heapsnap", "nettrace", "dump", "gcdump", "mlpd" or "spur"
	Path     string // the file or folder on disk; "" for standard input
	Snapshot int    // the spec's @N, negative from the end; 0 if it has none

	format *format
	opts   Options
	volume *volume // nil for a folder on disk, and after Close
	damage []*damage

	// The capture is either a folder or a blob.
	folder  fs.FS
	blob    blob
	section *io.SectionReader // the blob, if it is not compressed and can be read at any offset
	indexed snapshot.IndexedStream
}

var _ snapshot.IndexedStream = (*Input)(nil)

// Send writes the capture's records to a sink. A wrapper that is cut off or
// fails its checksum adds a [snapshot.Loss] at the end.
func (in *Input) Send(ctx context.Context, to snapshot.Sink) error {
	var readErr, wrapperErr error
	switch {
	case in.folder != nil:
		readErr = in.format.readFolder(ctx, in.folder, to)
		if folder, ok := in.folder.(*archiveFolder); ok {
			wrapperErr = folder.failure
		}
	case in.seekable():
		readErr = in.indexedStream().Send(ctx, to)
	case in.format.readMapped != nil:
		readErr = in.sendMapped(ctx, to)
	default:
		readErr, wrapperErr = in.stream(ctx, func(r io.Reader) error { return in.format.read(ctx, r, to, in.opts) })
	}
	return named(in.Name, in.conclude(to, readErr, wrapperErr))
}

// stream gives the unpacked bytes to read, and then checks the wrappers.
func (in *Input) stream(ctx context.Context, read func(io.Reader) error) (readErr, wrapperErr error) {
	r, err := in.open()
	if err != nil {
		return err, nil
	}
	if in.section != nil && in.blob.section != nil {
		plain := &plainFile{ctx: ctx, from: r}
		readErr = read(plain)
		return readErr, plain.failure()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ahead := newReadAhead(ctx, r)
	if err := read(ahead); err != nil {
		return err, ahead.failure()
	}
	return nil, ahead.finish()
}

func (in *Input) open() (io.Reader, error) {
	if in.volume == nil {
		return nil, fs.ErrClosed
	}
	if pipe := in.blob.pipe; pipe != nil {
		in.blob.pipe = failingReader{errors.New("is a pipe, which can be read only once; save it to a file first")}
		return pipe, nil
	}
	return in.volume.unpack(in.blob, 0)
}

// conclude tells the sink of damaged wrappers. If nothing could be read, such
// damage is the likely cause, and is named first.
func (in *Input) conclude(to snapshot.Sink, readErr, wrapperErr error) error {
	found := in.damage
	if d := asDamage(wrapperErr); d != nil {
		found = append(slices.Clip(found), d)
	} else if wrapperErr != nil {
		return withoutPath(wrapperErr)
	}
	if readErr != nil && len(found) > 0 {
		return fmt.Errorf("%w (inside it: %w)", found[0], readErr)
	} else if readErr != nil {
		return readErr
	}
	for _, d := range found {
		if err := to.Write(d.loss()); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) seekable() bool {
	return in.volume != nil && in.format.index != nil && in.section != nil
}

func (in *Input) indexedStream() snapshot.IndexedStream {
	if in.indexed == nil {
		in.indexed = in.format.index(in.section)
	}
	return in.indexed
}

// Index returns what the capture holds, if it is a .heapsnap with a good index
// that can be read at any offset.
func (in *Input) Index() (*snapshot.Summary, bool) {
	if !in.seekable() || len(in.damage) > 0 {
		return nil, false
	}
	return in.indexedStream().Index()
}

// SendSelection is Send without the parts that are not selected. It needs an Index.
func (in *Input) SendSelection(ctx context.Context, to snapshot.Sink, parts snapshot.Selection) error {
	if _, ok := in.Index(); !ok {
		return named(in.Name, errors.New("has no index, so it can only be read whole"))
	}
	return named(in.Name, in.indexedStream().SendSelection(ctx, to, parts))
}

// Hold lets a capture that comes through a pipe be sent many times, by copying
// it to a temporary file. Any other capture needs nothing.
func (in *Input) Hold(ctx context.Context) error {
	if in.blob.pipe == nil {
		return nil
	}
	var held *io.SectionReader
	readErr, wrapperErr := in.stream(ctx, func(r io.Reader) (err error) {
		held, err = in.volume.keep(r)
		return err
	})
	if d := asDamage(wrapperErr); d != nil {
		in.damage, wrapperErr = append(slices.Clip(in.damage), d), nil
	}
	if err := cmp.Or(readErr, wrapperErr); err != nil {
		return named(in.Name, withoutPath(err))
	}
	in.blob, in.section = blob{section: held}, held
	return nil
}

// Close releases the files behind the input. It leaves standard input open.
func (in *Input) Close() error {
	v := in.volume
	if v == nil {
		return nil
	}
	in.volume = nil
	return named(in.Name, v.release())
}
