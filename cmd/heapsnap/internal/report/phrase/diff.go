package phrase

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// A Difference is an analyze.Difference put into words.
type Difference struct {
	analyze.Difference
	Headline     string    `json:"headline"`
	NewFindings  []Finding `json:"new_findings"`
	GoneFindings []Finding `json:"gone_findings"`

	Tone render.Tone `json:"-"` // of the headline
}

// NewDifference puts a diff into words. The file is the argument that names the newer heap.
func NewDifference(d analyze.Difference, file string) Difference {
	explained := Difference{
		Difference: d, NewFindings: Findings(d.NewFindings, d.After.Subject, file),
		GoneFindings: Findings(d.GoneFindings, d.Before.Subject, file),
	}
	for i := range explained.GoneFindings {
		explained.GoneFindings[i].Command = ""
	}
	explained.Tone, explained.Headline = diffHeadline(&d)
	if passingMatters(&d) {
		if d.Unchanged() {
			explained.Tone, explained.Headline = render.Neutral, "No difference between the two ends."
		}
		explained.Headline += " In between, " + describePassing(d.Passing) + "."
	}
	return explained
}

var matchingWords = map[analyze.Matching]string{
	analyze.ByMoves:      "by following each object through the moves",
	analyze.ByAddress:    "pinned objects by address and pin; moves were " + NotRecorded,
	analyze.ByAttributes: "by type, literal, site, holders and owner, since addresses mean nothing between files",
}

func diffHeadline(d *analyze.Difference) (render.Tone, string) {
	switch {
	case d.Pins == nil:
		return render.Bad, lossySides(d) + ", so what changed is unknown."
	case d.Unchanged():
		return render.Good, "No difference."
	}
	text := fmt.Sprintf("%s added, %s released, %s kept.",
		Plural(d.Pins.Added, "pinned object"), Count(d.Pins.Released), Count(d.Pins.Kept))
	before, after := d.Before.Fragmentation, d.After.Fragmentation
	if before != nil && after != nil && before.TrappedBytes != after.TrappedBytes {
		text += fmt.Sprintf(" The heap's trapped bytes went from %s to %s.", Size(before.TrappedBytes), Size(after.TrappedBytes))
	}
	if growth := mainGrowth(d); growth != "" && (d.Pins.Added == 0 || dwarfsPins(d)) {
		text += " " + growth
	}
	if len(d.NewFindings) > 0 {
		return severityTones[d.NewFindings[0].Severity], text
	}
	return render.Neutral, text
}

// dwarfsPins reports whether the objects grew by ten times all that is pinned or trapped. A
// service gains a few pinned buffers all the time, and those must not hide a leak.
func dwarfsPins(d *analyze.Difference) bool {
	after := d.After.Fragmentation
	return after != nil && d.After.Heap.Bytes > d.Before.Heap.Bytes+10*(after.PinnedBytes+after.TrappedBytes)
}

// lossySides says which side of a diff has no whole snapshot.
func lossySides(d *analyze.Difference) string {
	fault := func(side analyze.DiffSide) string {
		if side.Snapshot == nil {
			return "missing"
		}
		return "incomplete"
	}
	switch {
	case IsWhole(d.Before.Subject):
		return "The snapshot after is " + fault(d.After)
	case IsWhole(d.After.Subject):
		return "The snapshot before is " + fault(d.Before)
	}
	return "The snapshot before is " + fault(d.Before) + " and the one after is " + fault(d.After)
}

// DiffOverview says what was compared, and how objects were matched.
func DiffOverview(d *analyze.Difference) []render.Field {
	fields := []render.Field{
		{Name: "Before", Value: Subject(d.Before.Subject)},
		{Name: "After", Value: Subject(d.After.Subject)},
		{Name: "Matched", Value: matchingWords[d.MatchedBy]},
	}
	if p := d.Passing; p != nil && p.Pins > 0 && !passingMatters(d) {
		fields = append(fields, render.Field{Name: "Between", Value: describePassing(p)})
	}
	if o := d.Objects; o != nil {
		text := fmt.Sprintf("%s kept, %s new, %s gone", Count(o.Kept), Count(o.New), Count(o.Gone))
		if !o.Exact {
			text += " (roughly: deaths were " + NotRecorded + ")"
		}
		fields = append(fields, render.Field{Name: "Objects", Value: text})
	}
	return fields
}
