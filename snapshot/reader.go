package snapshot

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/internal/limit"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// A Reader is an IndexedStream that reads a .heapsnap file: as it was written,
// decompressed, or compressed again.
//
// It sends only records that obey the rules of order and the limits, and fails
// on a file that breaks them. Where the file is damaged it sends a [Loss], ends
// the snapshots that this touches as incomplete, and goes on; snapshots keep
// their numbers. It decodes on several cores, and holds only a few frames.
type Reader struct {
	stream io.Reader         // until it has been read
	file   *io.SectionReader // in its place, if it can be read again
	index  func() *index
}

// NewReader returns a Reader of what is left of r. If r is an io.ReaderAt and an
// io.Seeker, the Reader can use the file's index, and can send any number of
// times. Otherwise it sends once.
func NewReader(r io.Reader) *Reader {
	file := sectionOf(r)
	if file == nil {
		return &Reader{stream: r, index: func() *index { return nil }}
	}
	return &Reader{file: file, index: sync.OnceValue(func() *index {
		if !hasKnownHeader(file) {
			return nil
		}
		return readIndex(file)
	})}
}

// sectionOf returns nil for an input that cannot seek, such as a pipe.
func sectionOf(r io.Reader) *io.SectionReader {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := file.Seek(0, io.SeekEnd)
	if _, back := file.Seek(start, io.SeekStart); err != nil || back != nil || end <= start {
		return nil
	}
	return io.NewSectionReader(file, start, end-start)
}

// Index returns what the file holds, from its header and its index alone. It
// returns false if the input cannot seek, or if the index is missing or damaged.
func (r *Reader) Index() (*Summary, bool) {
	index := r.index()
	if index == nil {
		return nil, false
	}
	summary := *index.summary
	summary.Snapshots = slices.Clone(summary.Snapshots)
	summary.Notes, summary.Losses = slices.Clone(summary.Notes), slices.Clone(summary.Losses)
	return &summary, true
}

// SendSelection reads only the frames that the selection needs.
func (r *Reader) SendSelection(ctx context.Context, to Sink, parts Selection) error {
	index := r.index()
	if index == nil {
		return errors.New("snapshot: a selection needs an index, and the file has none")
	}
	p := playback{to: to, index: r.index, framed: true, withoutEvents: !parts.Events}
	return p.run(ctx, selectedChunks(r.file, index.spans, parts.parts()))
}

// Send reads the whole file. See [Stream].
func (r *Reader) Send(ctx context.Context, to Sink) error {
	w := &window{from: r.stream}
	if r.file != nil {
		w.from = io.NewSectionReader(r.file, 0, r.file.Size())
	}
	if r.stream = nil; w.from == nil {
		return errors.New("snapshot: the input cannot be read a second time")
	}
	const headSize = 64
	p := &playback{to: to, index: r.index}
	head := w.peek(headSize)
	switch {
	case startsWithSignature(head):
		p.framed = true
		if len(head) >= signatureSize && bytes.HasPrefix(head, []byte(signature)) {
			p.signedVersion = binary.LittleEndian.Uint32(head[len(signature):])
		}
		w.skip(min(len(head), signatureSize))
		return p.run(ctx, frameChunks(w))
	case bytes.HasPrefix(head, []byte(zstdMagic)) || isSkippable(head):
		return sendRecompressed(ctx, w, p)
	}
	return sendDecompressed(ctx, w, p)
}

// sendRecompressed reads zstd frames that need not be small or end with a record.
func sendRecompressed(ctx context.Context, w *window, p *playback) error {
	decoder, err := zstd.NewReader(w, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(limit.ZstdWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	p.packedBytes = func() int64 { return w.offset }
	return sendDecompressed(ctx, &window{from: decoder}, p)
}

func sendDecompressed(ctx context.Context, w *window, p *playback) error {
	const headSize = 32
	if head := w.peek(headSize); !startsWithHeader(head) {
		if w.err != nil && !errors.Is(w.err, io.EOF) {
			return fmt.Errorf("the start of the file is cut off or damaged: %w", w.err)
		}
		return errors.New("not a .heapsnap file: it does not start with a header")
	}
	return p.run(ctx, recordChunks(w))
}

// hasKnownHeader reports whether the file has frames that this release can read.
func hasKnownHeader(file *io.SectionReader) bool {
	w := &window{from: io.NewSectionReader(file, int64(signatureSize), file.Size())}
	size, err := measureFrame(w)
	if err != nil {
		return false
	}
	c := chunk{packed: w.peek(size), codec: new(codec)}
	c.unpack()
	header, _ := cutHeader(&c)
	return header.GetSectioned() && checkHeader(header) == nil
}

// cutHeader splits off a chunk's leading Header, if there is one.
func cutHeader(c *chunk) (*pb.Header, []byte) {
	if c.fault == nil && c.section == nil && c.first == nil && startsWithHeader(c.records) {
		if record, rest, err := cutRecord(c.records); err == nil {
			if wire, err := record.unmarshal(); err == nil && wire.GetHeader().GetMagic() == headerMagic {
				return wire.GetHeader(), rest
			}
		}
	}
	return nil, c.records
}

func checkHeader(header *pb.Header) error {
	if err := checkVersion(header.GetVersion()); err != nil {
		return err
	}
	if features := header.GetRequiredFeatures(); len(features) > 0 {
		return fmt.Errorf("the file needs the format feature %.60q, which this release lacks; upgrade heapsnap", features[0])
	}
	return nil
}

func checkVersion(version uint32) error {
	switch {
	case version > formatVersion:
		return fmt.Errorf("the file is in heapsnap format %d, and this release reads format %d; upgrade heapsnap", version, formatVersion)
	case version < formatVersion:
		return errors.New("the header is damaged: it names no format version; copy or record the file again")
	}
	return nil
}
