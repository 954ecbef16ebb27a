package dotnet

import (
	"sort"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	pageSize       = 4 << 10
	smallestRegion = 1 << 20
	// earlyBytes is how far into its block an object from start-up can lie.
	earlyBytes = 16 << 10
)

// A resident is an object that the walk's end needs to know the type of.
type resident struct {
	address  snapshot.Address
	typ      *typeInfo
	hasEdges bool
}

// A placer sees each object once, and keeps the few that matter for where they lie.
type placer struct {
	gc      *collection
	current snapshot.Block // that held the last object

	heapBytes uint64
	frozen    []resident
	frozenEnd snapshot.Address // of the last frozen object
	pastFirst bool             // an object that is not frozen has been seen
	pinned    []resident       // on the pinned object heap
	early     []resident       // that could be the runtime's pinned System.Object
}

func (p *placer) place(n *node, typ *typeInfo, pointerSize int) snapshot.Flags {
	offset := uint64(n.address - p.current.Address)
	if offset >= p.current.Reserved {
		var inRange bool
		p.current, inRange = rangeAt(p.gc.before, n.address)
		if !inRange && p.isFrozen(n, pointerSize) {
			p.frozen, p.frozenEnd = append(p.frozen, resident{address: n.address, typ: typ}), n.address+snapshot.Address(n.size)
			return snapshot.Permanent
		}
		if offset = uint64(n.address - p.current.Address); !inRange {
			offset %= smallestRegion
		}
		p.pastFirst = true
	}
	p.heapBytes += n.size
	if p.current.Space == spacePinned {
		p.pinned = append(p.pinned, resident{n.address, typ, n.edges > 0})
	} else if offset < earlyBytes && n.edges == 0 && n.size == uint64(3*pointerSize) {
		p.early = append(p.early, resident{address: n.address, typ: typ})
	}
	return 0
}

// isFrozen decides for an object outside the ranges from before the collection.
// In a trace without ranges, frozen objects give themselves away: they come
// first, and lie back to back from one word past the start of a page.
func (p *placer) isFrozen(n *node, pointerSize int) bool {
	if len(p.gc.before) == 0 {
		return !p.pastFirst && n.edges == 0 && (n.address == p.frozenEnd || n.address%pageSize == snapshot.Address(pointerSize))
	}
	ground := p.gc.newGround
	i := sort.Search(len(ground), func(i int) bool { return ground[i].start > n.address }) - 1
	return i < 0 || !ground[i].holds(n.address)
}

// recordLiterals marks the frozen strings, now that their type has a name.
func (t *Translator) recordLiterals(w *walk) {
	for _, object := range w.placer.frozen {
		if object.typ.name == stringType {
			t.out.Annotate(snapshot.Annotation{Object: object.address, Flags: snapshot.Literal})
		}
	}
}
