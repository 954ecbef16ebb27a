package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The searches of all pinned objects share one allowance of edges, since methods
// that share a literal full of pinned ones would make the answer quadratic. Each
// adds a little, and every edge of the heap can be followed once.
const (
	sharedLiteralEdges = 1 << 18
	ownLiteralEdges    = 16
	// moreMethods ends a list that ran out of edges.
	moreMethods = "(more methods than were searched for)"
)

// findLiterals names, for each pinned object, the live methods that reach it
// through literal edges alone.
func (h *Heap) findLiterals() {
	t := h.pinTable()
	if t.hasLiterals || len(h.named) == 0 || len(t.pins) == 0 {
		return
	}
	t.hasLiterals = true
	links := h.literalLinks()
	allowance := sharedLiteralEdges + len(links)
	for same := range byObject(t.pins) {
		allowance += ownLiteralEdges
		same[0].on.literalOf = h.methodsAbove(same[0].on.object, links, &allowance)
	}
}

// literalLinks returns the literal edges of live objects, sorted by target.
func (h *Heap) literalLinks() []link {
	var links []link
	for o := range object(h.len()) {
		for e, end := h.edgesOf(o); e < end; e++ {
			if h.kind(e) == snapshot.LiteralEdge && h.survives(o) {
				links = append(links, link{o, h.target(e)})
			}
		}
	}
	slices.SortFunc(links, func(a, b link) int { return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from)) })
	return links
}

func (h *Heap) methodsAbove(literal object, links []link, allowance *int) (methods []string) {
	var seen map[object]bool
	var more []string
	for queue := []object{literal}; len(queue) > 0 && more == nil; queue = queue[1:] {
		i, _ := slices.BinarySearchFunc(links, queue[0], func(l link, o object) int { return cmp.Compare(l.to, o) })
		for ; i < len(links) && links[i].to == queue[0]; i++ {
			if *allowance == 0 {
				more = []string{moreMethods}
				break
			}
			*allowance--
			from := links[i].from
			if name := h.named[from]; name.kind == OwnerMethod {
				methods = append(methods, name.text)
			} else if !seen[from] {
				if seen == nil {
					seen = make(map[object]bool)
				}
				seen[from], queue = true, append(queue, from)
			}
		}
	}
	slices.Sort(methods)
	return append(slices.Compact(methods), more...)
}
