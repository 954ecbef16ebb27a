package htmlpage

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// A view is what assets/view.html shows: one snapshot, or a diff. Parts that are
// empty are left out.
type view struct {
	// ID starts the id of everything in the view.
	ID string
	// Main marks the view that the page opens with.
	Main bool
	// Name and Roles are for choosing among snapshots: "@3" and "worst, last".
	Name, Roles string
	// Calm marks a view that has nothing to warn of.
	Calm bool
	// Costly draws trapped bytes in the warning colour.
	Costly bool

	Tone, Label, Headline string
	Lead                  string // the rest of a long headline
	Worse                 *link  // to an earlier snapshot that the headline names
	Warnings              []string
	Facts                 []fact
	Tiles                 []tile

	Plan *plan
	// Overview comes above the maps, and Details below them.
	Overview, Details []section
	Heaps             []*heapPart
	Notes             []string

	bytes   int // the budget
	topRows int // --top, or 0
}

// These parts of a view's budget are for its lists. The maps and their pins get what is left.
const (
	groupsShare = 4  // a quarter
	listShare   = 25 // for each of the others
)

var toneClasses = [...]string{render.Neutral: "neutral", render.Good: "good", render.Caution: "caution", render.Bad: "bad"}

type tile struct {
	Name, Value, Detail string
	Accent              bool
}

func unknownTile(name string) tile {
	return tile{Name: name, Value: "Unknown", Detail: phrase.NotRecorded}
}

type fact struct{ Name, Value string }

func facts(fields []render.Field) []fact {
	return lists.Map(fields, func(f render.Field) fact { return fact{f.Name, f.Value} })
}

// A link leads to a place in the page. assets/router.js says how places are written.
type link struct{ Text, Href string }

// A section has tables, findings or listings.
type section struct {
	ID, Title, Intro string
	Nav              string // its name in the page's menu, if it is there
	Table            *table
	SideBySide       []*table
	Findings         []finding
	Listings         []listing
	// LeftOut says that the list was cut. Command gives all of it, or more about it.
	LeftOut, Command string
}

// id returns the id of one of the view's parts.
func (v *view) id(part string) string { return v.ID + "-" + part }

// href returns a link to one of the view's parts, with one parameter.
func (v *view) href(part, key, value string) string {
	return fmt.Sprintf("#%s?%s=%s", v.id(part), key, value)
}

// setHeadline keeps only the first sentence of a long headline in large type.
func (v *view) setHeadline(tone render.Tone, text string) {
	const longest = 160
	v.Tone, v.Headline = toneClasses[tone], text
	if len(text) > longest {
		v.Headline, v.Lead = phrase.Opening(text)
	}
}

func (v *view) mostRows() int {
	if v.topRows > 0 {
		return min(v.topRows, mostRows)
	}
	return mostRows
}

// leftOutNote says that a list was cut. The section's command has it whole.
func leftOutNote(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s left out of this page.", phrase.Plural(n, "more "+noun), phrase.Verb(uint64(n), "is", "are"))
}

// cutShort gives a section the command that lists all, if some of its items are left out.
func cutShort(s section, leftOut int, noun, command string) section {
	if leftOut > 0 {
		s.LeftOut, s.Command = leftOutNote(leftOut, noun), command
	}
	return s
}

func (v *view) warn(status analyze.Status) {
	if !status.Complete {
		v.Warnings = []string{phrase.IncompleteInput}
	}
	v.Warnings = append(v.Warnings, v.firstRemarks(phrase.Warnings(status))...)
}

// firstRemarks cuts a list of warnings or notes, and says so.
func (v *view) firstRemarks(all []string) []string {
	shown := fitting("remark", min(len(all), mostRemarks), v.bytes/listShare, func(i int) string { return all[i] })
	if more := len(all) - len(shown); more > 0 {
		return append(shown, fmt.Sprintf("... and %s more, which the text report has.", phrase.Count(more)))
	}
	return shown
}

// commandOn returns a command that sees a heap as the page does.
func commandOn(s analyze.Subject, command, file string, flags ...string) string {
	for _, prefix := range s.Library.Prefixes() {
		flags = append(flags, "--library", prefix)
	}
	return uncut(phrase.Command(command, file, flags...))
}

func joinNumbers(numbers []int) string {
	return strings.Join(lists.Map(numbers, func(n int) string { return fmt.Sprint(n) }), ".")
}
