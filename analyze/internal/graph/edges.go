package graph

import (
	"math"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An edgeTable holds the edges in the order of their arrival. A target is first
// a 32-bit code for its address, and is then resolved, in place, to its object.
type edgeTable struct {
	targets column[Object]
	kinds   column[snapshot.EdgeKind]
	labels  labelTable

	// These serve the codes, and go once those are resolved.
	bases column[snapshot.Address] // for each group of edges, an address near their sources
	far   column[snapshot.Address] // the addresses that have no short code
}

// groupEdges is how many edges share a base. It divides a column's chunk.
const groupEdges = 256

// mostFar is how many far addresses a code can number. Tests lower it.
var mostFar int64 = math.MaxInt32

// add appends edges. Sources has the addresses of the objects that they belong to,
// in order. It need not be exact, and may be empty: it only helps to keep codes short.
func (t *edgeTable) add(sources, targets []snapshot.Address, kinds []snapshot.EdgeKind, labels []snapshot.Label) {
	t.kinds.pushSparse(t.targets.rows, kinds...)
	t.labels.push(t.targets.rows, labels...)
	if len(sources) == 0 {
		sources = targets
	}
	for done := 0; done < len(targets); {
		if t.targets.rows%groupEdges == 0 {
			t.bases.push(sources[int64(done)*int64(len(sources))/int64(len(targets))] &^ 7)
		}
		base := t.bases.at(uint32(t.bases.rows - 1))
		codes := t.targets.extend(min(len(targets)-done, groupEdges-t.targets.rows%groupEdges))
		for i, target := range targets[done:][:len(codes)] {
			// A target within 8 GiB of the base gets an even code, in units of 8 bytes.
			distance := int64(target - base)
			if code := int32(distance >> 2); distance&7 == 0 && int64(code)<<2 == distance {
				codes[i] = Object(code)
			} else {
				codes[i] = t.farCode(target)
			}
		}
		done += len(codes)
	}
}

// farCode gives an odd code, which holds the address's row in far.
func (t *edgeTable) farCode(target snapshot.Address) Object {
	t.far.push(target)
	return Object(t.far.rows-1)<<1 | 1
}

// hasRoomFor reports whether so many more edges can be numbered, and have their codes.
func (t *edgeTable) hasRoomFor(edges int64) bool {
	return int64(t.targets.rows)+edges <= limit.Edges && int64(t.far.rows)+edges <= mostFar
}

func (t *edgeTable) decode(base snapshot.Address, code Object) snapshot.Address {
	if code&1 == 0 {
		return base + snapshot.Address(int64(int32(code))<<2)
	}
	return t.far.at(uint32(code >> 1))
}

// address returns the target of an edge that is not yet resolved.
func (t *edgeTable) address(e Edge) snapshot.Address {
	return t.decode(t.bases.at(uint32(e/groupEdges)), t.targets.at(uint32(e)))
}
