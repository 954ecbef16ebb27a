package snapshot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heapsnap/heapsnap/internal/bulk"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// A playback is one pass over a file. It takes the chunks in order, and sends
// their records to a sink.
type playback struct {
	to            Sink
	index         func() *index
	framed        bool         // the input has the file's own frames, and so may have an index
	signedVersion uint32       // from an intact signature
	withoutEvents bool         // they were not selected
	packedBytes   func() int64 // read so far, if the chunks' offsets do not tell

	plainBytes int64
	header     *pb.Header
	sections   uint64 // the number of the last one
	position   position
	lastStart  time.Duration
	partial    bool // records were left out or lost, so End's totals do not apply
	ended      bool
	indexed    bool // the index has come
	damage
}

// errStop ends a playback whose sink has been told why.
var errStop = errors.New("stop")

func (p *playback) run(ctx context.Context, source chunkSource) error {
	var chunks bulk.Pipeline[chunk]
	for more := true; ; {
		for more && !chunks.Full() {
			c := chunks.Spare()
			c.reset()
			if more = source(c); more {
				chunks.Start(c, len(c.packed)+len(c.plain), (*chunk).unpack)
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if chunks.Empty() {
			return p.finish()
		}
		if err := p.take(chunks.Next()); errors.Is(err, errStop) {
			return p.finish()
		} else if err != nil {
			return err
		}
	}
}

func (p *playback) take(c *chunk) error {
	if err := p.countBytes(c); err != nil {
		return err
	}
	switch {
	case p.ended:
		return p.takeAfterEnd(c)
	case c.kind == chunkIndex:
		p.indexed = true
		return nil
	case c.kind == chunkGap:
		p.sections += c.skipped
		p.partial = true
		return nil
	case c.fault != nil:
		return p.passOver(c.offset, c.fault)
	}
	if header, rest := cutHeader(c); header != nil {
		c.records = rest
		return p.takeHeader(c, header)
	}
	if p.header == nil {
		if err := p.doWithoutHeader(c); err != nil {
			return err
		}
	}
	if p.header.GetSectioned() {
		return p.takeSection(c)
	}
	return p.sendRecords(c)
}

func (p *playback) countBytes(c *chunk) error {
	p.plainBytes += int64(len(c.plain))
	if p.packedBytes != nil {
		return checkExpansion(p.packedBytes(), p.plainBytes)
	}
	if len(c.packed) > 0 {
		return checkExpansion(c.offset+int64(len(c.packed)), p.plainBytes)
	}
	return nil
}

func (p *playback) takeHeader(c *chunk, header *pb.Header) error {
	if p.header != nil {
		return p.stopAtExtraData(c.offset)
	}
	if err := checkHeader(header); err != nil {
		return err
	}
	p.header, p.fault = header, nil
	if header.GetSectioned() && len(c.records) > 0 {
		return p.invalid(c, errors.New("a record lies outside a section"))
	}
	return p.sendRecords(c)
}

func (p *playback) sendRecords(c *chunk) error {
	if c.first != nil {
		if err := p.send(c, c.first); err != nil {
			return err
		}
	}
	for len(c.records) > 0 {
		if p.ended {
			return p.stopAtExtraData(c.offset)
		}
		record, end, err := c.nextRecord()
		switch {
		case err != nil:
			return p.invalid(c, err)
		case end != nil:
			err = p.takeEnd(c, end)
		case record != nil:
			err = p.send(c, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nextRecord decodes and checks one record. It returns neither a Record nor an
// End for one that is to be skipped.
func (c *chunk) nextRecord() (Record, *pb.End, error) {
	encoded, rest, err := cutRecord(c.records)
	if c.records = rest; err != nil || encoded.kind == 0 {
		return nil, nil, err
	}
	if encoded.hasColumns() {
		record, err := c.codec.decodeColumns(encoded)
		return record, nil, err
	}
	wire, err := encoded.unmarshal()
	if err != nil {
		return nil, nil, err
	}
	if wire.GetHeader() != nil {
		return nil, nil, errors.New("there is a second header")
	}
	if record := recordFromWire(wire); record != nil {
		return record, nil, check(record)
	}
	return nil, wire.GetEnd(), nil
}

func (p *playback) send(c *chunk, record Record) error {
	record = p.mend(record)
	if _, err := p.position.advance(record); err != nil {
		return p.invalid(c, err)
	}
	if start, ok := record.(SnapshotStart); ok {
		p.lastStart = start.Time
	}
	return p.to.Write(record)
}

func (p *playback) takeEnd(c *chunk, end *pb.End) error {
	at := &p.position
	switch {
	case at.inSnapshot:
		return p.invalid(c, errors.New("the file ends inside a snapshot"))
	case end.GetSnapshots() != at.snapshots || !p.partial && (end.GetEvents() != at.events || end.GetObjects() != at.objects):
		return p.invalid(c, fmt.Errorf("the end record counts %d snapshots, %d events and %d objects, but there are %d, %d and %d",
			end.GetSnapshots(), end.GetEvents(), end.GetObjects(), at.snapshots, at.events, at.objects))
	}
	p.ended = true
	return nil
}

// invalid handles a record that breaks the rules. Under a good checksum that is
// how it was written. Without one it may as well be damage.
func (p *playback) invalid(c *chunk, reason error) error {
	_, tooManyRows := errors.AsType[*rowsError](reason)
	if c.section == nil && len(c.packed) == 0 && !tooManyRows {
		return p.passOver(c.offset, reason)
	}
	return fmt.Errorf("the file breaks the heapsnap format at %s: %w; report this to the authors of the program that wrote it",
		p.place(c.offset), reason)
}

func (p *playback) place(offset int64) string {
	if p.framed {
		return fmt.Sprintf("byte %d", offset)
	}
	return fmt.Sprintf("unpacked byte %d", offset)
}
