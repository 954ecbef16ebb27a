package analyze

import (
	"context"
	"fmt"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A shape is a recording that would show a quadratic or recursive algorithm.
type shape struct {
	name   string
	size   int
	record func(w *shapeWriter, n int)
}

var shapes = []shape{
	{"list", 10_000_000, func(w *shapeWriter, n int) {
		w.snapshot(n, func(i int) {
			if w.object(i, 1); i+1 < n {
				w.Edge(cell(i+1), snapshot.Strong, 0)
			}
			if i%100 == 99 {
				w.Pin(snapshot.Pin{Object: cell(i)})
			}
		})
	}},
	{"array", 10_000_000, func(w *shapeWriter, n int) { w.fan(n, 100, func(int) snapshot.TypeID { return 1 }) }},
	{"pins", 1_000_000, func(w *shapeWriter, n int) { w.fan(n, 1, func(int) snapshot.TypeID { return 1 }) }},
	{"orphans", 1_000_000, func(w *shapeWriter, n int) {
		w.snapshot(n, func(i int) {
			w.object(i, 1)
			w.Edge(cell(i/2), snapshot.Strong, 0)
			w.Pin(snapshot.Pin{Object: cell(i), Stack: w.Stack(w.Symbol(fmt.Sprint("Site", i%1000)))})
		})
	}},
	{"blocks", 1_000_000, func(w *shapeWriter, n int) {
		w.cellsPerBlock = 1
		w.fan(n, 10, func(int) snapshot.TypeID { return 1 })
	}},
	{"types", 100_000, func(w *shapeWriter, n int) {
		w.fan(n, 1, func(i int) snapshot.TypeID { return w.Type(fmt.Sprint("Type", i)) })
	}},
	{"snapshots", 1000, func(w *shapeWriter, n int) {
		for range n {
			w.fan(2000, 10, func(int) snapshot.TypeID { return 1 })
		}
	}},
	{"events", 50_000_000, func(w *shapeWriter, n int) {
		one := func(i int) { w.object(i, 1) }
		w.snapshot(1, one)
		for i := range uint64(n / 5) {
			at := cell(int(i%100_000) + 1)
			w.Event(snapshot.Event{Kind: snapshot.EventPin, ID: i + 1, Address: at})
			w.Event(snapshot.Event{Kind: snapshot.EventUnpin, ID: i + 1, Address: at})
			w.Event(snapshot.Event{Kind: snapshot.EventCollectionStart, ID: i})
			w.Event(snapshot.Event{Kind: snapshot.EventMove, Address: at, To: at + 1<<32, Size: 32})
			w.Event(snapshot.Event{Kind: snapshot.EventCollectionEnd, ID: i})
		}
		w.snapshot(1, one)
	}},
}

const cellBytes = 64

// cell is the address of an object, which has a hole below it.
func cell(i int) snapshot.Address { return 1<<20 + snapshot.Address(i)*cellBytes + cellBytes/2 }

type shapeWriter struct {
	*snapshot.Recorder
	cellsPerBlock int
}

func (w *shapeWriter) object(i int, typ snapshot.TypeID) { w.Object(cell(i), cellBytes/2, typ, 0) }

func (w *shapeWriter) snapshot(cells int, each func(i int)) {
	w.BeginSnapshot(snapshot.SnapshotStart{})
	for i := range cells {
		if i%w.cellsPerBlock == 0 {
			size := uint64(min(w.cellsPerBlock, cells-i) * cellBytes)
			w.Block(snapshot.Block{Address: cell(i) - cellBytes/2, Reserved: size, Used: size, Space: 1})
		}
		each(i)
	}
	w.Root(snapshot.Root{Object: cell(0), Kind: snapshot.OwnerStatic, Name: w.Symbol("root")})
	w.EndSnapshot(snapshot.SnapshotEnd{})
}

// fan has one array hold n objects, and pins one in every so many.
func (w *shapeWriter) fan(n, pinEvery int, typeOf func(int) snapshot.TypeID) {
	w.snapshot(n+1, func(i int) {
		w.object(i, typeOf(i))
		for j := 1; i == 0 && j <= n; j++ {
			w.Edge(cell(j), snapshot.Strong, snapshot.IndexLabel(uint64(j)))
		}
		if i > 0 && i%pinEvery == 0 {
			w.Pin(snapshot.Pin{Object: cell(i)})
		}
	})
}

// Send makes the shape afresh, so that no file is held.
func (s shape) Send(_ context.Context, to snapshot.Sink) error {
	w := &shapeWriter{snapshot.NewRecorder(to), 1 << 16}
	w.Describe(snapshot.Origin{Traits: snapshot.HasPinEvents | snapshot.HasMoveEvents | snapshot.HasCollectionEvents})
	w.Space(snapshot.Space{ID: 1, Name: "old", Policy: snapshot.SlidesWithinBlock})
	w.Type("Node")
	s.record(w, s.size)
	return w.Flush()
}

var shapeJobs = []struct {
	name string
	run  func(context.Context, snapshot.Stream) error
}{
	{"analyze", func(ctx context.Context, stream snapshot.Stream) error {
		heap, err := Load(ctx, stream, LoadOptions{History: PinHistory})
		if err == nil {
			heap.Diagnose()
			heap.Paths(PathOptions{})
			heap.Fragmentation(Selector{})
		}
		return err
	}},
	{"top", func(ctx context.Context, stream snapshot.Stream) error {
		heap, err := Load(ctx, stream, LoadOptions{})
		if err == nil {
			_, err = heap.Top(ctx, 20)
		}
		return err
	}},
	{"diff", func(ctx context.Context, stream snapshot.Stream) error {
		_, err := DiffWithin(ctx, stream, DiffOptions{Before: 1, After: -1})
		return err
	}},
	{"verify", func(ctx context.Context, stream snapshot.Stream) error {
		_, err := Verify(ctx, stream, VerifyOptions{})
		return err
	}},
	{"timeline", func(ctx context.Context, stream snapshot.Stream) error {
		_, err := ReadTimeline(ctx, stream)
		return err
	}},
}

// BenchmarkShape runs each shape at a quarter of its size and at its whole size.
// Linear work takes about four times as long, and quadratic work sixteen.
func BenchmarkShape(b *testing.B) {
	for _, s := range shapes {
		for _, job := range shapeJobs {
			for _, size := range []int{s.size / 4, s.size} {
				b.Run(fmt.Sprintf("%s/%s/%d", s.name, job.name, size), func(b *testing.B) {
					for b.Loop() {
						if err := job.run(b.Context(), shape{s.name, size, s.record}); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
