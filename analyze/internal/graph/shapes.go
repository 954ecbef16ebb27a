package graph

import "github.com/heapsnap/heapsnap/snapshot"

// A shape is what many objects have in common. A heap of millions has a few thousand
// shapes, so an object keeps only the number of its own, and their table stays in the
// processor's cache. BenchmarkBuild reports the bytes that an object then takes.
type shape struct {
	size  uint64
	typ   snapshot.TypeID
	edges uint32
	flags snapshot.Flags
}

type shapeID uint32

// A shapeTable numbers the shapes.
type shapeTable struct {
	all []shape
	ids map[shape]shapeID
	// recent is a cache in front of the map, which is too slow to ask for each object.
	// BenchmarkShapes compares them.
	recent *[1 << recentShapeBits]shapeID

	mostEdges uint32
}

const recentShapeBits = 14

// goldenRatio spreads the numbers that are multiplied by it over the product's top bits.
const goldenRatio = 0x9E3779B97F4A7C15

// number finds the shapes of a batch's objects, from a first one on.
func (t *shapeTable) number(ids []shapeID, batch *snapshot.Objects, first int) {
	if t.ids == nil {
		// The cache starts out full of shape 0, which must therefore exist.
		t.all, t.ids, t.recent = []shape{{}}, map[shape]shapeID{{}: 0}, new([1 << recentShapeBits]shapeID)
	}
	sizes, types, edgeCounts := batch.Sizes[first:][:len(ids)], batch.Types[first:][:len(ids)], batch.EdgeCounts[first:][:len(ids)]
	allFlags, recent := batch.Flags[min(first, len(batch.Flags)):], t.recent
	for i, size := range sizes {
		typ, edges := types[i], edgeCounts[i]
		var flags snapshot.Flags
		if i < len(allFlags) {
			flags = allFlags[i]
		}
		hash := (size<<20 + uint64(typ) + uint64(edges)<<40 + uint64(flags)<<56) * goldenRatio
		slot := &recent[hash>>(64-recentShapeBits)]
		if s := &t.all[*slot]; s.size != size || s.typ != typ || s.edges != edges || s.flags != flags {
			*slot = t.find(shape{size, typ, edges, flags})
		}
		ids[i] = *slot
	}
}

func (t *shapeTable) find(s shape) shapeID {
	id, known := t.ids[s]
	if !known {
		id = shapeID(len(t.all))
		t.all, t.ids[s] = append(t.all, s), id
		t.mostEdges = max(t.mostEdges, s.edges)
	}
	return id
}

// with returns the shape that is like another, but has more edges or more flags.
func (t *shapeTable) with(id shapeID, edges uint32, flags snapshot.Flags) shapeID {
	s := t.all[id]
	return t.find(shape{s.size, s.typ, s.edges + edges, s.flags | flags})
}
