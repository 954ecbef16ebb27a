package htmlpage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// groupListings is how many paths, and how many stacks, an open row shows.
const groupListings = 4

// groups is a heap's pins by source and type, and the table that shows them.
type groups struct {
	dossiers []analyze.Dossier
	table    *table // has a row for each of the first dossiers
	leftOut  int
	command  string
	hasMap   bool
}

func (v *view) newGroups(heap *analyze.Heap, where analyze.Selector, file string) *groups {
	g := &groups{command: commandOn(heap.Subject(), "pins", file, append(whereFlag(where), "--top", "0")...)}
	g.dossiers, g.leftOut = heap.BriefDossiers(where, v.mostRows(), groupListings)
	g.table = newTable("groups", render.TextColumn("Source"), render.TextColumn("Type"),
		render.FigureColumn("Objects"), render.FigureColumn("Size"), render.FigureColumn("Oldest"), render.FigureColumn("Trapped"))
	if len(g.dossiers) == 0 {
		return g
	}
	var mostTrapped, nursery uint64
	for _, d := range g.dossiers {
		mostTrapped, nursery = max(mostTrapped, d.Trapped()), nursery+d.NurseryBytes
	}
	g.hasMap = g.dossiers[0].TrappedBytes != nil
	// Room in a nursery counts toward a group's cost too, so no one column then ranks the rows.
	const trappedColumn = 5
	g.table.rankBy(trappedColumn, g.hasMap && nursery == 0)
	if nursery > 0 {
		g.table.Columns = append(g.table.Columns, column{Column: render.FigureColumn("Nursery")})
	}
	g.leftOut += v.fill(g.table, len(g.dossiers), groupsShare, func(i int) tableRow {
		row := v.groupRow(i, g.dossiers[i], mostTrapped)
		if nursery > 0 {
			row.Cells[trappedColumn].Bar = ""
			row.Cells = append(row.Cells, numberCell(g.dossiers[i].NurseryBytes, phrase.Size))
		}
		return row
	})
	g.table.dropUnknownColumns()
	return g
}

func whereFlag(where analyze.Selector) []string {
	if text := phrase.Narrowing(where); text != "" {
		return []string{"--where", text}
	}
	return nil
}

// shown returns the dossiers that have a row.
func (g *groups) shown() []analyze.Dossier { return g.dossiers[:len(g.table.Rows)] }

func (v *view) addGroups(g *groups, title string) {
	if len(g.dossiers) == 0 {
		return
	}
	v.Details = append(v.Details, section{
		ID: v.id("pins"), Title: title, Nav: "Pins", Table: g.table, LeftOut: leftOutNote(g.leftOut, "group"), Command: g.command,
		Intro: "Open a row to see what keeps its objects alive, and where they were pinned.",
	})
}

// linksToRows returns a link to some rows of the pins, and then one to their pins on the map.
func (v *view) linksToRows(rows []int, g *groups) []link {
	if len(rows) == 0 {
		return nil
	}
	links := []link{{phrase.Verb(uint64(len(rows)), "Show its row", "Show its "+phrase.Plural(len(rows), "row")), v.href("pins", "rows", joinNumbers(rows))}}
	if g.hasMap {
		links = append(links, v.linkToMap(rows...))
	}
	return links
}

func (v *view) linkToMap(rows ...int) link {
	return link{"Show on the map", v.href("map", "rows", joinNumbers(rows))}
}

func (v *view) groupRow(i int, d analyze.Dossier, mostTrapped uint64) tableRow {
	d.Stacks = mergedStacks(d.Stacks)
	source, typ, oldest, trapped := textCell(phrase.Source(d.Source)), textCell(spelling.Type(d.Type)), unknownCell(), unknownCell()
	source.Remark, typ.Remark = placesOf(d), strings.Join(d.Kinds, ", ")+" pin"
	if d.Oldest != nil {
		oldest = ageCell(*d.Oldest, d.AgeAtLeast)
	}
	detail := &rowDetail{
		Paths:  lists.Map(d.Paths, v.pathListing),
		Stacks: lists.Map(d.Stacks[:min(len(d.Stacks), groupListings)], stackListing),
	}
	if d.TrappedBytes != nil {
		trapped, detail.Links = trappedCell(d.Trapped(), mostTrapped), []link{v.linkToMap(i)}
	}
	var more []string
	if n := d.PathCount - len(detail.Paths); n > 0 {
		more = append(more, phrase.Plural(n, "more path"))
	}
	if n := len(d.Stacks) - len(detail.Stacks); n > 0 {
		more = append(more, phrase.Plural(n, "more stack"))
	}
	if len(more) > 0 {
		detail.LeftOut = "Left out: " + strings.Join(more, " and ") + ". Choose a pin on the map to see its own."
	}
	return tableRow{Detail: detail, Cells: []cell{
		source, typ, numberCell(d.Objects, phrase.Count), numberCell(d.Bytes, phrase.Size), oldest, trapped,
	}}
}

// mergedStacks joins the stacks that differ only in the framework's frames, which the
// page leaves out. It adds up only their pins and their trapped bytes.
func mergedStacks(all []analyze.PinStack) (merged []analyze.PinStack) {
	index := make(map[string]int)
	for _, stack := range all {
		key := strings.Join(linesOfStack(stack.Calls), "\n")
		if i, seen := index[key]; seen {
			merged[i].Pins += stack.Pins
			merged[i].TrappedBytes = new(merged[i].Trapped() + stack.Trapped())
		} else {
			index[key] = len(merged)
			merged = append(merged, stack)
		}
	}
	slices.SortStableFunc(merged, func(a, b analyze.PinStack) int { return cmp.Compare(b.Trapped(), a.Trapped()) })
	return merged
}

// placesOf names the lines of the application's code that are nearest to a group's pins.
func placesOf(d analyze.Dossier) string {
	var places []string
	for _, stack := range d.Stacks[:min(len(d.Stacks), groupListings)] {
		i := slices.IndexFunc(stack.Calls, func(f analyze.Frame) bool { return f.File != nil })
		if i >= 0 && !slices.Contains(places, phrase.Place(stack.Calls[i])) {
			places = append(places, phrase.Place(stack.Calls[i]))
		}
	}
	return strings.Join(places, ", ")
}
