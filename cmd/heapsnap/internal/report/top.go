package report

import (
	"cmp"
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
	defaultOwners     = 5
	// deepestIndent keeps a deep tree on the screen.
	deepestIndent = 10
)

// topLeftOut says what was cut from the lists of a Top.
type topLeftOut struct {
	types, owners, holders, kept, dominators, pinned int
	alike                                            bool // repeats among the dominators
}

// cutTop cuts each list to the rows to show. The list that was asked for gets more.
func cutTop(out render.Output, all analyze.Top, by analyze.Key) (result analyze.Top, more topLeftOut) {
	result = all
	result.Types, more.types = render.Top(out, all.Types, defaultTypes)
	owners := defaultOwners
	if by == analyze.KeyOwner {
		owners = defaultRows
	}
	result.Owners, more.owners = render.Top(out, all.Owners, owners)
	if all.OwnersLeftOut != nil {
		more.owners += int(*all.OwnersLeftOut)
		result.OwnersLeftOut = new(uint64(more.owners))
	}
	result.Holders, more.holders = render.Top(out, all.Holders, defaultRows)
	if all.Drop != nil {
		result.Drop = new(*all.Drop)
		result.Drop.KeptBy, more.kept = render.Top(out, all.Drop.KeptBy, defaultOwners)
	}
	if out.Format != render.JSON {
		result.Dominators = withoutWrappers(all.Dominators)
		if !out.TopSet {
			result.Dominators, more.alike = withoutRepeats(result.Dominators)
		}
	}
	result.Dominators, more.dominators = render.Top(out, result.Dominators, defaultDominators)
	if all.DominatorsLeftOut != nil {
		result.DominatorsLeftOut = new(*all.DominatorsLeftOut + uint64(len(all.Dominators)-len(result.Dominators)))
	}
	result.Pinned, more.pinned = render.Top(out, all.Pinned, defaultRetainers)
	return result, more
}

// Top shows a heap's types, owners and dominators, and what its pinned objects retain.
// With a key it shows only that table.
func Top(out render.Output, all analyze.Top, by analyze.Key) error {
	result, more := cutTop(out, all, by)
	q := question{subject: result.Subject, topic: "objects", partialOK: true}
	if result.Types == nil || by != "" && by != analyze.KeyType {
		q.topic, q.partialOK = "live objects and their owners", false
	}
	return showAnswer(out, result, q, func(p *page) {
		prefix := ""
		if result.Drop != nil {
			p.dropped(*result.Drop, *result.Live, more.kept)
			prefix = "Freed, by "
		} else {
			p.Lead(render.Neutral, describeTop(all))
		}
		if len(result.Types) == 0 {
			return
		}
		if by == "" || by == analyze.KeyType {
			p.Heading(topHeading(prefix, "type"))
			p.Table(typeTable(result))
			p.leftOut(more.types, "type")
		}
		if result.Live == nil {
			p.Paragraph("The snapshot is incomplete, so what each object retains is unknown.")
			return
		}
		if len(result.Owners) > 0 && (by == analyze.KeyOwner || result.Drop == nil) {
			p.Heading(topHeading(prefix, "owner"))
			p.Table(ownerTable(result.Owners, cmp.Or(result.Selected, result.Live).Bytes))
			p.leftOut(more.owners, "row")
		}
		if len(result.Holders) > 0 {
			p.Heading(topHeading(prefix, "holder"))
			p.Table(holdingTable(result.Holders, cmp.Or(result.Selected, result.Live).Bytes))
			p.leftOut(more.holders, "holder")
		}
		if by == "" {
			p.retainers(result, more)
		}
	})
}

func topHeading(prefix, key string) string {
	if prefix == "" {
		return phrase.Capitalized(key) + "s"
	}
	return prefix + key
}

func (p *page) retainers(result analyze.Top, more topLeftOut) {
	if len(result.Dominators) > 0 {
		p.Heading("Dominators, each above those that it retains")
		p.Table(dominatorTable(result.Dominators, result.Live.Bytes))
		if more.alike {
			p.Note("These are the largest, less the repeats of a row; --top N shows more.")
		} else if more.dominators > 0 {
			p.Note(fmt.Sprintf("These are the %s largest; --top N shows more.", phrase.Count(len(result.Dominators))))
		}
	}
	if len(result.Pinned) > 0 {
		p.pinnedRetainers(result, len(result.Pinned)+more.pinned)
		p.leftOut(more.pinned, "object")
	}
}

func describeTop(t analyze.Top) string {
	if t.Selected != nil {
		return describeSelected(t)
	}
	text := phrase.Capitalized(fmt.Sprintf("%s%s of %s, %s",
		phrase.AtLeast(t.Subject), phrase.Plural(t.Heap.Objects, "object"), phrase.Plural(len(t.Types), "type"), phrase.Size(t.Heap.Bytes)))
	if hasGarbage(t) {
		text += fmt.Sprintf(", of which %s is garbage", phrase.Size(t.Heap.Bytes-t.Live.Bytes))
	}
	return text + "."
}

func describeSelected(t analyze.Top) string {
	if t.Selected.Objects == 0 {
		return "No live object matches."
	}
	text := fmt.Sprintf("%s %s: %s of the %s that is live.", phrase.Plural(t.Selected.Objects, "live object"),
		phrase.Verb(t.Selected.Objects, "matches", "match"), phrase.Size(t.Selected.Bytes), phrase.Size(t.Live.Bytes))
	if t.SelectedRetain != nil {
		text += fmt.Sprintf(" %s %s.", phrase.Verb(t.Selected.Objects, "It retains", "Together they retain"), phrase.Size(t.SelectedRetain.Bytes))
	}
	return text
}

func hasGarbage(t analyze.Top) bool {
	return t.Selected == nil && t.Live != nil && t.Live.Bytes < t.Heap.Bytes
}

func typeTable(result analyze.Top) render.Table {
	t := render.NewTable(render.FigureColumn("Bytes"), render.FigureColumn("Share"), render.FigureColumn("Objects"))
	if hasGarbage(result) {
		t.Columns = append(t.Columns, render.FigureColumn("Garbage"))
	}
	t.Columns = append(t.Columns, render.FigureColumn("Retained"), render.TextColumn("Type"))
	for _, total := range result.Types {
		row := []string{phrase.Size(total.Bytes), phrase.Percent(total.Bytes, cmp.Or(result.Selected, result.Heap).Bytes), phrase.Count(total.Objects)}
		if hasGarbage(result) {
			row = append(row, phrase.Known(total.GarbageBytes, phrase.Size))
		}
		t.Add(append(row, phrase.Known(total.RetainedBytes, phrase.Size), spelling.Type(total.Type))...)
	}
	if result.Drop != nil {
		return render.WithoutUnknownColumns(t)
	}
	return t
}

// withoutWrappers leaves out each object that retains little but the next one, as
// a dictionary does its array. The path to that one names the wrappers anyway.
// It also leaves out the tables of owners, which would seem to hold what those share.
func withoutWrappers(dominators []analyze.Retainer) []analyze.Retainer {
	retained, wrappers := make(map[snapshot.Address]uint64), make(map[snapshot.Address]bool)
	for _, d := range dominators {
		retained[d.Address], wrappers[d.Address] = d.RetainedBytes, d.Table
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
		render.TextColumn("Object"), render.TextColumn("Address"), render.TextColumn("Held by"))
	for len(stack) > 0 {
		r := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		t.Add(phrase.Size(r.RetainedBytes), phrase.Percent(r.RetainedBytes, live), phrase.Count(r.RetainedObjects),
			strings.Repeat(". ", min(r.depth, deepestIndent))+spelling.Type(r.Type), r.Address.String(), describeRoute(r.Retainer))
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
		render.TextColumn("Object"), render.TextColumn("Address"), render.TextColumn("Held by"))
	for _, r := range result.Pinned {
		t.Add(phrase.Size(r.RetainedBytes), phrase.Size(r.Size), phrase.Count(r.RetainedObjects), spelling.Type(r.Type), r.Address.String(), describeRoute(r))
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
