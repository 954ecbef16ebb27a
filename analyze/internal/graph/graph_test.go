package graph

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A plainObject is an object as a producer describes it, for a graph to be compared with.
type plainObject struct {
	address snapshot.Address
	size    uint64
	typ     snapshot.TypeID
	flags   snapshot.Flags
	edges   []plainEdge
}

type plainEdge struct {
	to    snapshot.Address
	kind  snapshot.EdgeKind
	label snapshot.Label
}

// Objects come in any order, near and far apart, aligned or not, and even twice.
func TestGraphKeepsEveryObjectAndEdge(t *testing.T) {
	address := rapid.Custom(func(t *rapid.T) snapshot.Address {
		base := rapid.SampledFrom([]uint64{0x1000, 0xff00, 1 << 33, 1<<33 + 1<<20, 1 << 47, 1<<64 - 2404}).Draw(t, "base")
		return snapshot.Address(base + rapid.Uint64Range(0, 600).Draw(t, "offset")*4)
	})
	flags := rapid.SampledFrom([]snapshot.Flags{0, 0, snapshot.Hidden, snapshot.Permanent})
	rapid.Check(t, func(t *rapid.T) {
		addresses := rapid.SliceOfN(address, 0, 200).Draw(t, "addresses")
		target := rapid.OneOf(rapid.SampledFrom(append([]snapshot.Address{8}, addresses...)), address)
		edge := rapid.Custom(func(t *rapid.T) plainEdge {
			return plainEdge{
				target.Draw(t, "to"), rapid.SampledFrom([]snapshot.EdgeKind{snapshot.Strong, snapshot.Weak}).Draw(t, "kind"),
				rapid.SampledFrom([]snapshot.Label{0, snapshot.IndexLabel(1), snapshot.OffsetLabel(1<<30 - 1)}).Draw(t, "label"),
			}
		})
		var objects []plainObject
		for _, a := range addresses {
			size := rapid.SampledFrom([]uint64{0, 4, 4, 16, 1 << 40}).Draw(t, "size")
			objects = append(objects, plainObject{a, size, 1, flags.Draw(t, "flags"), rapid.SliceOfN(edge, 0, 3).Draw(t, "edges")})
		}
		builder := builderOf(objects, rapid.IntRange(1, 50).Draw(t, "edges in a batch"))

		// Links and annotations go to the first object at their address.
		var annotations snapshot.Annotations
		for _, from := range rapid.SliceOfN(target, 0, 4).Draw(t, "linked") {
			e, added := edge.Draw(t, "link"), flags.Draw(t, "added flags")
			annotations = append(annotations, snapshot.Annotation{Object: from, Flags: added})
			if err := builder.AddLinks(snapshot.Links{{From: from, To: e.to, Kind: e.kind, Label: e.label}}); err != nil {
				t.Fatal(err)
			}
			if i := slices.Index(addresses, from); i >= 0 {
				objects[i].edges, objects[i].flags = append(objects[i].edges, e), objects[i].flags|added
			}
		}
		compare(t, builder.Build(annotations), objects)
	})
}

// Only a large heap has bitmaps, several chunks to a column, and work for several cores.
func TestLargeGraphKeepsEveryObjectAndEdge(t *testing.T) {
	objects := blocksOfObjects(chunkRows + 5000)
	objects[1000].address += 4
	objects[9000].address = objects[8999].address
	objects[len(objects)-1].edges = []plainEdge{{to: objects[0].address, kind: snapshot.Weak}}
	g := builderOf(objects, 10_000).Build(nil)
	if len(newStartBitmaps(&g.addresses).bitmaps) == 0 || len(g.edges.targets.chunks) < 2 {
		t.Fatal("the heap is too small for this test")
	}
	compare(t, g, objects)
}

func TestTooManyFarEdgesAreRefused(t *testing.T) {
	defer func(most int64) { mostFar = most }(mostFar)
	mostFar = 5
	batch := snapshot.Objects{
		Addresses: []snapshot.Address{8}, Sizes: []uint64{8}, Types: []snapshot.TypeID{1}, EdgeCounts: []uint32{2},
		Targets: []snapshot.Address{1 << 40, 1 << 41},
	}
	var b Builder
	if err := errors.Join(b.AddObjects(batch), b.AddObjects(batch)); err != nil {
		t.Fatal(err)
	}
	if err := b.AddObjects(batch); !errors.Is(err, errHeapTooLarge) {
		t.Errorf("the sixth far edge gave %v", err)
	}
	if err := b.AddLinks(snapshot.Links{{From: 8, To: 1 << 40}}); !errors.Is(err, errHeapTooLarge) {
		t.Errorf("a link that moves two far edges gave %v", err)
	}
}

// blocksOfObjects makes a heap whose blocks come in no order. Of each object's references
// one leads anywhere, one is near, and a few dangle.
func blocksOfObjects(count int) []plainObject {
	const blockObjects, blockBytes = 300, 32 << 10
	random := rand.New(rand.NewPCG(1, 2))
	objects := make([]plainObject, 0, count)
	for _, block := range random.Perm(count/blockObjects + 1) {
		address := snapshot.Address(1<<40 + block*blockBytes + block%3<<36)
		for range min(blockObjects, count-len(objects)) {
			size := 16 + 8*random.Uint64N(9)
			objects = append(objects, plainObject{address: address, size: size, typ: snapshot.TypeID(1 + random.IntN(200))})
			address += snapshot.Address(size + 8*random.Uint64N(2))
		}
	}
	for i := range objects {
		edges := []plainEdge{
			{to: objects[random.IntN(count)].address, label: snapshot.OffsetLabel(16)},
			{to: objects[max(i-random.IntN(9), 0)].address, label: snapshot.OffsetLabel(24)},
		}
		if i%5000 == 0 {
			edges[0].to += snapshot.Address(random.IntN(9))
		}
		objects[i].edges = edges[:min(random.IntN(4), 2)]
	}
	return objects
}

// batchesOf ends each batch at a number of edges, even in the middle of an object.
func batchesOf(objects []plainObject, batchEdges int) []snapshot.Objects {
	batches := make([]snapshot.Objects, 1)
	for _, o := range objects {
		b := &batches[len(batches)-1]
		b.Addresses, b.Sizes, b.Types = append(b.Addresses, o.address), append(b.Sizes, o.size), append(b.Types, o.typ)
		b.Flags, b.EdgeCounts = append(b.Flags, o.flags), append(b.EdgeCounts, 0)
		for _, e := range o.edges {
			if len(b.Targets) == batchEdges {
				batches = append(batches, snapshot.Objects{})
				b = &batches[len(batches)-1]
			}
			b.Targets, b.Kinds, b.Labels = append(b.Targets, e.to), append(b.Kinds, e.kind), append(b.Labels, e.label)
			if len(b.Addresses) == 0 {
				b.Continued++
			} else {
				b.EdgeCounts[len(b.EdgeCounts)-1]++
			}
		}
	}
	for i := range batches {
		b := &batches[i]
		b.Flags, b.Kinds, b.Labels = unlessZeros(b.Flags), unlessZeros(b.Kinds), unlessZeros(b.Labels)
	}
	return batches
}

func unlessZeros[T cmp.Ordered](values []T) []T {
	var zero T
	if len(values) == 0 || slices.Max(values) == zero {
		return nil
	}
	return values
}

func builderOf(objects []plainObject, batchEdges int) *Builder {
	return filled(batchesOf(objects, batchEdges))
}

func filled(batches []snapshot.Objects) *Builder {
	b := new(Builder)
	for _, batch := range batches {
		if err := b.AddObjects(batch); err != nil {
			panic(err)
		}
	}
	return b
}

// compare asks a graph all that it can be asked, and works out each answer from a sorted list.
func compare(t rapid.TB, g *Graph, objects []plainObject) {
	slices.SortStableFunc(objects, func(a, b plainObject) int { return cmp.Compare(a.address, b.address) })
	if g.Len() != len(objects) {
		t.Fatalf("%d objects, want %d", g.Len(), len(objects))
	}
	addresses := make([]snapshot.Address, len(objects))
	for i, o := range objects {
		addresses[i] = o.address
	}
	var visible Total
	var permanent []Object
	var dangling []DanglingEdge
	var visited Object
	overlaps := false
	for o, start := range g.Starts(0, g.Objects()) {
		want := objects[visited]
		if o != visited || start != want.address || g.Start(o) != start || g.Size(o) != want.size || g.Type(o) != want.typ || g.Is(o, ^want.flags) {
			t.Fatalf("object %d is %d bytes at %v, want %+v", o, g.Size(o), start, want)
		}
		visited++
		if want.flags&snapshot.Hidden == 0 {
			visible.Objects, visible.Bytes = visible.Objects+1, visible.Bytes+want.size
		}
		if want.flags&snapshot.Permanent != 0 {
			permanent = append(permanent, o)
		}
		overlaps = overlaps || o > 0 && Past(addresses[o-1], objects[o-1].size) > start
		dangling = append(dangling, compareEdges(t, g, o, want.edges, addresses)...)
		if len(objects) < 1000 || o%50 == 0 {
			for _, near := range []snapshot.Address{start, start - 1, start + 4, start + 8, start + zoneBytes} {
				compareLookUps(t, g, near, addresses)
			}
		}
	}
	compareLookUps(t, g, 0, addresses)
	if visited != g.Objects() || g.Visible() != visible || g.HasOverlaps() != overlaps {
		t.Fatalf("visited %d, visible %v, overlaps %v; want %d, %v, %v", visited, g.Visible(), g.HasOverlaps(), g.Len(), visible, overlaps)
	}
	if got := slices.Collect(g.Having(snapshot.Permanent)); !slices.Equal(got, permanent) {
		t.Fatalf("the permanent objects are %v, want %v", got, permanent)
	}
	if got := g.Dangling(); got.Count != len(dangling) || !slices.Equal(got.First, dangling[:min(len(dangling), MaxDangling)]) {
		t.Fatalf("the dangling edges are %v, want %v", got, dangling)
	}
}

func compareEdges(t rapid.TB, g *Graph, o Object, edges []plainEdge, addresses []snapshot.Address) (dangling []DanglingEdge) {
	first, end := g.Edges(o)
	if int(end-first) != len(edges) || g.HasEdges(o) != (len(edges) > 0) {
		t.Fatalf("object %d has %d edges, want %d", o, end-first, len(edges))
	}
	for i, want := range edges {
		e := first + Edge(i)
		rank, exists := slices.BinarySearch(addresses, want.to)
		target := Object(rank)
		if !exists {
			target, dangling = None, append(dangling, DanglingEdge{o, e, want.to})
		}
		if g.Target(e) != target || g.Kind(e) != want.kind || g.Label(e) != want.label {
			t.Fatalf("edge %d of object %d is %v with label %d to %d, want %+v to %d", i, o, g.Kind(e), g.Label(e), g.Target(e), want, target)
		}
	}
	return dangling
}

func compareLookUps(t rapid.TB, g *Graph, address snapshot.Address, addresses []snapshot.Address) {
	i, exists := slices.BinarySearch(addresses, address)
	rank, at, containing := Object(i), None, None
	if exists {
		at, containing = rank, rank
	} else if rank > 0 && address < g.End(rank-1) {
		containing = rank - 1
	}
	if g.Rank(address) != rank || g.At(address) != at || g.Containing(address) != containing {
		t.Fatalf("%v has rank %d, is at %d and in %d; want %d, %d, %d", address, g.Rank(address), g.At(address), g.Containing(address), rank, at, containing)
	}
}
