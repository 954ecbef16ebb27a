package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/internal/memory"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

// Go cannot recover from running out of memory, and a container's limit kills without
// a word. So a memoryGuard ends the command first, in two ways:
//
//  1. It estimates what a snapshot will need from the records as they are decoded, and
//     refuses one that cannot fit.
//  2. An estimate may be too low. So it also looks at what the process really takes,
//     every few milliseconds and before each large array.
//
// A nil guard allows everything.
type memoryGuard struct {
	gauge     *memory.Gauge
	watching  sync.Once
	exhausted chan error

	mu       sync.Mutex
	name     string // of the input that was read last
	estimate uint64
}

func newMemoryGuard() *memoryGuard { return &memoryGuard{exhausted: make(chan error)} }

// done gives the error that ends the command, if memory runs out.
func (g *memoryGuard) done() <-chan error {
	if g == nil {
		return nil
	}
	return g.exhausted
}

// watch starts the guard. Commands that record never call it.
func (g *memoryGuard) watch() {
	if g == nil {
		return
	}
	g.watching.Do(func() {
		g.gauge = memory.NewGauge()
		atHand, limit := g.gauge.AtHand()
		if limit == "" {
			return
		}
		if os.Getenv("GOMEMLIMIT") == "" { // so that garbage never takes the last of the room
			debug.SetMemoryLimit(int64(min(atHand/10*9, math.MaxInt64)))
		}
		bulk.BeforeLarge(g.require)
		go func() {
			for range time.Tick(5 * time.Millisecond) {
				g.require(0)
			}
		}()
	})
}

// require returns if there is room for an array, and otherwise never.
func (g *memoryGuard) require(bytes uint64) {
	if g.gauge.Fits(bytes) {
		return
	}
	debug.FreeOSMemory()
	// Under a ulimit, what Go has freed still counts as taken. Go will use it again,
	// though it may be in pieces.
	if g.gauge.Fits(bytes) || bytes > 0 && freedBytes() >= 2*bytes {
		return
	}
	g.exhausted <- g.shortage()
	select {}
}

func freedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (g *memoryGuard) shortage() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	atHand, limit := g.gauge.AtHand()
	need := "about " + phrase.Size(g.estimate)
	if g.estimate <= atHand {
		need = "more than " + phrase.Size(atHand)
	}
	err := fmt.Errorf("this needs %s of memory, and %s leaves %s; run it where there is more", need, limit, phrase.Size(atHand))
	if g.name == "" {
		return err
	}
	return &source.InputError{Name: g.name, Err: err}
}

// expect notes what an input will need, for the error if memory runs out.
func (g *memoryGuard) expect(name string, estimate uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.name, g.estimate = name, estimate
}

// What the analysis of a snapshot takes for each row, in bytes.
const (
	objectCost    = 20
	dominatorCost = 24 // more for each object, in top
	edgeCost      = 6
	pinCost       = 500
	otherRowCost  = 100
)

// guarded returns an input that refuses a snapshot which is too large to analyze. If
// only is above 0, the other snapshots may be of any size.
func (a *app) guarded(in *source.Input, only int) snapshot.IndexedStream {
	if a.memory == nil {
		return in
	}
	sink := estimatingSink{guard: a.memory, name: in.Name, only: only, objectCost: objectCost}
	if a.needsDominators {
		sink.objectCost += dominatorCost
	}
	return guardedInput{in, sink}
}

type guardedInput struct {
	*source.Input
	sink estimatingSink // a new copy serves each reading
}

func (in guardedInput) Send(ctx context.Context, to snapshot.Sink) error {
	if err := in.checkIndex(in.sink.counts); err != nil {
		return err
	}
	in.sink.to = to
	return in.Input.Send(ctx, &in.sink)
}

func (in guardedInput) SendSelection(ctx context.Context, to snapshot.Sink, parts snapshot.Selection) error {
	if err := in.checkIndex(func(number int) bool { return slices.Contains(parts.Snapshots, number) }); err != nil {
		return err
	}
	in.sink.to = to
	return in.Input.SendSelection(ctx, &in.sink, parts)
}

// checkIndex refuses a wanted snapshot before any of it is read, if an index has its totals.
func (in guardedInput) checkIndex(wanted func(number int) bool) error {
	index, ok := in.Index()
	if !ok {
		return nil
	}
	for i, s := range index.Snapshots {
		estimate := s.Objects*uint64(in.sink.objectCost) + s.Edges*edgeCost + s.Pins*pinCost
		if atHand, _ := in.sink.guard.gauge.AtHand(); estimate > atHand && wanted(i+1) {
			in.sink.guard.expect(in.Name, estimate)
			return in.sink.guard.shortage()
		}
	}
	return nil
}

// An estimatingSink passes records on while their snapshot fits. Of one that does not,
// it only counts the rest, so that its error has the whole estimate.
type estimatingSink struct {
	to         snapshot.Sink
	guard      *memoryGuard
	name       string
	only       int
	objectCost int

	number   int
	estimate uint64
	tooLarge bool
}

func (s *estimatingSink) Write(record snapshot.Record) error {
	switch record.(type) {
	case snapshot.SnapshotStart:
		s.number, s.estimate = s.number+1, 0
	case snapshot.SnapshotEnd:
		if s.tooLarge {
			return errors.Unwrap(s.guard.shortage()) // the input adds its name
		}
	}
	if cost := s.costOf(record); cost > 0 && s.counts(s.number) {
		s.estimate += uint64(cost)
		s.guard.expect(s.name, s.estimate)
		atHand, _ := s.guard.gauge.AtHand()
		s.tooLarge = s.estimate > atHand
	}
	if s.tooLarge {
		return nil
	}
	return s.to.Write(record)
}

func (s *estimatingSink) counts(number int) bool { return s.only <= 0 || s.only == number }

func (s *estimatingSink) costOf(record snapshot.Record) int {
	switch r := record.(type) {
	case snapshot.Objects:
		return len(r.Addresses)*s.objectCost + len(r.Targets)*edgeCost
	case snapshot.Pins:
		return len(r) * pinCost
	case snapshot.Links:
		return len(r) * otherRowCost
	case snapshot.Roots:
		return len(r) * otherRowCost
	case snapshot.Blocks:
		return len(r) * otherRowCost
	case snapshot.Annotations:
		return len(r) * otherRowCost
	}
	return 0
}
