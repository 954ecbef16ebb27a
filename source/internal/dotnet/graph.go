package dotnet

import (
	"encoding/binary"
	"slices"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// maxWaitingNodes is how many nodes may queue behind one that lacks its edges.
const maxWaitingNodes = 1 << 16

type node struct {
	address     snapshot.Address
	size, edges uint64
	typ         *typeInfo
	typeID      snapshot.TypeID
	flags       snapshot.Flags
}

// A graph joins the walk's two series. Each node owns the next so many edges,
// and either series may be ahead of the other.
type graph struct {
	nodes  []node
	joined int // how many of the nodes have been recorded
	edges  edgeQueue
}

// An edgeQueue keeps edges in their batches: all those of a large array come
// before its node, and one slice would be copied again and again as it grew.
type edgeQueue struct {
	batches [][]snapshot.Address
	taken   int // of the first batch
	length  uint64
	spare   []snapshot.Address
}

// take returns at least one edge from the front, and at most n. They are valid
// until the next batch is added.
func (q *edgeQueue) take(n uint64) []snapshot.Address {
	edges := q.batches[0][q.taken:]
	if n < uint64(len(edges)) {
		edges, q.taken = edges[:n], q.taken+int(n)
	} else {
		q.spare, q.batches[0] = q.batches[0], nil
		q.batches, q.taken = q.batches[1:], 0
	}
	q.length -= uint64(len(edges))
	return edges
}

func (t *Translator) nodes(w *walk, f *fields) {
	pointer := t.header.PointerSize
	size := pointer + 3*8
	data := f.Bytes(uint64(size * w.batch(f, &w.nodeBatches, size)))
	// Each node is filled where it will wait, since copying it there costs more than decoding it.
	waiting := slices.Grow(w.graph.nodes, len(data)/size)
	for ; len(data) >= size; data = data[size:] {
		waiting = waiting[:len(waiting)+1]
		n, rest := &waiting[len(waiting)-1], data[pointer:][:3*8]
		n.address, n.size, n.edges = pointerAt(data, pointer), binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[16:])
		if n.size > limit.ObjectBytes-8 {
			t.damage("an object is larger than any heap")
			n.size = 0
		}
		n.size = (n.size + uint64(pointer) - 1) &^ (uint64(pointer) - 1)
		n.typ = t.typeOf(binary.LittleEndian.Uint64(rest[8:]))
		n.typeID, n.flags = n.typ.id, w.placer.place(n, n.typ, pointer)
		// Edges come only when their batch is full, which a heap of byte arrays puts off to the end.
		if n.edges == 0 && len(waiting)-w.graph.joined > maxWaitingNodes {
			t.out.Object(n.address, n.size, n.typeID, n.flags)
			waiting = waiting[:len(waiting)-1]
		}
	}
	w.graph.nodes = waiting
	t.join(&w.graph)
}

func (t *Translator) edges(w *walk, f *fields) {
	pointer := t.header.PointerSize
	size := pointer + 4
	data := f.Bytes(uint64(size * w.batch(f, &w.edgeBatches, size)))
	if len(data) == 0 || w.gc.spoiled != "" { // after a gap, edges would go to the wrong nodes
		return
	}
	q := &w.graph.edges
	count := len(data) / size
	targets := slices.Grow(q.spare[:0], count)[:count]
	for i := range targets {
		targets[i] = pointerAt(data[i*size:], pointer)
	}
	q.batches, q.length, q.spare = append(q.batches, targets), q.length+uint64(len(targets)), nil
	t.join(&w.graph)
}

func pointerAt(data []byte, size int) snapshot.Address {
	if size == 4 {
		return snapshot.Address(binary.LittleEndian.Uint32(data))
	}
	return snapshot.Address(binary.LittleEndian.Uint64(data))
}

// join records the nodes whose edges have all arrived. A spoiled walk has only
// its nodes to give.
func (t *Translator) join(g *graph) {
	spoiled, named := t.walk.gc.spoiled != "", t.inspector.cursor != nil
	// Frozen objects come first, and with .NET 8, which has no async-pinned handles.
	operations, mayHaveAny := &t.walk.operations, len(t.walk.placer.frozen) == 0
	nodes := g.nodes[g.joined:]
	for ; len(nodes) > 0 && (spoiled || nodes[0].edges <= g.edges.length); nodes = nodes[1:] {
		n := &nodes[0]
		t.out.Object(n.address, n.size, n.typeID, n.flags)
		if spoiled || n.edges == 0 {
			continue
		}
		if named {
			t.beginEdges(n)
		}
		keep := mayHaveAny && operations.consider(n, t.header.PointerSize)
		for left := n.edges; left > 0; {
			targets := g.edges.take(left)
			left -= uint64(len(targets))
			if keep {
				operations.targets = append(operations.targets, targets...)
			}
			for _, target := range targets {
				var label snapshot.Label
				if named {
					label = t.inspector.labelOf(target)
				}
				t.out.Edge(target, snapshot.Strong, label)
			}
		}
	}
	if g.joined = len(g.nodes) - len(nodes); g.joined >= len(nodes) { // moving them to the front costs no more than what was taken off
		g.nodes, g.joined = append(g.nodes[:0], nodes...), 0
	}
}

// drainGraph ends the graph, and reports whether the two series matched.
func (t *Translator) drainGraph(w *walk) (matched bool) {
	waiting := w.graph.nodes[w.graph.joined:]
	matched = len(waiting) == 0 && w.graph.edges.length == 0
	for _, n := range waiting {
		t.out.Object(n.address, n.size, n.typeID, n.flags)
	}
	w.graph = graph{}
	return matched
}

// dependentEdges reads the entries of weak tables: a key keeps its value alive.
func (t *Translator) dependentEdges(w *walk, f *fields) {
	for range w.batch(f, &w.linkBatches, 3*t.header.PointerSize) {
		key, value, _ := snapshot.Address(f.Pointer()), snapshot.Address(f.Pointer()), f.Pointer()
		if key != 0 && value != 0 {
			t.out.Link(snapshot.Link{From: key, To: value, Kind: snapshot.Ephemeron})
		}
	}
}
