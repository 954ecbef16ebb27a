package report

import (
	"cmp"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
)

// PinGroups shows pins summed up by some keys.
func PinGroups(out Output, result analyze.PinGroups) error {
	var leftOut int
	result.Groups, leftOut = top(out, result.Groups, defaultRows)
	return show(out, result, func(p *page) {
		if !p.pinTotals(result.Subject, result.Totals) {
			return
		}
		t := newTable(figureColumn("Trapped"), figureColumn("Objects"), figureColumn("Pins"), figureColumn("Bytes"))
		for _, key := range result.By {
			t.columns = append(t.columns, column{capitalized(string(key)), key == analyze.KeySize})
		}
		for _, g := range result.Groups {
			t.add(append([]string{known(g.TrappedBytes, size), count(g.Objects), count(g.Pins), size(g.Bytes)}, mapped(g.Keys, describeKey)...)...)
		}
		p.table(t)
		p.leftOut(leftOut, "group")
		p.notes(result.Notes)
	})
}

func describeKey(v analyze.KeyValue) string {
	start := time.Duration(v.Number)
	switch {
	case v.PinnedHeap:
		return "(pinned heap)"
	case !v.Known:
		return "(" + notRecorded + ")"
	case v.Key == analyze.KeySize:
		return count(v.Number) + " B"
	case v.Key != analyze.KeyAge:
		return v.Text
	case v.AtLeast:
		return describeAge(start, true)
	case start == 0:
		return "under 1 ms"
	}
	return duration(start) + " to " + duration(10*start)
}

// pinTotals opens a report on pins, and says whether there are any to list.
func (p *page) pinTotals(s analyze.Subject, totals *analyze.PinCounts) bool {
	if p.unanswerable(s, "pins", true) {
		return false
	}
	text := "Pinned: " + describePins(s, totals)
	if totals.Objects == 0 && isWhole(s) {
		text = "No pinned object of the application's matches"
	} else if totals.TrappedBytes != nil {
		text += "; " + size(totals.Trapped()) + " trapped"
	}
	p.lead(neutral, text+".")
	if others := describeOtherPins(totals); others != "" {
		p.note("Not counted: " + others + ".")
	}
	return totals.Objects > 0
}

// PinList shows pinned objects one by one.
func PinList(out Output, result analyze.PinList) error {
	var leftOut int
	result.Objects, leftOut = top(out, result.Objects, defaultRows)
	return show(out, result, func(p *page) {
		if !p.pinTotals(result.Subject, result.Totals) {
			return
		}
		p.table(objectTable(result.Objects))
		p.leftOut(leftOut, "object")
		p.notes(result.Notes)
	})
}

// objectTable leaves out the columns that no object has a value for.
func objectTable(objects []analyze.PinnedObject) table {
	t := newTable(textColumn("Address"), figureColumn("Trapped"), figureColumn("Size"), textColumn("Pins"),
		figureColumn("Age"), textColumn("Object"), textColumn("Site"), textColumn("Owner"))
	for _, o := range objects {
		pins := strings.Join(o.Kinds, ", ")
		if o.Pins > uint64(len(o.Kinds)) {
			pins = count(o.Pins) + " " + pins
		}
		age := known(o.Age, func(age time.Duration) string { return describeAge(age, o.AgeAtLeast) })
		t.add(o.Address.String(), known(o.TrappedBytes, size), size(o.Size), pins, age,
			describeValue(o.Type, o.Value), cmp.Or(listSome(o.Sites, 1), "-"), describeHolder(o))
	}
	return withoutUnknownColumns(t)
}

func describeHolder(o analyze.PinnedObject) string {
	switch {
	case len(o.LiteralOf) > 0:
		return "literal of " + listSome(o.LiteralOf, 2)
	case !o.Literal, o.Owner != nil && o.Owner.Kind == analyze.OwnerRuntime && strings.Contains(o.Owner.Name, "literal"):
		return describeOwner(o.Owner)
	case o.Owner != nil && o.Owner.Kind == analyze.OwnerRuntime:
		return "the runtime, as a literal"
	}
	return describeOwner(o.Owner) + " (literal)"
}
