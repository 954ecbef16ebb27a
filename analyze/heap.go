package analyze

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/analyze/internal/timeline"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Heap is one snapshot, ready for questions. It is safe for concurrent use.
//
// Its answers rest on a few stages, each of which is worked out once, when an
// answer first needs it. The first question about pins pays for a search of the
// graph and a few passes over the objects. Later ones cost in proportion to the
// pins, unless their comments say otherwise. Dominators, the sets of owners and the
// reversed edges are made only for the few answers that need them.
//
// A Heap may stand for an incomplete snapshot, or for none at all. Its results
// then say so in their Status, and leave out what cannot be known.
type Heap struct {
	snapshot *contents.Snapshot
	names    *names.Table
	summary  *snapshot.Summary
	tail     pins.Tail // empty if the snapshot was named by its number
	status   Status
	library  Library

	// These are empty unless Load was asked for history.
	history    []census
	typeLog    typeLog
	pinHistory func() *pins.History
	releases   pins.Releases
	events     *timeline.Recording
	worst      *WorseSnapshot // of the earlier ones that had trouble

	stages
	askedForOwners atomic.Bool
}

// stages are the values that a snapshot's answers are made from. Each function
// works its value out once, from the finished values of those above it.
type stages struct {
	// forest is nil for a partial snapshot.
	forest    func() *retain.Forest
	placement func() *pins.Placement
	// custodies are those of the application's pinned objects. They are nil without a forest.
	custodies func() []*retain.Custody
	// layout is nil unless hasLayout.
	layout    func() *space.Layout
	hasLayout bool
	table     func() *pins.Table
	stacks    func() map[*pins.Call]Stack
	dominance func(context.Context) (*retain.Dominance, error)
	// These need a complete snapshot.
	accumulations func() []retain.Accumulation
	claims        func() *retain.Claims
	sharing       func() *retain.Sharing
	referrers     func() *retain.Referrers
}

func newStages(heap *contents.Snapshot, table *names.Table) stages {
	_, hasUnknownSpace := space.UnknownSpace(heap.Blocks, table)
	s := stages{hasLayout: heap.HasBlocks() && !hasUnknownSpace}
	s.forest = sync.OnceValue(func() *retain.Forest {
		if !heap.Whole() {
			return nil
		}
		return retain.Search(heap)
	})
	s.placement = sync.OnceValue(func() *pins.Placement {
		// In a partial snapshot any object may be alive.
		return pins.Place(heap, func(o graph.Object) bool { return !heap.Whole() || s.forest().Survives(o) })
	})
	s.custodies = sync.OnceValue(func() []*retain.Custody {
		if s.forest() == nil {
			return nil
		}
		return s.forest().Custodies(table, s.placement().Objects())
	})
	s.layout = sync.OnceValue(func() *space.Layout {
		if !s.hasLayout {
			return nil
		}
		return space.Measure(heap, table, s.forest(), s.placement().Immovable)
	})
	s.table = sync.OnceValue(func() *pins.Table {
		return pins.Describe(&pins.Stages{Heap: heap, Names: table, Forest: s.forest(), Layout: s.layout(), Custodies: s.custodies()}, s.placement())
	})
	s.stacks = sync.OnceValue(func() map[*pins.Call]Stack { return stacksByCall(s.table().Pins) })
	s.dominance = onceUnlessCanceled(func(ctx context.Context) (*retain.Dominance, error) { return retain.Dominate(ctx, heap) })
	s.accumulations = sync.OnceValue(func() []retain.Accumulation { return s.forest().Accumulations() })
	s.claims = sync.OnceValue(func() *retain.Claims { return retain.FindClaims(s.forest(), table) })
	s.sharing = sync.OnceValue(func() *retain.Sharing { return s.claims().Share() })
	s.referrers = sync.OnceValue(func() *retain.Referrers { return retain.Reverse(heap.Graph) })
	return s
}

// onceUnlessCanceled is sync.OnceValue for work that a context can end. After such
// an end the next caller starts the work again. Each waits only as long as its own
// context allows.
func onceUnlessCanceled[T any](work func(context.Context) (*T, error)) func(context.Context) (*T, error) {
	turn := make(chan struct{}, 1)
	var done *T
	return func(ctx context.Context) (*T, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if done != nil {
			return done, nil
		}
		value, err := work(ctx)
		done = value
		return value, err
	}
}

// sideBySide runs two jobs at once, and waits for both. It serves the work on pins, which
// takes little memory. Two jobs that each make an array for every object would raise the peak.
func sideBySide(first, second func()) {
	var both sync.WaitGroup
	both.Go(second)
	first()
	both.Wait()
}

func (h *Heap) has(traits snapshot.Traits) bool { return h.summary.Origin.Traits.Has(traits) }
