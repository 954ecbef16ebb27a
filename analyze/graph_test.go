package analyze

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// Objects come in any order, near and far apart, aligned or not.
func TestGraphKeepsEveryObjectAndEdge(t *testing.T) {
	address := rapid.Custom(func(t *rapid.T) snapshot.Address {
		base := rapid.SampledFrom([]uint64{0x1000, 0x9000, 1 << 33, 1<<33 + 1<<20, 1 << 47, 1<<64 - 1<<20}).Draw(t, "base")
		return snapshot.Address(base + rapid.Uint64Range(0, 600).Draw(t, "offset")*4)
	})
	rapid.Check(t, func(t *rapid.T) {
		addresses := rapid.SliceOfNDistinct(address, 1, 200, rapid.ID).Draw(t, "addresses")
		target := rapid.OneOf(rapid.SampledFrom(addresses), address)
		capture := heaptest.NewCapture()
		rec := snapshot.NewRecorder(capture)
		rec.BeginSnapshot(snapshot.SnapshotStart{})
		sizes, edges := make(map[snapshot.Address]uint64), make(map[snapshot.Address][]snapshot.Address)
		for _, a := range addresses {
			sizes[a] = rapid.SampledFrom([]uint64{4, 16, hugeSize, 1 << 40}).Draw(t, "size")
			edges[a] = rapid.SliceOfN(target, 0, 3).Draw(t, "edges")
			rec.Object(a, sizes[a], 1, 0)
			for _, to := range edges[a] {
				rec.Edge(to, snapshot.Strong, 0)
			}
		}
		for _, from := range rapid.SliceOfN(rapid.SampledFrom(addresses), 0, 4).Draw(t, "links") {
			to := target.Draw(t, "link")
			edges[from] = append(edges[from], to)
			rec.Link(snapshot.Link{From: from, To: to})
		}
		rec.EndSnapshot(snapshot.SnapshotEnd{})

		heap := loadStream(t, capture, LoadOptions{})
		if !slices.Equal(heap.addresses, slices.Sorted(slices.Values(addresses))) {
			t.Fatalf("the objects are not in address order")
		}
		for o, a := range heap.addresses {
			if got := heap.targetAddresses(object(o)); heap.size(object(o)) != sizes[a] || !slices.Equal(got, edges[a]) {
				t.Fatalf("%v has size %d and edges %v, want %d and %v", a, heap.size(object(o)), got, sizes[a], edges[a])
			}
		}
		for _, d := range heap.dangling.first {
			if _, exists := sizes[d.target]; exists {
				t.Fatalf("the object at %v was not found", d.target)
			}
		}
	})
}

func (g *graph) targetAddresses(o object) (targets []snapshot.Address) {
	for e, end := g.edgesOf(o); e < end; e++ {
		if g.target(e) != noObject {
			targets = append(targets, g.addresses[g.target(e)])
		} else if i := slices.IndexFunc(g.dangling.first, func(d danglingEdge) bool { return d.edge == e }); i >= 0 {
			targets = append(targets, g.dangling.first[i].target)
		}
	}
	return targets
}

// One array's edges run through several batches and chunks, and only late ones
// have a kind or a label.
func TestGraphSpansBatches(t *testing.T) {
	const n = chunkRows + 1000
	capture := heaptest.NewCapture()
	rec := snapshot.NewRecorder(capture)
	rec.BeginSnapshot(snapshot.SnapshotStart{})
	leaf := func(i int) snapshot.Address { return snapshot.Address(1<<30 - 16*i) }
	rec.Object(1<<32, 8*n, rec.Type("Array"), 0)
	for i := range n - 2 {
		rec.Edge(leaf(i), snapshot.Strong, 0)
	}
	rec.Edge(leaf(n-2), snapshot.Weak, 0)
	rec.Edge(leaf(n-1), snapshot.Strong, snapshot.IndexLabel(n))
	for i, typ := 0, rec.Type("Leaf"); i < n; i++ {
		rec.Object(leaf(i), 16, typ, 0)
	}
	rec.Root(snapshot.Root{Object: 1 << 32, Kind: snapshot.OwnerStatic, Name: rec.Symbol("all")})
	rec.Pin(snapshot.Pin{Object: leaf(n - 1)})
	rec.EndSnapshot(snapshot.SnapshotEnd{})

	heap := loadStream(t, capture, LoadOptions{})
	expect(t, "paths", each(heap.Paths(PathOptions{}).Paths, showPath), []string{"1: static all > Array > [1049576] Leaf"})
	expect(t, "garbage", heap.usage().GarbageBytes, 16)
}
