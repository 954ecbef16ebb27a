// Package verify checks that a stream describes a sound heap.
//
// It reads the stream once. Each snapshot is checked as it ends, and then dropped:
// where its blocks and objects lie, its references, its roots and its totals. The
// events must show no object moving or dying while it is pinned or lent to a foreign call.
// Names and traits may come late, so a [Fault] keeps ids, and gets its severity at the end.
package verify

import (
	"context"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Options say what to check.
type Options struct {
	Spaces, Roots, Events bool
	// Snapshot is the one snapshot to check, from 1 or from -1 for the last. Zero is all.
	Snapshot int
}

// A Result is what Run found.
type Result struct {
	Summary *snapshot.Summary
	Names   *names.Table
	// Faults and Counts are in the order of discovery.
	Faults    []*Fault
	Counts    []Count
	Snapshots []*Snapshot
	// Events is how many were checked, or nil if they were not asked for.
	Events *uint64
	// NotChecked names the checks that the input has no data for.
	NotChecked []string
	// NotFound is set if the wanted snapshot is not there.
	NotFound error
	// Garbled means damage that may have changed anything after it. Doubted means
	// that something was checked before that damage showed.
	Garbled, Doubted bool
}

// Run checks a stream. It holds one snapshot at a time, and of the events only the
// open pins, blocks and calls.
func Run(ctx context.Context, stream snapshot.Stream, options Options) (*Result, error) {
	v := &checker{
		Options: options, names: names.NewTable(), summary: new(snapshot.Summary),
		faults: newFaultLog(), calls: newCallLog(), namelessTypes: make(map[snapshot.TypeID]Fault),
	}
	if options.Events {
		v.events = newEventChecker(v.faults, v.calls)
	}
	if err := v.read(ctx, stream); err != nil {
		return nil, err
	}
	return v.result(), nil
}

// read passes over the parts that are out of scope, if an index says where they are.
func (v *checker) read(ctx context.Context, stream snapshot.Stream) error {
	if indexed, ok := stream.(snapshot.IndexedStream); ok && v.Snapshot != 0 {
		if index, ok := indexed.Index(); ok {
			if number, _ := contents.Choose(index.Snapshots, v.Snapshot); number > 0 {
				v.Snapshot = number
				return indexed.SendSelection(ctx, v, snapshot.Selection{Snapshots: []int{number}})
			}
		}
	}
	return stream.Send(ctx, v)
}

// A checker is the Sink that checks each snapshot as it ends.
type checker struct {
	Options
	names   *names.Table
	summary *snapshot.Summary
	faults  *faultLog
	calls   *callLog
	events  *eventChecker // nil if they are out of scope

	open    *contents.Builder
	held    []*contents.Builder // the first is the wanted one, if the stream ends here
	checked []*Snapshot
	// namelessTypes has the first object of each type that had no name at the time.
	namelessTypes map[snapshot.TypeID]Fault
	foundErrors   bool

	// garbled is set by damage whose place is unknown, such as a failed gzip checksum. After
	// that, only the producer's own problems are reported. The damage may lie before the point
	// where it showed, so doubted then turns all that was found earlier into warnings.
	garbled, doubted bool
}

func (v *checker) Write(record snapshot.Record) error {
	if err := v.summary.Write(record); err != nil {
		return err
	}
	v.names.Add(record)
	switch r := record.(type) {
	case snapshot.SnapshotStart:
		if number := len(v.summary.Snapshots); v.Snapshot <= 0 || number == v.Snapshot {
			v.open = contents.NewBuilder(number, r)
		}
	case snapshot.SnapshotEnd:
		v.endSnapshot(r)
	case snapshot.Events:
		for i := range r {
			if v.events != nil {
				v.events.check(&r[i])
			}
			v.calls.add(&r[i])
		}
	case snapshot.Loss:
		v.lose(r)
	default:
		return v.addContents(record)
	}
	return nil
}

func (v *checker) addContents(record snapshot.Record) error {
	if v.open == nil {
		return nil
	}
	if o, ok := record.(snapshot.Objects); ok && !v.Spaces {
		record = snapshot.Objects{Addresses: o.Addresses, Sizes: o.Sizes, Types: o.Types, Flags: o.Flags, EdgeCounts: make([]uint32, len(o.Addresses))}
	}
	return v.open.Add(record)
}

func (v *checker) lose(loss snapshot.Loss) {
	garbles := loss.Kind == snapshot.LossDamaged && !loss.InContainer
	if garbles {
		v.garbled, v.doubted = true, len(v.checked)+len(v.held) > 0 || v.summary.Events > 0
	}
	// If damage in a .heapsnap file took any events, a LossEvents follows it.
	if garbles || loss.Kind == snapshot.LossEvents {
		v.calls.Lost = true
		if v.events != nil {
			v.events.stop(loss.InContainer)
		}
	}
}

func (v *checker) endSnapshot(end snapshot.SnapshotEnd) {
	s := v.open
	v.open = nil
	if s == nil {
		return
	}
	s.End = end
	if v.Snapshot == 0 {
		v.check(s)
		return
	}
	v.held = append(v.held, s)
	if len(v.held) > max(1, -v.Snapshot) {
		v.held[0], v.held = nil, v.held[1:]
	}
}

func (v *checker) check(s *contents.Builder) {
	heap := s.Build()
	typesBefore := len(v.namelessTypes)
	checked := v.checkSnapshot(heap)
	v.checked = append(v.checked, checked)
	if !checked.Whole {
		return
	}
	if v.events != nil {
		v.events.learnFrom(heap, v.summary.Origin.Traits)
	}
	// A type without a name makes this the first bad snapshot unless the name comes later.
	mayBeBad := len(v.namelessTypes) > typesBefore && v.calls.windows < maxDoubtfulWindows
	if !v.foundErrors && (checked.Errors > 0 || mayBeBad) {
		checked.Window = v.calls.window()
	}
	v.foundErrors = v.foundErrors || checked.Errors > 0
	v.calls.restart()
}
