package retain

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Each live object's bytes belong to the nearest object above it that is heavy or a root.
func TestAccumulationsEqualThoseFoundByClimbing(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := Search(randomHeap(t, random, []int{30, 700, 30_000}[seed%3]))
		g := f.graph

		below, live := make([]uint64, g.Len()), uint64(0)
		for o := range g.Objects() {
			if !f.Live(o) {
				continue
			}
			live += g.Size(o)
			for above := o; ; above = f.parents[above] {
				if below[above] += g.Size(o); f.parents[above] == above {
					break
				}
			}
		}
		placeOf := func(o graph.Object) graph.Object {
			for below[o] < live/heavyShare && f.parents[o] != o {
				o = f.parents[o]
			}
			return o
		}
		want, got := make(map[graph.Object]uint64), make(map[graph.Object]uint64)
		for o := range g.Objects() {
			if f.Live(o) {
				want[placeOf(o)] += g.Size(o)
			}
		}
		for _, found := range f.Accumulations() {
			got[placeOf(found.Piece)] = found.Bytes
		}
		if len(want) == 0 || !maps.Equal(got, want) {
			t.Fatalf("seed %d: the places and their bytes are %v, want %v", seed, got, want)
		}
	}
}

// randomHeap has edges of all kinds, a few roots, and pinned objects that no root holds.
func randomHeap(t *testing.T, random *rand.Rand, objects int) *contents.Snapshot {
	anyObject := func() snapshot.Address { return snapshot.Address(1+random.IntN(objects)) * 256 }
	kinds := []snapshot.EdgeKind{snapshot.Strong, snapshot.Strong, snapshot.Strong, snapshot.Weak, snapshot.Ephemeron}
	var batch snapshot.Objects
	for i := range objects {
		edges := random.Uint32N(4)
		if i%1000 == 500 {
			edges = 300
		}
		batch.Addresses, batch.Sizes = append(batch.Addresses, snapshot.Address(i+1)*256), append(batch.Sizes, 8+random.Uint64N(200))
		batch.Types, batch.EdgeCounts = append(batch.Types, snapshot.TypeID(1+random.IntN(3))), append(batch.EdgeCounts, edges)
		for range edges {
			batch.Targets, batch.Kinds = append(batch.Targets, anyObject()), append(batch.Kinds, kinds[random.IntN(len(kinds))])
		}
	}
	b := contents.NewBuilder(1, snapshot.SnapshotStart{})
	if err := b.Add(batch); err != nil {
		t.Fatal(err)
	}
	for range 5 {
		b.Roots = append(b.Roots, snapshot.Root{Object: anyObject(), Kind: snapshot.OwnerStatic})
		b.Pins = append(b.Pins, snapshot.Pin{Object: anyObject(), Kind: snapshot.PinHandle})
	}
	return b.Build()
}
