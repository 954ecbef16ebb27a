package htmlpage

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// The plot's place in a chart's view box, which is 340 by 170.
const (
	plotLeft, plotRight = 56.0, 330.0
	plotTop, plotBottom = 12.0, 144.0
	trendPoints         = 300
	// Past this many points, dots would hide the line.
	dottedPoints = 40
)

type trend struct {
	Charts []chart
	Table  *table
	Note   string
	// Command makes the page of a snapshot whose number replaces numberMark in it.
	Command string
}

// numberMark is a snapshot's number that no input has. assets/trend.js knows it too.
const numberMark = 987654321

type chart struct {
	Class, Title, Latest string
	Summary              string // for those who cannot see it
	Line, Area           string // SVG points; empty if nothing was recorded
	Dots                 []dot
	Grid                 []gridLine
	First, Last          string
}

type gridLine struct{ Y, Text string }

// A dot is one snapshot in a chart. A click anywhere from Left, and within Width, chooses it.
type dot struct {
	tick
	X, Y, Left, Width string
	Value             string
	Faint             bool // drawn only when it is pointed at
}

// A tick is a snapshot's place along the charts' x axis.
type tick struct {
	x      float64
	Name   string // "@3", or "before"
	Time   string // "" if it is not known
	Href   string // "" if there is nothing to choose
	InPage bool
}

// newTrend charts some snapshots, or returns nil for fewer than two. It spaces them by their
// times, unless they are from separate files and so are given names.
func newTrend(points []analyze.TrendPoint, names []string, views map[int]*view) *trend {
	if len(points) < 2 {
		return nil
	}
	t := new(trend)
	if views != nil {
		t.Note = "Choose a point to see that snapshot."
	}
	if all := len(points); all > trendPoints {
		points = thinned(points, views)
		t.Note += fmt.Sprintf(" %d of the %s snapshots are shown, evenly spread.", len(points), phrase.Count(all))
	}
	ticks := make([]tick, len(points))
	for i, x := range trendPositions(points, names == nil) {
		if names != nil {
			ticks[i] = tick{x: x, Name: names[i]}
		} else {
			ticks[i] = newTick(x, points[i], views[points[i].Snapshot])
		}
	}
	footprint := lists.Map(points, func(p analyze.TrendPoint) *uint64 { return p.FootprintBytes })
	trapped := lists.Map(points, func(p analyze.TrendPoint) *uint64 { return p.TrappedBytes })
	pinned := lists.Map(points, func(p analyze.TrendPoint) *uint64 { return &p.PinnedObjects })
	t.Charts = []chart{
		newChart("footprint", "Footprint", ticks, footprint, phrase.Size),
		newChart("trapped", "Trapped by pins", ticks, trapped, phrase.Size),
		newChart("pinned", "Pinned objects", ticks, pinned, phrase.Count),
	}
	figures := render.NewTable(render.TextColumn("Snapshot"), render.FigureColumn("Footprint"),
		render.FigureColumn("Trapped"), render.FigureColumn("Pinned objects"))
	for i, s := range ticks {
		figures.Add(s.Label(), phrase.Known(footprint[i], phrase.Size), phrase.Known(trapped[i], phrase.Size), phrase.Count(*pinned[i]))
	}
	t.Table = plainTable(figures)
	for i, s := range ticks {
		t.Table.Rows[i].Cells[0].Href = s.Href
	}
	return t
}

func (t *trend) setCommand(s analyze.Subject, file string) {
	if command := commandOn(s, "analyze", phrase.AtSnapshot(file, numberMark), "--format", "html"); command != "" {
		t.Command = fmt.Sprintf("%s > snapshot-%d.html", command, numberMark)
	}
}

// thinned keeps evenly spread points, and all that have a view.
func thinned(points []analyze.TrendPoint, views map[int]*view) (kept []analyze.TrendPoint) {
	next := 0
	for i, p := range points {
		isNext := i == next*(len(points)-1)/(trendPoints-1)
		if isNext {
			next++
		}
		if isNext || views[p.Snapshot] != nil {
			kept = append(kept, p)
		}
	}
	return kept
}

// newTick links a snapshot to its view, or else to the command that makes one.
func newTick(x float64, p analyze.TrendPoint, v *view) tick {
	t := tick{x: x, Name: fmt.Sprint("@", p.Snapshot), Href: fmt.Sprint("#trend?point=", p.Snapshot)}
	if p.Time != nil {
		t.Time = phrase.Duration(*p.Time)
	}
	if v != nil {
		t.Href, t.InPage = "#"+v.ID, true
	}
	return t
}

// Label gives the name and the time.
func (t tick) Label() string {
	if t.Time == "" {
		return t.Name
	}
	return t.Name + ", " + t.Time
}

func trendPositions(points []analyze.TrendPoint, byTime bool) []float64 {
	first, last := points[0].Time, points[len(points)-1].Time
	xs := make([]float64, len(points))
	for i, p := range points {
		share := float64(i) / float64(len(points)-1)
		if byTime && first != nil && *last > *first {
			share = min(max(float64(*p.Time-*first)/float64(*last-*first), 0), 1)
		}
		xs[i] = plotLeft + share*(plotRight-plotLeft)
	}
	return xs
}

func newChart(class, title string, ticks []tick, values []*uint64, format func(uint64) string) chart {
	last := len(ticks) - 1
	c := chart{Class: class, Title: title, Latest: phrase.NotRecorded, First: ticks[0].Label(), Last: ticks[last].Label()}
	var highest uint64
	for _, value := range values {
		if value != nil {
			highest = max(highest, *value)
		}
	}
	step := gridStep(highest)
	top := max(math.Ceil(float64(highest)/step), 1) * step
	y := func(value float64) string { return coordinate(plotBottom - value/top*(plotBottom-plotTop)) }
	for i, s := range ticks {
		if values[i] == nil {
			continue
		}
		// A dot's column reaches halfway to its neighbours, and a little beyond the plot's ends.
		const margin = 9
		left, right := s.x-margin, s.x+margin
		if i > 0 {
			left = (ticks[i-1].x + s.x) / 2
		}
		if i < last {
			right = (s.x + ticks[i+1].x) / 2
		}
		c.Dots = append(c.Dots, dot{
			tick: s, X: coordinate(s.x), Y: y(float64(*values[i])), Left: coordinate(left), Width: coordinate(max(right-left, 0)),
			Value: format(*values[i]), Faint: len(ticks) > dottedPoints && !s.InPage,
		})
	}
	if len(c.Dots) == 0 {
		return c
	}
	for value := 0.0; value < float64(highest)+step; value += step {
		c.Grid = append(c.Grid, gridLine{y(value), format(uint64(value))})
	}
	from, to := c.Dots[0], c.Dots[len(c.Dots)-1]
	c.Latest = phrase.Known(values[last], format)
	c.Summary = fmt.Sprintf("%s, from %s: %s to %s: %s", title, from.Label(), from.Value, to.Label(), to.Value)
	c.Line = strings.Join(lists.Map(c.Dots, func(d dot) string { return d.X + "," + d.Y }), " ")
	c.Area = fmt.Sprintf("%s,%s %s %s,%s", from.X, y(0), c.Line, to.X, y(0))
	return c
}

func coordinate(value float64) string { return fmt.Sprintf("%.1f", value) }

// gridStep returns a round step that reaches a value in at most four.
func gridStep(highest uint64) float64 {
	least := max(float64(highest)/4, 1)
	power := math.Pow10(int(math.Log10(least)))
	steps := []float64{power, 2 * power, 5 * power, 10 * power}
	return steps[slices.IndexFunc(steps, func(step float64) bool { return step >= least })]
}
