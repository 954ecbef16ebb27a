package graph

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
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
		var builder Builder
		rec := snapshot.NewRecorder(builderSink{&builder})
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

		if err := rec.Flush(); err != nil {
			t.Fatal(err)
		}
		heap := builder.Build(nil)
		if !slices.Equal(heap.addresses, slices.Sorted(slices.Values(addresses))) {
			t.Fatalf("the objects are not in address order")
		}
		for o, a := range heap.addresses {
			if got := heap.targetAddresses(Object(o)); heap.Size(Object(o)) != sizes[a] || !slices.Equal(got, edges[a]) {
				t.Fatalf("%v has size %d and edges %v, want %d and %v", a, heap.Size(Object(o)), got, sizes[a], edges[a])
			}
		}
		for _, d := range heap.Dangling().First {
			if _, exists := sizes[d.Target]; exists {
				t.Fatalf("the object at %v was not found", d.Target)
			}
		}
	})
}

func (g *Graph) targetAddresses(o Object) (targets []snapshot.Address) {
	for e, end := g.Edges(o); e < end; e++ {
		if g.Target(e) != None {
			targets = append(targets, g.addresses[g.Target(e)])
		} else if i := slices.IndexFunc(g.Dangling().First, func(d DanglingEdge) bool { return d.Edge == e }); i >= 0 {
			targets = append(targets, g.Dangling().First[i].Target)
		}
	}
	return targets
}

type builderSink struct{ builder *Builder }

func (s builderSink) Write(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Objects:
		return s.builder.AddObjects(r)
	case snapshot.Links:
		s.builder.AddLinks(r)
	}
	return nil
}
