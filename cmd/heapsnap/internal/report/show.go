package report

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/internal/words"
)

const (
	// Most classes have fewer fields than this, so only arrays are cut.
	defaultFields = 40
	// usualBytes is how much of a buffer a page shows, and usualFieldText of a field's string.
	usualBytes     = 128
	usualFieldText = 60
)

// InspectedRows returns the analyze.InspectOptions.Rows for a format and a value of --top.
func InspectedRows(format render.Format, top int) int {
	if format == render.JSON {
		return top
	}
	return cmp.Or(top, defaultFields)
}

// Inspection shows one object. inSource says whether the capture has values to read.
func Inspection(out render.Output, result analyze.Inspection, inSource bool) error {
	return showAnswer(out, result, question{subject: result.Subject, topic: "objects", partialOK: true}, func(p *page) {
		o := result.Object
		p.Lead(render.Neutral, fmt.Sprintf("%s at %v", objectName(o.Type, o.Name, o.Uninstalled), o.Address))
		if result.Offset > 0 {
			p.Note(fmt.Sprintf("The address that you gave is %s into it.", phrase.Plural(result.Offset, "byte")))
		}
		p.Fields(objectFacts(o)...)
		p.objectValue(o)
		if result.Path != nil {
			p.Heading("Kept alive by")
			p.Preformatted(pathLines(*result.Path, p.showsAll()))
			if also := result.Path.AlsoHeld; also.Objects > 0 {
				p.Note(fmt.Sprintf("Also held by %s; paths --all --every-owner --where address=%v shows how.", ownerList(also.Owners, also.MoreOwners), o.Address))
			}
		}
		p.objectFields(result)
		p.referrers(result)
		if !inSource {
			p.Paragraph("This capture has no values, only references. A dump or a Smalltalk image has both.")
		}
	})
}

func objectName(typ, name string, uninstalled bool) string {
	return spelling.Type(typ) + phrase.Title(name, uninstalled)
}

func objectFacts(o analyze.ObjectFacts) []render.Field {
	rows := []render.Field{{Name: "Size", Value: phrase.Plural(o.Size, "byte")}}
	add := func(name, value string) { rows = append(rows, render.Field{Name: name, Value: value}) }
	if o.Length != nil {
		add("Length", phrase.Count(*o.Length))
	}
	if o.Class != nil {
		add("Class", o.Class.String())
	}
	if o.Space != nil {
		add("Space", *o.Space)
	}
	add("Pins", describePinsOn(o))
	switch {
	case o.Retained != nil:
		add("Retains", phrase.Size(o.Retained.Bytes)+" in "+phrase.Plural(o.Retained.Objects, "object"))
	case o.Live == nil:
		add("Retains", "unknown, since the snapshot is incomplete")
	case !*o.Live:
		add("Retains", "nothing: it is garbage, which the next full collection frees")
	}
	return rows
}

func describePinsOn(o analyze.ObjectFacts) string {
	if len(o.Pins) == 0 {
		return "none"
	}
	text := strings.Join(slices.Compact(slices.Sorted(slices.Values(o.Pins))), ", ")
	if len(o.Pins) > 1 {
		text += " (" + phrase.Plural(len(o.Pins), "pin") + ")"
	}
	pinned := o.Pinned
	if pinned == nil {
		return text
	}
	if len(pinned.Sites) > 0 {
		text += ", made in " + phrase.ListSome(lists.Map(pinned.Sites, spelling.Method), 2)
	}
	if pinned.Age != nil {
		text += ", " + phrase.Age(*pinned.Age, pinned.AgeAtLeast) + " ago"
	}
	if pinned.TrappedBytes != nil {
		text += "; " + phrase.Size(*pinned.TrappedBytes) + " trapped"
	}
	return text
}

func (p *page) objectValue(o analyze.ObjectFacts) {
	if o.Value.Value != nil {
		p.Heading("Value")
		p.Preformatted([]string{valueText(o.Value, 0)})
		if o.Cut {
			p.Note("That is its start; --top 0 shows all.")
		}
	}
	if o.Bytes == nil || *o.Bytes == "" {
		return
	}
	data, _ := hex.DecodeString(*o.Bytes) // it was encoded a moment ago
	if !p.showsAll() {
		data = data[:min(len(data), usualBytes)]
	}
	p.Heading("Bytes")
	p.Preformatted(strings.Split(strings.TrimSuffix(hex.Dump(data), "\n"), "\n"))
	if o.Length != nil && *o.Length > uint64(len(data)) {
		p.leftOut(int(*o.Length)-len(data), "byte")
	}
}

// valueText quotes a string, and cuts it to a width unless that is 0.
func valueText(v analyze.Value, width int) string {
	switch {
	case v.Value == nil:
		return ""
	case !v.IsString:
		return *v.Value
	}
	text, cut := *v.Value, false
	if width > 0 {
		text, cut = render.Cut(text, width)
	}
	if cut || v.Cut {
		return strconv.Quote(text) + "..."
	}
	return strconv.Quote(text)
}

func (p *page) objectFields(result analyze.Inspection) {
	if len(result.Fields) == 0 {
		return
	}
	title := "References"
	if result.HasValues {
		title = "Fields"
	}
	p.Heading(title)
	t := render.NewTable(render.TextColumn("Field"), render.TextColumn("Address"), render.TextColumn("Value"))
	for _, field := range result.Fields {
		address, text := render.Unknown, valueText(field.Value, usualFieldText)
		if field.Target != nil {
			address = field.Target.String()
		}
		switch {
		case field.Type != nil:
			text = strings.TrimSpace(objectName(*field.Type, field.TargetName, false) + " " + text)
		case text == "":
			text = "(leads to no object)"
		}
		if field.Weak {
			text += " (weak)"
		}
		t.Add(cmp.Or(spelling.Field(field.Name), render.Unknown), address, text)
	}
	p.Table(render.WithoutUnknownColumns(t))
	p.leftOut(int(result.FieldsLeftOut), "field")
}

func (p *page) referrers(result analyze.Inspection) {
	p.Heading("Referrers")
	if len(result.Roots) > 0 {
		p.Note("From outside the heap: " + words.And(lists.Map(result.Roots, phrase.AnyOwner)) + ".")
	}
	if len(result.Referrers) == 0 {
		p.Note("No object refers to it.")
		return
	}
	t := render.NewTable(render.TextColumn("Address"), render.TextColumn("Field"), render.TextColumn("Object"))
	for _, r := range result.Referrers {
		text := objectName(r.Type, r.Name, false)
		if r.Weak {
			text += " (weak)"
		}
		if r.Live != nil && !*r.Live {
			text += " (garbage)"
		}
		t.Add(r.Address.String(), cmp.Or(spelling.Field(r.Via), render.Unknown), text)
	}
	p.Table(render.WithoutUnknownColumns(t))
	p.leftOut(int(result.ReferrersLeftOut), "referrer")
}
