package spur

import (
	"fmt"

	"github.com/heapsnap/heapsnap/snapshot"
)

// emitGaps sends each gap as a hidden object, to which the references into it lead. Any
// of its words may be a reference, so what it held keeps its owner.
func (e *emitter) emitGaps() {
	for _, g := range e.gaps {
		e.to.Object(e.gapStart(&g), uint64(g.end-g.start), e.hiddenType("(unreadable)"), snapshot.Hidden)
		for offset := g.start; offset < g.end; offset += e.wordSize {
			if _, o := e.follow(pointer(wordAt(e.data, offset, e.wordSize))); o != none && o != e.nilObject {
				e.to.Edge(e.start(o), snapshot.Strong, 0)
			}
		}
	}
}

func (e *emitter) gapStart(g *gap) snapshot.Address {
	return snapshot.Address(e.address(object(g.start)))
}

// damage reports each gap, and each overwritten bridge, from the last sound object before
// it. The texts quote no bytes of the heap, which may be secret.
func (e *emitter) damage() []snapshot.Problem {
	var found problemList
	for _, g := range e.gaps {
		lost := fmt.Sprintf("the %d bytes at %v cannot be read as objects", g.end-g.start, e.gapStart(&g))
		switch {
		case g.references == 1:
			lost += ", which breaks 1 reference"
		case g.references > 1:
			lost += fmt.Sprintf(", which breaks %d references", g.references)
		}
		switch {
		case e.isPinnedBuffer(g.after), e.isBuffer(g.after) && !e.isString(g.after):
			found.add(overrun, uint64(e.start(g.after)), "something wrote past the end of %s: %s", e.describe(g.after), lost)
		case g.after == none || e.header(g.after).classIndex() == freeChunkIndex:
			found.add(badExtent, uint64(e.gapStart(&g)), "%s", lost)
		default:
			found.add(badExtent, uint64(e.start(g.after)), "after %s, %s", e.describe(g.after), lost)
		}
	}
	for _, o := range e.objects {
		if e.isPinnedBuffer(o) && e.endsAtBadBridge(o) {
			found.add(overrun, uint64(e.start(o)), "something wrote past the end of %s, into the bridge that closes its segment", e.describe(o))
		}
	}
	return found.summary()
}

// endsAtBadBridge reports whether an object is the last of its segment, and what follows is no bridge.
func (e *emitter) endsAtBadBridge(o object) bool {
	const bridgeIndex = 3
	s := e.segmentOf(o)
	if e.composed || int(o)-e.prefix(o)+e.size(o) != s.end {
		return false
	}
	first := header(wordAt(e.data, s.end, 8))
	isBridge := first == 0 || first.overflows() || first>>56 == 0 && first.classIndex() == bridgeIndex
	return !isBridge || s == &e.segments[len(e.segments)-1] && e.problems.tallies[badSegments].count > 0
}

func (e *emitter) describe(o object) string {
	text := fmt.Sprintf("the %s at %#x", e.typeName(o), e.address(o))
	if e.is(o, bytes8) {
		text += fmt.Sprintf(" (length %d)", len(e.bytes(o)))
	}
	return text
}
