package dominator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// These are the parents that are not nodes.
const (
	allRoots    = math.MaxUint32 // of a node that no single other node dominates
	unreachable = math.MaxUint32 - 1
)

// flat builds a graph from a rule that gives each node's successors.
func flat(nodes int, roots []uint32, targetsOf func(dst []uint32, node uint32) []uint32) Graph {
	starts, targets := make([]uint32, nodes+1), []uint32(nil)
	for node := range uint32(nodes) {
		targets = targetsOf(targets, node)
		starts[node+1] = uint32(len(targets))
	}
	return Graph{nodes, roots, func(dst []uint32, node uint32) []uint32 {
		return append(dst, targets[starts[node]:starts[node+1]]...)
	}}
}

func reachableWithout(g Graph, removed uint32) []bool {
	reached := make([]bool, g.Nodes)
	for queue := slices.Clone(g.Roots); len(queue) > 0; queue = queue[1:] {
		if node := queue[0]; node != removed && !reached[node] {
			reached[node] = true
			queue = g.AppendTargets(queue, node)
		}
	}
	return reached
}

// bruteForce goes by the definition: a node dominates what is lost without it,
// and a node's nearest dominator is the one that dominates least.
func bruteForce(g Graph) []uint32 {
	all := reachableWithout(g, allRoots)
	parent, fewest := make([]uint32, g.Nodes), make([]int, g.Nodes)
	for node, reached := range all {
		parent[node], fewest[node] = unreachable, g.Nodes
		if reached {
			parent[node] = allRoots
		}
	}
	for d := range uint32(g.Nodes) {
		var lost []int
		for node, reached := range reachableWithout(g, d) {
			if all[node] && !reached && node != int(d) {
				lost = append(lost, node)
			}
		}
		for _, node := range lost {
			if len(lost) < fewest[node] {
				parent[node], fewest[node] = d, len(lost)
			}
		}
	}
	return parent
}

func compute(t testing.TB, g Graph) Tree {
	t.Helper()
	tree, err := Compute(t.Context(), g)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func checkAgainstBruteForce(t *testing.T, name string, g Graph) {
	t.Helper()
	tree := compute(t, g)
	if got, want := parents(t, g, tree), bruteForce(g); !slices.Equal(got, want) {
		t.Fatalf("%s: got parents %v, want %v", name, got, want)
	}
}

func TestRandomGraphs(t *testing.T) {
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		nodes := 1 + r.Uint32N(80)
		degree, reach, chain := 1+r.IntN(4), 1+r.Uint32N(nodes), r.IntN(2) == 0
		roots := make([]uint32, r.IntN(4))
		for i := range roots {
			roots[i] = r.Uint32N(nodes)
		}
		checkAgainstBruteForce(t, fmt.Sprint("seed ", seed), flat(int(nodes), roots, func(dst []uint32, node uint32) []uint32 {
			if chain {
				dst = append(dst, (node+1)%nodes)
			}
			for range r.IntN(degree + 1) {
				dst = append(dst, (node+nodes-reach/2+r.Uint32N(reach))%nodes)
			}
			return dst
		}))
	}
}

func TestEmptyGraph(t *testing.T) { checkAgainstBruteForce(t, "empty", Graph{}) }

func span(dst []uint32, from, to uint32) []uint32 {
	for node := from; node < to; node++ {
		dst = append(dst, node)
	}
	return dst
}

// A shape is a family of graphs with one root, node 0.
type shape struct {
	name    string
	targets func(dst []uint32, node, n uint32) []uint32
	parent  func(node, n uint32) uint32 // of the nodes from 1
}

func previous(node, _ uint32) uint32 { return node - 1 }

var shapes = []shape{
	{"list", func(dst []uint32, node, n uint32) []uint32 { return append(dst, (node+1)%n) }, previous},
	{"doubly linked", func(dst []uint32, node, n uint32) []uint32 { return append(dst, min(node+1, n-1), max(node, 1)-1) }, previous},
	{"tail to every link", func(dst []uint32, node, n uint32) []uint32 {
		if node == n-1 {
			return span(dst, 0, n)
		}
		return append(dst, node+1)
	}, previous},
	{"array", func(dst []uint32, node, n uint32) []uint32 {
		if node == 0 {
			return span(dst, 1, n)
		}
		return dst
	}, func(_, _ uint32) uint32 { return 0 }},
	{"ends share leaves", func(dst []uint32, node, n uint32) []uint32 {
		if node < n/2-1 {
			dst = append(dst, node+1)
		}
		if node == 0 || node == n/2-1 {
			dst = span(dst, n/2, n)
		}
		return dst
	}, func(node, n uint32) uint32 {
		if node < n/2 {
			return node - 1
		}
		return 0
	}},
}

func (s shape) graph(n uint32) Graph {
	return flat(int(n), []uint32{0}, func(dst []uint32, node uint32) []uint32 { return s.targets(dst, node, n) })
}

// At this size, a quadratic pass would not end within the test's time limit.
func TestHardShapes(t *testing.T) {
	const n = 2_000_000
	for _, s := range shapes {
		checkAgainstBruteForce(t, s.name, s.graph(100))
		g := s.graph(n)
		for node, parent := range parents(t, g, compute(t, g))[1:] {
			if want := s.parent(uint32(node+1), n); parent != want {
				t.Fatalf("%s: node %d has parent %d, want %d", s.name, node+1, parent, want)
			}
		}
	}
}

// Brute force is too slow for a graph that fills several buckets of back edges. But the
// dominators cannot depend on the order of the search, and the buckets' contents do.
func TestLargeGraphInEitherOrder(t *testing.T) {
	for _, g := range []Graph{heapLike(4*bucketTargets, true), crossedTree(4 * bucketTargets)} {
		reversed := flat(g.Nodes, g.Roots, func(dst []uint32, node uint32) []uint32 {
			all := g.AppendTargets(dst, node)
			slices.Reverse(all[len(dst):])
			return all
		})
		if !slices.Equal(parents(t, g, compute(t, g)), parents(t, g, compute(t, reversed))) {
			t.Error("the order of the edges changed the dominators")
		}
	}
}

func TestBackEdgesOfTheLargestGraph(t *testing.T) {
	const last = MaxNodes // the highest vertex
	edges := newBackEdges(last)
	edges.add(edge{last, last - 1})
	edges.add(edge{last - 1, last - 2})
	sources, starts := edges.byTarget((last - 1) / bucketTargets)
	if !slices.Equal(sources, []vertex{last - 1, last}) || starts[(last-1)%bucketTargets] != 1 {
		t.Errorf("got sources %v", sources)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Compute(ctx, shapes[0].graph(10)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// heapLike is a tree laid out depth first, with 0.6 further edges a node: to
// neighbours, to a few hubs, and to anywhere.
func heapLike(n uint32, shuffled bool) Graph {
	r := rand.New(rand.NewPCG(1, 2))
	place := span(nil, 0, n)
	if shuffled {
		r.Shuffle(int(n), func(i, j int) { place[i], place[j] = place[j], place[i] })
	}
	targets, open := make([][]uint32, n), []uint32{0}
	link := func(from, to uint32) { targets[place[from]] = append(targets[place[from]], place[to]) }
	for node := uint32(1); node < n; node++ {
		open = open[:max(1, len(open)-r.IntN(3))]
		link(open[len(open)-1], node)
		open = append(open, node)
		switch r.IntN(10) {
		case 0, 1, 2:
			link(node, node-min(node, r.Uint32N(64)))
		case 3, 4:
			link(node, r.Uint32N(1000))
		case 5:
			link(node, r.Uint32N(n))
		}
	}
	return flat(int(n), place[:1], func(dst []uint32, node uint32) []uint32 { return append(dst, targets[node]...) })
}

// crossedTree is a binary tree laid out level by level. A third of its nodes have a leaf,
// and the others an edge to any earlier node, so the search seldom finds one in the cache.
func crossedTree(n uint32) Graph {
	r, inner := rand.New(rand.NewPCG(1, 2)), n/4*3
	return flat(int(n), []uint32{0}, func(dst []uint32, node uint32) []uint32 {
		if node >= inner {
			return dst
		}
		dst = span(dst, min(2*node+1, inner), min(2*node+3, inner))
		if node%3 == 0 {
			return append(dst, inner+node/3)
		}
		return append(dst, r.Uint32N(node))
	})
}

func BenchmarkCompute(b *testing.B) {
	run := func(name string, build func() Graph) {
		b.Run(name, func(b *testing.B) {
			g := build()
			b.ReportAllocs()
			for b.Loop() {
				compute(b, g)
			}
		})
	}
	run("crossed tree/5M", func() Graph { return crossedTree(5_000_000) })
	run("heap/5M", func() Graph { return heapLike(5_000_000, false) })
	run("shuffled heap/5M", func() Graph { return heapLike(5_000_000, true) })
	for _, s := range shapes {
		for _, millions := range []uint32{1, 10} {
			run(fmt.Sprintf("%s/%dM", s.name, millions), func() Graph { return s.graph(millions * 1_000_000) })
		}
	}
}

// parents reads each node's immediate dominator off the row, and checks the row's form.
func parents(t *testing.T, g Graph, tree Tree) []uint32 {
	t.Helper()
	all := slices.Repeat([]uint32{unreachable}, g.Nodes)
	type stretch struct{ node, end uint32 }
	open := []stretch{{allRoots, uint32(len(tree.Nodes))}}
	for place, node := range tree.Nodes {
		for open[len(open)-1].end == uint32(place) {
			open = open[:len(open)-1]
		}
		above, end := open[len(open)-1], tree.Ends[place]
		if all[node] != unreachable || end <= uint32(place) || end > above.end {
			t.Fatalf("node %d comes twice, or its stretch does not lie within its parent's", node)
		}
		all[node], open = above.node, append(open, stretch{node, end})
	}
	return all
}
