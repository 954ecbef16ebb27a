package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/spelling"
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
func Top(out render.Output, all analyze.Top) error {
	result := all
	var moreTypes, moreDominators, morePinned int
	var moreAlike bool
	result.Types, moreTypes = render.Top(out, all.Types, defaultTypes)
	if out.Format != render.JSON {
		result.Dominators = withoutWrappers(all.Dominators)
		if !out.TopSet {
			result.Dominators, moreAlike = withoutRepeats(result.Dominators)
		}
	}
	result.Dominators, moreDominators = render.Top(out, result.Dominators, defaultDominators)
	if all.DominatorsLeftOut != nil {
		result.DominatorsLeftOut = new(*all.DominatorsLeftOut + uint64(len(all.Dominators)-len(result.Dominators)))
	}
	result.Pinned, morePinned = render.Top(out, all.Pinned, defaultRetainers)
	return showAnswer(out, result, question{subject: result.Subject, topic: "objects", partialOK: true}, func(p *page) {
		p.Lead(render.Neutral, describeTop(all))
		if len(result.Types) == 0 {
			return
		}
		p.Heading("Types")
		p.Table(typeTable(result))
		p.leftOut(moreTypes, "type")
		if result.Live == nil {
			p.Paragraph("The snapshot is incomplete, so what each object retains is unknown.")
			return
		}
		if len(result.Dominators) > 0 {
			p.Heading("Dominators, each above those that it retains")
			p.Table(dominatorTable(result.Dominators, result.Live.Bytes))
			if moreAlike {
				p.Note("These are the largest, less the repeats of a row; --top N shows more.")
			} else if moreDominators > 0 {
				p.Note(fmt.Sprintf("These are the %s largest; --top N shows more.", phrase.Count(len(result.Dominators))))
			}
		}
		if len(result.Pinned) > 0 {
			p.pinnedRetainers(result, len(all.Pinned))
			p.leftOut(morePinned, "object")
		}
	})
}

func describeTop(t analyze.Top) string {
	text := phrase.Capitalized(fmt.Sprintf("%s%s of %s, %s",
		phrase.AtLeast(t.Subject), phrase.Plural(t.Heap.Objects, "object"), phrase.Plural(len(t.Types), "type"), phrase.Size(t.Heap.Bytes)))
	if hasGarbage(t) {
		text += fmt.Sprintf(", of which %s is garbage", phrase.Size(t.Heap.Bytes-t.Live.Bytes))
	}
	return text + "."
}

func hasGarbage(t analyze.Top) bool { return t.Live != nil && t.Live.Bytes < t.Heap.Bytes }

func typeTable(result analyze.Top) render.Table {
	t := render.NewTable(render.FigureColumn("Bytes"), render.FigureColumn("Share"), render.FigureColumn("Objects"))
	if hasGarbage(result) {
		t.Columns = append(t.Columns, render.FigureColumn("Garbage"))
	}
	t.Columns = append(t.Columns, render.FigureColumn("Retained"), render.TextColumn("Type"))
	for _, total := range result.Types {
		row := []string{phrase.Size(total.Bytes), phrase.Percent(total.Bytes, result.Heap.Bytes), phrase.Count(total.Objects)}
		if hasGarbage(result) {
			row = append(row, phrase.Known(total.GarbageBytes, phrase.Size))
		}
		t.Add(append(row, phrase.Known(total.RetainedBytes, phrase.Size), spelling.Type(total.Type))...)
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
	type kindOfRow struct {
		within   snapshot.Address
		owner    analyze.Owner
		typ      string
		retained uint64
	}
	seen, dropped := make(map[kindOfRow]int), make(map[snapshot.Address]bool)
	for _, d := range dominators {
		kind := kindOfRow{owner: d.Owner, typ: d.Type, retained: d.RetainedBytes}
		if d.Within != nil {
			kind.within = *d.Within
		}
		seen[kind]++
		if seen[kind] > most || dropped[kind.within] {
			dropped[d.Address] = true
			continue
		}
		kept = append(kept, d)
	}
	return kept, len(dropped) > 0
}

// dominatorTable draws the tree. Dots indent it, since Markdown drops spaces.
func dominatorTable(dominators []analyze.Retainer, live uint64) render.Table {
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
	t := render.NewTable(render.FigureColumn("Retained"), render.FigureColumn("Share"), render.FigureColumn("Objects"),
		render.TextColumn("Object"), render.TextColumn("Held by"))
	for len(stack) > 0 {
		r := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		t.Add(phrase.Size(r.RetainedBytes), phrase.Percent(r.RetainedBytes, live), phrase.Count(r.RetainedObjects),
			strings.Repeat(". ", min(r.depth, deepestIndent))+spelling.Type(r.Type), describeRoute(r.Retainer))
		for _, d := range within[r.Address] {
			stack = append(stack, row{d, r.depth + 1})
		}
		delete(within, r.Address) // in a corrupt heap, two objects may have one address
	}
	return t
}

func (p *page) pinnedRetainers(result analyze.Top, pinned int) {
	p.Heading(fmt.Sprintf("%s %s %s in %s", phrase.Plural(pinned, "pinned object"), phrase.Verb(uint64(pinned), "retains", "retain"),
		phrase.Size(result.PinnedRetain.Bytes), phrase.Plural(result.PinnedRetain.Objects, "object")))
	t := render.NewTable(render.FigureColumn("Retained"), render.FigureColumn("Size"), render.FigureColumn("Objects"),
		render.TextColumn("Object"), render.TextColumn("Held by"))
	for _, r := range result.Pinned {
		t.Add(phrase.Size(r.RetainedBytes), phrase.Size(r.Size), phrase.Count(r.RetainedObjects), spelling.Type(r.Type), describeRoute(r))
	}
	p.Table(t)
}

// describeRoute names an object by its owner and the references from there:
// "static Cache.Items > entries[3].value".
func describeRoute(r analyze.Retainer) string {
	owner := phrase.Owner(&r.Owner)
	switch {
	case r.Distance == 0 && r.Owner.Kind == analyze.OwnerMethod:
		return "method " + r.Owner.Name
	case r.Distance == 0:
		return owner
	case r.Route == "":
		return owner + ", " + phrase.Plural(r.Distance, "reference") + " away"
	}
	route := r.Route
	if r.Distance > len(r.Via) {
		route = "..." + route
	}
	return owner + " > " + route
}
