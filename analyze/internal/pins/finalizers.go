package pins

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An object that keeps a pinned handle keeps it as a number, so no reference shows
// whose the pin is. But if the object was never disposed, it waits in the finalizer
// queue after a collection. So orphans are put down to a type that waits there if
// that type's own code made them, or if there is one waiting object for each.
const (
	// Counts agree only from this many, and within one part in countSlack.
	fewestCounted = 8
	countSlack    = 20
)

// A finalizable is a type of the application's that has objects in the finalizer queue.
type finalizable struct {
	name             string
	waiting, objects int
}

// A finalizerQueue is the objects that wait for their finalizers.
type finalizerQueue struct {
	waiting map[string]int // by type
	// types are the application's, the most numerous first.
	types  []*finalizable
	byType map[snapshot.TypeID]*finalizable
}

// mostFinalizables bounds the types that are tried.
const mostFinalizables = 16

func readFinalizerQueue(stages *Stages) finalizerQueue {
	q := finalizerQueue{waiting: make(map[string]int), byType: make(map[snapshot.TypeID]*finalizable)}
	for _, root := range stages.Heap.Roots {
		if root.Kind != snapshot.OwnerFinalizer || stages.Heap.RootTarget(root) == graph.None {
			continue
		}
		id := stages.Heap.Graph.Type(stages.Heap.RootTarget(root))
		q.waiting[stages.Names.Type(id)]++
		if stages.Names.IsFramework(id) {
			continue
		}
		if q.byType[id] == nil {
			q.byType[id] = &finalizable{name: stages.Names.Type(id)}
			q.types = append(q.types, q.byType[id])
		}
		q.byType[id].waiting++
	}
	slices.SortStableFunc(q.types, func(a, b *finalizable) int { return cmp.Compare(b.waiting, a.waiting) })
	q.types = q.types[:min(len(q.types), mostFinalizables)]
	return q
}

// releases reports whether finalizers release the pins of one site.
func (q finalizerQueue) releases(sited List) bool {
	return sited[0].On.Owner.Is(snapshot.OwnerFinalizer) || slices.ContainsFunc(q.types, func(f *finalizable) bool { return f.made(sited) })
}

// findFinalizers sets Finalizer on the pins that only a finalizer will release. It
// returns the most numerous type in the queue that no pin could be put down to, or "".
func findFinalizers(all List, stages *Stages, queue finalizerQueue) (unmatched string) {
	var orphans List
	for _, p := range all {
		switch {
		case p.Kind != snapshot.PinHandle:
		case p.On.Owner.Is(snapshot.OwnerFinalizer):
			p.Finalizer = stages.Names.Type(p.On.Owner.Type)
		case len(queue.types) > 0 && p.On.Orphan():
			orphans = append(orphans, p)
		}
	}
	if len(orphans) == 0 {
		return ""
	}
	for o := range stages.Heap.Graph.Objects() {
		if typ := queue.byType[stages.Heap.Graph.Type(o)]; typ != nil {
			typ.objects++
		}
	}
	matchOrphans(orphans, queue.types)
	for _, typ := range queue.types {
		if typ.waiting >= fewestCounted && !all.Any(func(p *Pin) bool { return p.Finalizer == typ.name }) {
			return typ.name
		}
	}
	return ""
}

func matchOrphans(orphans List, types []*finalizable) {
	_, places := group.By(orphans, func(p *Pin) string { return cmp.Or(likelySite(p), p.On.Type()) })
	var candidates []List
	for _, place := range places {
		candidates = append(candidates, place)
		if likelySite(place[0]) == "" {
			candidates = append(candidates, bySize(place)...)
		}
	}
	for _, typ := range types {
		i := slices.IndexFunc(candidates, typ.made)
		if i < 0 {
			i = slices.IndexFunc(candidates, typ.hasOneForEach)
		}
		if i >= 0 {
			for _, p := range candidates[i] {
				p.Finalizer = typ.name
			}
		}
	}
}

func likelySite(p *Pin) string {
	if p.Like != nil {
		return p.Like.Name
	}
	return p.Site()
}

// bySize splits orphans that have no site, which may have several causes: into each
// size, and into all but the commonest size.
func bySize(orphans List) []List {
	_, sizes := group.By(orphans, func(p *Pin) uint64 { return p.On.Size() })
	if len(sizes) == 1 {
		return nil
	}
	commonest := slices.MaxFunc(sizes, func(a, b List) int { return cmp.Compare(len(a), len(b)) })[0].On.Size()
	return append(sizes, orphans.Where(func(p *Pin) bool { return p.On.Size() != commonest }))
}

// made reports whether the type's own code made some pins, and most of them wait.
func (f *finalizable) made(orphans List) bool {
	if orphans[0].Finalizer != "" || likelySite(orphans[0]) == "" || 2*f.waiting < len(orphans) {
		return false
	}
	// A trace gives a nested type without its outer one.
	maker := "." + spelling.DeclaringType(likelySite(orphans[0]))
	return strings.HasSuffix(maker, "."+spelling.Type(f.name))
}

// hasOneForEach allows for the objects that are still in use, and hold a pin too.
func (f *finalizable) hasOneForEach(orphans List) bool {
	n := len(orphans)
	return orphans[0].Finalizer == "" && f.waiting >= fewestCounted && 2*f.waiting >= f.objects &&
		n >= f.waiting-f.waiting/countSlack && n <= f.objects+f.objects/countSlack
}
