package timeline

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Reader is the Sink that passes each event to the log that counts it.
type Reader struct {
	summary     snapshot.Summary
	names       *names.Table
	seen        [snapshot.EventCommitted + 1]uint64 // events, by kind
	collections collectionLog
	pins        pinLog
	blocks      blockLog
	series      series
	marks       []snapshot.Event

	inSnapshot bool
	// The first complete snapshot shows the pins and blocks that are older than the recording.
	// Until then, those of each snapshot are kept, in case it turns out complete.
	knowsOlder   bool
	listedPins   [][]olderPin
	listedBlocks snapshot.Blocks
}

// NewReader returns a Reader, for a caller that sends the records itself.
func NewReader() *Reader {
	return &Reader{names: names.NewTable(), blocks: blockLog{sizes: make(map[snapshot.Address]uint64)}}
}

// Write takes in a record. It never fails.
func (r *Reader) Write(record snapshot.Record) error {
	r.names.Add(record)
	needsOlder := !r.knowsOlder && !r.summary.Origin.Traits.Has(snapshot.FromStart)
	switch rec := record.(type) {
	case snapshot.Events:
		for i := range rec {
			r.event(&rec[i])
		}
	case snapshot.Loss:
		r.pins.losses = append(r.pins.losses, r.pins.collections)
	case snapshot.Pins:
		if needsOlder {
			r.listedPins = append(r.listedPins, endablePins(rec))
		}
	case snapshot.Blocks:
		if needsOlder {
			r.listedBlocks = append(bulk.Grow(r.listedBlocks, len(rec)), rec...)
		}
	case snapshot.SnapshotStart:
		r.inSnapshot = true
	case snapshot.SnapshotEnd:
		r.inSnapshot = false
		r.pins.snapshots++
		if rec.Incomplete == "" && !rec.NoBlocks && !r.blocks.betweenSnapshots {
			r.collections.sampleBlocks()
			r.series.at(r.summary.Duration).sampled = true
		}
		if needsOlder && rec.Incomplete == "" {
			r.pins.addOlder(slices.Concat(r.listedPins...), r.summary.Duration)
			r.blocks.addOlder(r.listedBlocks)
			r.knowsOlder = true
		}
		r.listedPins, r.listedBlocks = nil, nil
	}
	return r.summary.Write(record)
}

func (r *Reader) event(e *snapshot.Event) {
	if int(e.Kind) >= len(r.seen) {
		return
	}
	r.seen[e.Kind]++
	if !r.blocks.firstListEnded && !r.summary.Origin.Traits.Has(snapshot.FromStart) {
		if isInferredBlock(e) {
			r.blocks.addListed(e, r.inSnapshot)
			return
		}
		r.blocks.firstListEnded = r.blocks.inferred && e.Kind != snapshot.EventBlockReassign
	}
	switch e.Kind {
	case snapshot.EventMove:
		r.collections.move(e)
	case snapshot.EventPinsMet, snapshot.EventFootprint, snapshot.EventFreeBytes, snapshot.EventCommitted:
		r.collections.total(e)
	case snapshot.EventCollectionStart:
		r.collections.start(e, r.pins.change)
		r.series.at(e.Time).collections++
	case snapshot.EventCollectionEnd:
		r.collections.end(e, r.pins.change)
		r.pins.collections++
	case snapshot.EventPin:
		r.pins.pin(e)
		r.series.at(e.Time).pins.set(r.pins.change)
	case snapshot.EventUnpin:
		r.pins.unpin(e)
		r.series.at(e.Time).pins.set(r.pins.change)
	case snapshot.EventBlockAlloc, snapshot.EventBlockFree:
		r.blocks.apply(e, r.inSnapshot)
		r.collections.block(e)
		period := r.series.at(e.Time)
		period.blocks.set(r.blocks.change.count)
		period.bytes.set(r.blocks.change.bytes)
	case snapshot.EventMark, snapshot.EventAllocationFailed:
		if len(r.marks) < maxMarks {
			r.marks = append(r.marks, *e)
		}
	}
}

const maxMarks = 1024

func (r *Reader) coverage() Coverage {
	traits := r.summary.Origin.Traits
	records := func(trait snapshot.Traits, begins, ends snapshot.EventKind) bool {
		return traits.Has(trait) || r.seen[begins]+r.seen[ends] > 0
	}
	return Coverage{
		Collections:    records(snapshot.HasCollectionEvents, snapshot.EventCollectionStart, snapshot.EventCollectionEnd),
		Pins:           records(snapshot.HasPinEvents, snapshot.EventPin, snapshot.EventUnpin),
		Moves:          traits.Has(snapshot.HasMoveEvents),
		Blocks:         traits.Has(snapshot.HasBlockEvents),
		InferredBlocks: r.blocks.inferred,
		SampledBlocks:  r.blocks.inferred && !r.blocks.betweenSnapshots,
		KnowsOlder:     r.knowsOlder,
		OlderPins:      r.pins.older,
	}
}

// Result ends the reading.
func (r *Reader) Result() *Recording {
	rec := &Recording{Summary: &r.summary, Names: r.names, Recorded: r.coverage(), Marks: r.marks}
	rec.Generations, rec.Collections = r.collections.result()
	rec.Periods = r.series.periods(rec.Recorded, r.summary.Duration, &r.blocks)
	rec.Sites, rec.RuntimePins = r.pins.sites(r.names, r.summary.Duration)
	rec.MostOpen, rec.ended, rec.unended = uint64(r.pins.older+r.pins.mostChange), r.pins.ended, r.pins.unended
	rec.MarksLeftOut = r.seen[snapshot.EventMark] + r.seen[snapshot.EventAllocationFailed] - uint64(len(r.marks))
	return rec
}
