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
}

type chart struct {
	Class, Title, Latest string
	Summary              string // for those who cannot see it
	Line, Area           string // SVG points; empty if nothing was recorded
	Dots, Grid           []mark
	First, Last          string
}

type mark struct{ X, Y, Text string }

// newTrend charts some snapshots. Given names, they are evenly spaced and called so.
func newTrend(points []analyze.TrendPoint, names []string) *trend {
	if len(points) < 2 {
		return &trend{Note: "Charts take two complete snapshots or more, up to the one that is shown."}
	}
	t := new(trend)
	if all := points; len(all) > trendPoints {
		t.Note = fmt.Sprintf("%d of the %s snapshots are shown, evenly spread.", trendPoints, phrase.Count(len(all)))
		points = nil
		for i := range trendPoints {
			points = append(points, all[i*(len(all)-1)/(trendPoints-1)])
		}
	}
	xs := trendPositions(points, names == nil)
	if names == nil {
		names = lists.Map(points, describePoint)
	}
	footprint := lists.Map(points, func(p analyze.TrendPoint) *uint64 { return p.FootprintBytes })
	trapped := lists.Map(points, func(p analyze.TrendPoint) *uint64 { return p.TrappedBytes })
	pinned := lists.Map(points, func(p analyze.TrendPoint) *uint64 { return &p.PinnedObjects })
	t.Charts = []chart{
		newChart("footprint", "Footprint", xs, names, footprint, phrase.Size),
		newChart("trapped", "Trapped by pins", xs, names, trapped, phrase.Size),
		newChart("pinned", "Pinned objects", xs, names, pinned, phrase.Count),
	}
	figures := render.NewTable(render.TextColumn("Snapshot"), render.FigureColumn("Footprint"),
		render.FigureColumn("Trapped"), render.FigureColumn("Pinned objects"))
	for i, name := range names {
		figures.Add(name, phrase.Known(footprint[i], phrase.Size), phrase.Known(trapped[i], phrase.Size), phrase.Count(*pinned[i]))
	}
	t.Table = plainTable(figures)
	return t
}

func describePoint(p analyze.TrendPoint) string {
	if p.Time == nil {
		return fmt.Sprint("@", p.Snapshot)
	}
	return fmt.Sprintf("@%d, %s", p.Snapshot, phrase.Duration(*p.Time))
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

func newChart(class, title string, xs []float64, names []string, values []*uint64, format func(uint64) string) chart {
	c := chart{Class: class, Title: title, Latest: phrase.NotRecorded, First: names[0], Last: names[len(names)-1]}
	var highest uint64
	for _, value := range values {
		if value != nil {
			highest = max(highest, *value)
		}
	}
	step := gridStep(highest)
	top := max(math.Ceil(float64(highest)/step), 1) * step
	y := func(value float64) string { return fmt.Sprintf("%.1f", plotBottom-value/top*(plotBottom-plotTop)) }
	var dots []mark
	for i, value := range values {
		if value != nil {
			dots = append(dots, mark{fmt.Sprintf("%.1f", xs[i]), y(float64(*value)), names[i] + ": " + format(*value)})
		}
	}
	if len(dots) == 0 {
		return c
	}
	for value := 0.0; value <= top; value += step {
		c.Grid = append(c.Grid, mark{Y: y(value), Text: format(uint64(value))})
	}
	first, last := dots[0], dots[len(dots)-1]
	c.Latest, c.Summary = phrase.Known(values[len(values)-1], format), fmt.Sprintf("%s, from %s to %s", title, first.Text, last.Text)
	c.Line = strings.Join(lists.Map(dots, func(m mark) string { return m.X + "," + m.Y }), " ")
	c.Area = fmt.Sprintf("%s,%s %s %s,%s", first.X, y(0), c.Line, last.X, y(0))
	c.Dots = dots
	if len(dots) > dottedPoints {
		c.Dots = []mark{first, last}
	}
	return c
}

// gridStep returns a round step that reaches a value in at most four.
func gridStep(highest uint64) float64 {
	least := max(float64(highest)/4, 1)
	power := math.Pow10(int(math.Log10(least)))
	steps := []float64{power, 2 * power, 5 * power, 10 * power}
	return steps[slices.IndexFunc(steps, func(step float64) bool { return step >= least })]
}
