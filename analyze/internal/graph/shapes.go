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
	recent []shapeID

	mostEdges uint32
}

const recentShapeBits = 14

// goldenRatio spreads the numbers that are multiplied by it over the product's top bits.
const goldenRatio = 0x9E3779B97F4A7C15

func (t *shapeTable) id(size uint64, typ snapshot.TypeID, edges uint32, flags snapshot.Flags) shapeID {
	if t.ids == nil {
		// The cache starts out full of shape 0, which must therefore exist.
		t.all, t.ids, t.recent = []shape{{}}, map[shape]shapeID{{}: 0}, make([]shapeID, 1<<recentShapeBits)
	}
	hash := (size<<20 + uint64(typ) + uint64(edges)<<40 + uint64(flags)<<56) * goldenRatio
	slot := &t.recent[hash>>(64-recentShapeBits)]
	if s := &t.all[*slot]; s.size != size || s.typ != typ || s.edges != edges || s.flags != flags {
		*slot = t.find(shape{size, typ, edges, flags})
	}
	return *slot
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
	return t.id(s.size, s.typ, s.edges+edges, s.flags|flags)
}
