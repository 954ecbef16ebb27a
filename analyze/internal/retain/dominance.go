package retain

import (
	"context"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/internal/dominator"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Dominance is a heap's dominator tree, with what each object retains: itself,
// and all that would be collected without it. It never changes.
type Dominance struct {
	graph *graph.Graph
	tree  dominator.Tree
	roots []graph.Object

	// These are by vertex, where a pass over the tree runs through memory in order.
	bytes   []uint64
	count   []uint32
	typeIDs []snapshot.TypeID // hiddenType for a hidden object
}

const hiddenType snapshot.TypeID = math.MaxUint32

// An Amount is some objects that are not hidden, and their size.
type Amount struct{ Objects, Bytes uint64 }

// Dominate finds the dominators of a complete snapshot. That takes a few times as
// long as Search, and about 60 bytes an object. It fails only if ctx ends.
func Dominate(ctx context.Context, heap *contents.Snapshot) (*Dominance, error) {
	g := heap.Graph
	d := &Dominance{graph: g, roots: allRoots(heap)}
	input := dominator.Graph{
		Nodes:         g.Len(),
		AppendTargets: func(dst []uint32, node uint32) []uint32 { return appendHeld(dst, g, graph.Object(node)) },
	}
	for _, root := range d.roots {
		input.Roots = append(input.Roots, uint32(root))
	}
	tree, err := dominator.Compute(ctx, input)
	if err != nil {
		return nil, err
	}
	d.tree = tree
	d.addUp()
	return d, nil
}

// addUp gives each vertex its own size, and then passes the sums up the tree.
func (d *Dominance) addUp() {
	g, vertices := d.graph, len(d.tree.Node)
	d.bytes, d.count, d.typeIDs = bulk.Make[uint64](vertices), bulk.Make[uint32](vertices), bulk.Make[snapshot.TypeID](vertices)
	for o := range g.Objects() {
		v := d.tree.Vertex[o]
		if v == 0 || g.Is(o, snapshot.Hidden) {
			d.typeIDs[v] = hiddenType
		} else {
			d.typeIDs[v], d.bytes[v] = g.Type(o), g.Size(o)
		}
	}
	for v := vertices - 1; v > 0; v-- {
		if d.typeIDs[v] != hiddenType {
			d.count[v]++
		}
		above := d.tree.Above[v]
		d.bytes[above] += d.bytes[v]
		d.count[above] += d.count[v]
	}
}

// Live returns all the live objects.
func (d *Dominance) Live() Amount { return Amount{uint64(d.count[0]), d.bytes[0]} }

// Retained returns what a live object retains.
func (d *Dominance) Retained(o graph.Object) Amount {
	v := d.tree.Vertex[o]
	return Amount{uint64(d.count[v]), d.bytes[v]}
}

// allRoots returns the objects that live whether or not another refers to them.
func allRoots(heap *contents.Snapshot) (roots []graph.Object) {
	for _, root := range heap.Roots {
		roots = append(roots, heap.RootTarget(root))
	}
	for _, pin := range heap.Pins {
		if pin.Kind.IsRoot() {
			roots = append(roots, heap.PinTarget(pin))
		}
	}
	for o := range heap.Graph.Objects() {
		if heap.Graph.Is(o, snapshot.Permanent) {
			roots = append(roots, o)
		}
	}
	return slices.DeleteFunc(roots, func(o graph.Object) bool { return o == graph.None })
}

// appendHeld appends the objects that an object keeps alive.
func appendHeld[Node ~uint32](dst []Node, g *graph.Graph, o graph.Object) []Node {
	for e, end := g.Edges(o); e < end; e++ {
		if target := g.Target(e); target != graph.None && g.Kind(e) != snapshot.Weak {
			dst = append(dst, Node(target))
		}
	}
	return dst
}

// A TypeShare is what the objects of some types come to.
type TypeShare struct{ Garbage, Retained uint64 }

// ByType returns the share of each group of types, with no byte retained twice. It
// counts only the objects among some, unless that set is nil.
//
// It lays the live objects out in a row, each followed by those that it retains.
// An object counts for its group unless it lies in the stretch of an earlier one.
func (d *Dominance) ByType(among graph.Set, groups int, groupOf func(snapshot.TypeID) int) []TypeShare {
	g, vertices := d.graph, len(d.tree.Node)
	row, next := bulk.Make[uint32](int(d.count[0])), bulk.Make[uint32](vertices)
	for v := 1; v < vertices; v++ {
		cursor := &next[d.tree.Above[v]]
		next[v] = *cursor
		*cursor += d.count[v]
		if d.typeIDs[v] != hiddenType {
			row[next[v]] = uint32(v)
			next[v]++
		}
	}

	shares, stretchEnds := make([]TypeShare, groups), make([]int, groups)
	for o := range g.Objects() {
		if d.tree.Vertex[o] == 0 && !g.Is(o, snapshot.Hidden) && among.Allows(o) {
			shares[groupOf(g.Type(o))].Garbage += g.Size(o)
		}
	}
	for place, v := range row {
		if among != nil && !among.Has(graph.Object(d.tree.Node[v])) {
			continue
		}
		if group := groupOf(d.typeIDs[v]); place >= stretchEnds[group] {
			shares[group].Retained += d.bytes[v]
			stretchEnds[group] = place + int(d.count[v])
		}
	}
	return shares
}

// RetainedTogether returns what would be collected without all of some live
// objects. It searches the whole graph, unless none of them refers to anything.
func (d *Dominance) RetainedTogether(objects []graph.Object) Amount {
	g := d.graph
	if !slices.ContainsFunc(objects, g.HasEdges) { // most pinned objects are buffers
		own := Amount{Objects: uint64(len(objects))}
		for _, o := range objects {
			own.Bytes += g.Size(o)
		}
		return own
	}
	lost, met := d.Live(), g.NewSet(objects...)
	for stack := slices.Clone(d.roots); len(stack) > 0; {
		o := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if met.Has(o) {
			continue
		}
		met.Add(o)
		if !g.Is(o, snapshot.Hidden) {
			lost.Objects--
			lost.Bytes -= g.Size(o)
		}
		stack = appendHeld(stack, g, o)
	}
	return lost
}
