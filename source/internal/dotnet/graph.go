package dotnet

import (
	"encoding/binary"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// maxWaitingNodes is how many nodes may queue behind one that lacks its edges.
const maxWaitingNodes = 1 << 16

type node struct {
	address     snapshot.Address
	size, edges uint64
	typ         snapshot.TypeID
	flags       snapshot.Flags
}

// A graph joins the walk's two series. Each node owns the next so many edges,
// and either series may be ahead of the other.
type graph struct {
	nodes []node
	edges []snapshot.Address
}

func (t *Translator) nodes(w *walk, f *fields) {
	pointer := t.header.PointerSize
	size := pointer + 3*8
	data := f.Bytes(uint64(size * w.batch(f, &w.nodeBatches, size)))
	for ; len(data) >= size; data = data[size:] {
		rest := data[pointer:][:3*8]
		n := node{address: pointerAt(data, pointer), size: binary.LittleEndian.Uint64(rest), edges: binary.LittleEndian.Uint64(rest[16:])}
		if n.size > limit.ObjectBytes-8 {
			t.damage("an object is larger than any heap")
			n.size = 0
		}
		n.size = (n.size + uint64(pointer) - 1) &^ (uint64(pointer) - 1)
		typ := t.typeOf(binary.LittleEndian.Uint64(rest[8:]))
		n.typ, n.flags = typ.id, w.placer.place(&n, typ, pointer)
		// Edges come only when their batch is full, which a heap of byte arrays puts off to the end.
		if n.edges == 0 && len(w.graph.nodes) >= maxWaitingNodes {
			t.out.Object(n.address, n.size, n.typ, n.flags)
		} else {
			w.graph.nodes = append(w.graph.nodes, n)
		}
	}
	t.join(&w.graph)
}

func (t *Translator) edges(w *walk, f *fields) {
	pointer := t.header.PointerSize
	size := pointer + 4
	data := f.Bytes(uint64(size * w.batch(f, &w.edgeBatches, size)))
	for ; len(data) >= size; data = data[size:] {
		w.graph.edges = append(w.graph.edges, pointerAt(data, pointer))
	}
	t.join(&w.graph)
	if w.gc.spoiled != "" { // after a gap, edges would go to the wrong nodes
		w.graph.edges = w.graph.edges[:0]
	}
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
	spoiled := t.walk.gc.spoiled != ""
	nodes, edges := g.nodes, g.edges
	for len(nodes) > 0 && (spoiled || nodes[0].edges <= uint64(len(edges))) {
		n := &nodes[0]
		t.out.Object(n.address, n.size, n.typ, n.flags)
		if !spoiled {
			for _, target := range edges[:n.edges] {
				t.out.Edge(target, snapshot.Strong, 0)
			}
			edges = edges[n.edges:]
		}
		nodes = nodes[1:]
	}
	g.nodes, g.edges = keepTail(g.nodes, nodes), keepTail(g.edges, edges)
}

// keepTail returns the tail of a queue, at the front of its memory if that costs
// no more than what was taken off.
func keepTail[T any](queue, tail []T) []T {
	if len(tail) > len(queue)/2 {
		return tail
	}
	return append(queue[:0], tail...)
}

// drainGraph ends the graph, and reports whether the two series matched.
func (t *Translator) drainGraph(w *walk) (matched bool) {
	matched = len(w.graph.nodes) == 0 && len(w.graph.edges) == 0
	for _, n := range w.graph.nodes {
		t.out.Object(n.address, n.size, n.typ, n.flags)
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
