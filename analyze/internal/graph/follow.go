package graph

import (
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Reference is an edge with the objects at its ends.
type Reference struct {
	From, To Object
	Edge     Edge
}

// A Follower lists what many objects keep alive. It is the inner loop of each
// breadth-first search, and serves one goroutine.
//
// Such a search mostly waits for memory. So a Follower takes each step for many objects
// before the next step, which lets their cache misses overlap, and it has all cores
// load ahead. BenchmarkFollow compares it with a plain loop.
type Follower struct {
	graph *Graph
	alone loader
	ahead bulk.Pipeline[loader]
}

const (
	// A loader takes this many objects, and holds about this many references at a time.
	loaderObjects    = 1 << 13
	loaderReferences = 1 << 15
	// stepObjects is how many objects take a step together.
	stepObjects = 256
)

// NewFollower returns a Follower, which is worth using again.
func (g *Graph) NewFollower() *Follower { return &Follower{graph: g} }

// Follow gives visit the references of some objects, in order and in batches. It leaves
// out those that are weak or dangle, and those that lead into a set.
//
// Visit may add to the set. That counts only from the next batch on.
func (f *Follower) Follow(objects []Object, skip Set, visit func([]Reference)) {
	if len(objects) <= loaderObjects {
		f.alone.begin(f.graph, objects)
		f.alone.deliver(skip, visit)
		return
	}
	begin := func(l *loader, first, end int) { l.begin(f.graph, objects[first:end]) }
	f.ahead.LoadAhead(loaderObjects, len(objects), begin, func(l *loader) { l.deliver(skip, visit) })
}

// A loader loads the references of some objects. It stops when it holds enough, even in
// the middle of a large array, and goes on from there when those have been delivered.
type loader struct {
	graph     *Graph
	objects   []Object // whose references are not all loaded
	edgesDone Edge     // of the first of those
	loaded    []Reference
	rows      [stepObjects]objectRow
}

// begin loads the first references of some objects.
func (l *loader) begin(g *Graph, objects []Object) {
	l.graph, l.objects = g, objects
	l.load()
}

func (l *loader) load() {
	l.loaded = l.loaded[:0]
	for len(l.objects) > 0 && len(l.loaded) < loaderReferences {
		first := len(l.loaded)
		l.listEdges()
		l.findTargets(l.loaded[first:])
	}
}

func (l *loader) listEdges() {
	g, loaded := l.graph, l.loaded
	objects := l.objects[:min(len(l.objects), stepObjects)]
	rows := l.rows[:len(objects)]
	for i, o := range objects {
		rows[i] = g.objects[o]
	}
	done := l.edgesDone
	for i, row := range rows {
		for end := row.firstEdge + Edge(g.shapes[row.shape].edges); row.firstEdge+done < end; done++ {
			if len(loaded) == loaderReferences {
				l.objects, l.edgesDone, l.loaded = l.objects[i:], done, loaded
				return
			}
			loaded = append(loaded, Reference{From: objects[i], Edge: row.firstEdge + done})
		}
		done = 0
	}
	l.objects, l.edgesDone, l.loaded = l.objects[len(rows):], 0, loaded
}

func (l *loader) findTargets(references []Reference) {
	targets := l.graph.edges.targets
	for i := range references {
		references[i].To = targets.at(uint32(references[i].Edge))
	}
}

func (l *loader) deliver(skip Set, visit func([]Reference)) {
	for {
		visit(l.graph.keeping(l.loaded, skip))
		if len(l.objects) == 0 {
			return
		}
		l.load()
	}
}

// keeping returns those of some references that keep alive an object outside a set.
func (g *Graph) keeping(references []Reference, skip Set) []Reference {
	hasKinds, kept := g.edges.kinds.rows > 0, 0
	for _, r := range references {
		if r.To == None || hasKinds && g.Kind(r.Edge) == snapshot.Weak {
			continue
		}
		// A branch would be mispredicted half the time.
		references[kept] = r
		kept += 1 - skip.bit(r.To)
	}
	return references[:kept]
}
