package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// PinGroups shows pins summed up by some keys.
func PinGroups(out render.Output, result analyze.PinGroups) error {
	var leftOut int
	result.Groups, leftOut = render.Top(out, result.Groups, defaultRows)
	return showAnswer(out, result, question{subject: result.Subject, topic: "pins", partialOK: true}, func(p *page) {
		p.pinTotals(result.Subject, result.Totals)
		if result.Totals.Objects == 0 {
			p.notes(result.Notes)
			return
		}
		t := render.NewTable(render.FigureColumn("Trapped"), render.FigureColumn("Objects"),
			render.FigureColumn("Pins"), render.FigureColumn("Bytes"))
		for _, key := range result.By {
			t.Columns = append(t.Columns, render.Column{Title: phrase.Capitalized(string(key)), Numeric: key == analyze.KeySize})
		}
		for _, g := range result.Groups {
			figures := []string{
				phrase.Known(g.TrappedBytes, phrase.Size),
				phrase.Count(g.Objects),
				phrase.Count(g.Pins),
				phrase.Size(g.Bytes),
			}
			t.Add(append(figures, lists.Map(g.Keys, describeKey)...)...)
		}
		p.Table(withNursery(t, lists.Map(result.Groups, func(g analyze.PinGroup) analyze.Tally { return g.Tally })))
		p.leftOut(leftOut, "group")
		p.notes(result.Notes)
	})
}

func describeKey(v analyze.KeyValue) string {
	start := time.Duration(v.Number)
	switch {
	case v.PinnedHeap:
		return "(pinned heap)"
	case v.None:
		return "(none)"
	case !v.Known:
		return "(" + phrase.NotRecorded + ")"
	case v.Key == analyze.KeySize:
		return phrase.Count(v.Number) + " B"
	case v.Key == analyze.KeyType, v.Key == analyze.KeyHolder:
		return spelling.Type(v.Text)
	case v.Key == analyze.KeySite, v.Key == analyze.KeyCaller:
		return spelling.Method(v.Text)
	case v.Key == analyze.KeyOwner:
		return spelling.Field(spelling.Method(v.Text))
	case v.Key != analyze.KeyAge:
		return v.Text
	case v.AtLeast:
		return phrase.Age(start, true)
	case start == 0:
		return "under 1 ms"
	}
	return phrase.Duration(start) + " to " + phrase.Duration(10*start)
}

// pinTotals opens a report on pins.
func (p *page) pinTotals(s analyze.Subject, totals *analyze.PinCounts) {
	text := "Pinned: " + phrase.Pins(s, totals)
	if totals.Objects == 0 && phrase.IsWhole(s) {
		text = "No pinned object of the application's matches"
	} else if totals.TrappedBytes != nil {
		text += "; " + phrase.Size(totals.Trapped()) + " trapped"
	}
	p.Lead(render.Neutral, text+".")
	if others := phrase.OtherPins(totals); others != "" {
		p.Note("Not counted: " + others + ".")
	}
}

// PinList shows pinned objects one by one.
func PinList(out render.Output, result analyze.PinList) error {
	var leftOut, possibleLeftOut int
	result.Objects, leftOut = render.Top(out, result.Objects, defaultRows)
	result.Possible, possibleLeftOut = render.Top(out, result.Possible, defaultRows)
	return showAnswer(out, result, question{subject: result.Subject, topic: "pins", partialOK: true}, func(p *page) {
		p.pinTotals(result.Subject, result.Totals)
		if result.Totals.Objects > 0 {
			p.Table(objectTable(result.Objects))
			p.leftOut(leftOut, "object")
		}
		p.notes(result.Notes)
		if len(result.Possible) > 0 {
			p.possiblePins(result.Possible, possibleLeftOut)
		}
	})
}

func (p *page) possiblePins(possible []analyze.PossiblePin, leftOut int) {
	p.Heading("Possibly pinned, and counted in no total")
	t := render.NewTable(render.TextColumn("Address"), render.FigureColumn("Size"), render.TextColumn("Object"), render.TextColumn("By"))
	for _, pin := range possible {
		t.Add(pin.Address.String(), phrase.Size(pin.Size), phrase.Value(pin.Type, nil), pin.Thread)
	}
	p.Table(t)
	p.leftOut(leftOut, "object")
}

// objectTable leaves out the columns that no object has a value for.
func objectTable(objects []analyze.PinnedObject) render.Table {
	t := render.NewTable(render.TextColumn("Address"), render.FigureColumn("Trapped"), render.FigureColumn("Size"),
		render.TextColumn("Pins"),
		render.FigureColumn("Age"), render.TextColumn("Object"), render.TextColumn("Site"), render.TextColumn("Called by"),
		render.TextColumn("I/O"), render.TextColumn("Holder"), render.TextColumn("Owner"))
	for _, o := range objects {
		pins := strings.Join(o.Kinds, ", ")
		if o.Pins > uint64(len(o.Kinds)) {
			pins = phrase.Count(o.Pins) + " " + pins
		}
		age := phrase.Known(o.Age, func(age time.Duration) string { return phrase.Age(age, o.AgeAtLeast) })
		site, callers := describeStacks(o)
		t.Add(o.Address.String(), phrase.Known(o.TrappedBytes, phrase.Size), phrase.Size(o.Size), pins, age,
			phrase.Value(o.Type, o.Value), site, callers, phrase.Known(o.Operation, phrase.Operation),
			phrase.Known(o.Holder, phrase.HolderField), phrase.Keeper(o))
	}
	return render.WithoutUnknownColumns(t)
}

// withNursery adds, after a table's first column, what each row takes from a crowded
// nursery, if any does. That is then the cost that ranks the rows.
func withNursery(t render.Table, rows []analyze.Tally) render.Table {
	if !slices.ContainsFunc(rows, func(row analyze.Tally) bool { return row.NurseryBytes > 0 }) {
		return t
	}
	t.Columns = slices.Insert(t.Columns, 1, render.FigureColumn("Nursery"))
	for i, row := range rows {
		t.Rows[i] = slices.Insert(t.Rows[i], 1, phrase.Size(row.NurseryBytes))
	}
	return t
}

// listedCallers is how many of the application's frames a row shows above the site.
const listedCallers = 2

// describeStacks gives the site and the callers of an object's first stack.
func describeStacks(o analyze.PinnedObject) (site, callers string) {
	if len(o.Stacks) == 0 {
		return render.Unknown, render.Unknown
	}
	frames := o.Stacks[0].Frames
	site = phrase.Frame(frames[0])
	if len(o.Sites) > 1 {
		site += " and " + phrase.Plural(len(o.Sites)-1, "more site")
	}
	above := lists.Map(frames[1:min(len(frames), 1+listedCallers)], phrase.Frame)
	return site, cmp.Or(strings.Join(above, " < "), render.Unknown)
}
