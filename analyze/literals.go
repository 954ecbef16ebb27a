package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// literalSearchLimit bounds the work for one pinned object, whatever shape the
// literals have. A symbol that every method uses stays within it.
const literalSearchLimit = 1 << 12

// findLiterals names, for each pinned object, the live methods that reach it
// through literal edges alone.
func (h *Heap) findLiterals() {
	t := h.pinTable()
	if t.hasLiterals || len(h.named) == 0 || len(t.pins) == 0 {
		return
	}
	t.hasLiterals = true
	links := h.literalLinks()
	for same := range byObject(t.pins) {
		same[0].on.literalOf = h.methodsAbove(same[0].on.object, links)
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

func (h *Heap) methodsAbove(literal object, links []link) (methods []string) {
	var seen map[object]bool
	for queue, containers := []object{literal}, 0; len(queue) > 0; queue = queue[1:] {
		i, _ := slices.BinarySearchFunc(links, queue[0], func(l link, o object) int { return cmp.Compare(l.to, o) })
		for ; i < len(links) && links[i].to == queue[0]; i++ {
			from := links[i].from
			if name := h.named[from]; name.kind == OwnerMethod {
				methods = append(methods, name.text)
			} else if !seen[from] && containers < literalSearchLimit {
				if seen == nil {
					seen = make(map[object]bool)
				}
				seen[from], queue = true, append(queue, from)
				containers++
			}
		}
	}
	slices.Sort(methods)
	return slices.Compact(methods)
}
