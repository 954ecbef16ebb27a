package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	defaultTypes      = 15
	defaultDominators = 15
	defaultRetainers  = 5
	// deepestIndent keeps a deep tree on the screen.
	deepestIndent = 10
)

// Top shows a heap's types and dominators, and what its pinned objects retain.
func Top(out Output, all analyze.Top) error {
	result := all
	var moreTypes, moreDominators, morePinned int
	var moreAlike bool
	result.Types, moreTypes = top(out, all.Types, defaultTypes)
	if out.Format != JSON {
		result.Dominators = withoutWrappers(all.Dominators)
		if !out.TopSet {
			result.Dominators, moreAlike = withoutRepeats(result.Dominators)
		}
	}
	result.Dominators, moreDominators = top(out, result.Dominators, defaultDominators)
	result.Pinned, morePinned = top(out, all.Pinned, defaultRetainers)
	return show(out, result, func(p *page) {
		if p.unanswerable(result.Subject, "objects", true) {
			return
		}
		p.lead(neutral, describeTop(all))
		if len(result.Types) == 0 {
			return
		}
		p.heading("Types")
		p.table(typeTable(result))
		p.leftOut(moreTypes, "type")
		if result.Live == nil {
			p.paragraph("The snapshot is incomplete, so what each object retains is unknown.")
			return
		}
		if len(result.Dominators) > 0 {
			p.heading("Dominators, each above those that it retains")
			p.table(dominatorTable(result.Dominators, result.Live.Bytes))
			if moreAlike {
				p.note("These are the largest, less the repeats of a row; --top N shows more.")
			} else if moreDominators > 0 {
				p.note(fmt.Sprintf("These are the %s largest; --top N shows more.", count(len(result.Dominators))))
			}
		}
		if len(result.Pinned) > 0 {
			p.pinnedRetainers(result, len(all.Pinned))
			p.leftOut(morePinned, "object")
		}
	})
}

func describeTop(t analyze.Top) string {
	text := capitalized(fmt.Sprintf("%s%s of %s, %s", atLeast(t.Subject), plural(t.Heap.Objects, "object"), plural(len(t.Types), "type"), size(t.Heap.Bytes)))
	if hasGarbage(t) {
		text += fmt.Sprintf(", of which %s is garbage", size(t.Heap.Bytes-t.Live.Bytes))
	}
	return text + "."
}

func hasGarbage(t analyze.Top) bool { return t.Live != nil && t.Live.Bytes < t.Heap.Bytes }

func typeTable(result analyze.Top) table {
	t := newTable(figureColumn("Bytes"), figureColumn("Share"), figureColumn("Objects"))
	if hasGarbage(result) {
		t.columns = append(t.columns, figureColumn("Garbage"))
	}
	t.columns = append(t.columns, figureColumn("Retained"), textColumn("Type"))
	for _, total := range result.Types {
		row := []string{size(total.Bytes), percent(total.Bytes, result.Heap.Bytes), count(total.Objects)}
		if hasGarbage(result) {
			row = append(row, known(total.GarbageBytes, size))
		}
		t.add(append(row, known(total.RetainedBytes, size), total.Type)...)
	}
	return t
}

// withoutWrappers leaves out each object that retains little but the next one, as
// a dictionary does its array. The path to that one names the wrappers anyway.
func withoutWrappers(dominators []analyze.Retainer) []analyze.Retainer {
	retained, wrappers := make(map[snapshot.Address]uint64), make(map[snapshot.Address]bool)
	for _, d := range dominators {
		retained[d.Address] = d.RetainedBytes
		if d.Within != nil && d.RetainedBytes >= retained[*d.Within]-retained[*d.Within]/20 {
			wrappers[*d.Within] = true
		}
	}
	var kept []analyze.Retainer
	outside := make(map[snapshot.Address]*snapshot.Address) // of each wrapper
	for _, d := range dominators {
		if d.Within != nil && wrappers[*d.Within] {
			d.Within = outside[*d.Within]
		}
		if wrappers[d.Address] {
			outside[d.Address] = d.Within
		} else {
			kept = append(kept, d)
		}
	}
	return kept
}

// withoutRepeats keeps the first two of the objects that are alike and are held
// alike, and drops the rest with all that they retain. The elements of one
// large array would otherwise fill the table.
func withoutRepeats(dominators []analyze.Retainer) (kept []analyze.Retainer, cut bool) {
	const most = 2
	type likeness struct {
		within   snapshot.Address
		owner    analyze.Owner
		typ      string
		retained uint64
	}
	seen, dropped := make(map[likeness]int), make(map[snapshot.Address]bool)
	for _, d := range dominators {
		like := likeness{owner: d.Owner, typ: d.Type, retained: d.RetainedBytes}
		if d.Within != nil {
			like.within = *d.Within
		}
		if seen[like]++; seen[like] > most || dropped[like.within] {
			dropped[d.Address] = true
			continue
		}
		kept = append(kept, d)
	}
	return kept, len(dropped) > 0
}

// dominatorTable draws the tree. Dots indent it, since Markdown drops spaces.
func dominatorTable(dominators []analyze.Retainer, live uint64) table {
	type row struct {
		analyze.Retainer
		depth int
	}
	var stack []row
	within := make(map[snapshot.Address][]analyze.Retainer)
	for _, d := range slices.Backward(dominators) {
		if d.Within == nil {
			stack = append(stack, row{d, 0})
		} else {
			within[*d.Within] = append(within[*d.Within], d)
		}
	}
	t := newTable(figureColumn("Retained"), figureColumn("Share"), figureColumn("Objects"), textColumn("Object"), textColumn("Held by"))
	for len(stack) > 0 {
		r := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		t.add(size(r.RetainedBytes), percent(r.RetainedBytes, live), count(r.RetainedObjects),
			strings.Repeat(". ", min(r.depth, deepestIndent))+r.Type, describeWay(r.Retainer))
		for _, d := range within[r.Address] {
			stack = append(stack, row{d, r.depth + 1})
		}
		delete(within, r.Address) // in a corrupt heap, two objects may have one address
	}
	return t
}

func (p *page) pinnedRetainers(result analyze.Top, pinned int) {
	p.heading(fmt.Sprintf("%s %s %s in %s", plural(pinned, "pinned object"), verb(uint64(pinned), "retains", "retain"),
		size(result.PinnedRetain.Bytes), plural(result.PinnedRetain.Objects, "object")))
	t := newTable(figureColumn("Retained"), figureColumn("Size"), figureColumn("Objects"), textColumn("Object"), textColumn("Held by"))
	for _, r := range result.Pinned {
		t.add(size(r.RetainedBytes), size(r.Size), count(r.RetainedObjects), r.Type, describeWay(r))
	}
	p.table(t)
}

// describeWay names an object by its owner and the way from there:
// "static Cache.Items > entries[3].value".
func describeWay(r analyze.Retainer) string {
	owner := describeOwner(&r.Owner)
	switch {
	case r.Distance == 0 && r.Owner.Kind == analyze.OwnerMethod:
		return "method " + r.Owner.Name
	case r.Distance == 0:
		return owner
	case slices.Contains(r.Via, ""):
		return owner + ", " + plural(r.Distance, "reference") + " away"
	}
	way := ""
	for _, via := range r.Via {
		if way != "" && via[0] != '[' && via[0] != '+' {
			way += "."
		}
		way += via
	}
	if r.Distance > len(r.Via) {
		way = "..." + way
	}
	return owner + " > " + way
}
