package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// Timeline shows a recording's history.
func Timeline(out render.Output, whole *analyze.Timeline) error {
	shown := *whole
	var moreSites, moreCollections, moreMoments int
	shown.Sites, moreSites = render.Top(out, whole.Sites, defaultRows)
	shown.Collections, moreCollections = render.Top(out, whole.Collections, defaultRows)
	shown.Moments, moreMoments = render.Top(out, whole.Moments, defaultRows)
	return show(out, shown, func(p *page) {
		p.timelineLead(whole)
		if whole.Periods != nil {
			p.lifetimes(&shown, moreSites)
			p.periods(shown.Periods)
			p.collections(&shown, moreCollections)
		}
		p.moments(&shown, moreMoments)
		p.notes(shown.Notes)
	})
}

func (p *page) timelineLead(t *analyze.Timeline) {
	var facts []string
	if t.Generations != nil {
		facts = append(facts, collectionsFact(t.Generations))
	}
	if t.Sites != nil {
		var pins, open uint64
		for _, site := range t.Sites {
			pins, open = pins+site.Pins, open+site.Open
		}
		facts = append(facts, fmt.Sprintf("%s, %s still open", phrase.Plural(pins, "pin"), phrase.Count(open)))
	}
	text := "Collections, blocks and pin lifetimes were not recorded: this capture has no history."
	if t.Periods != nil {
		if len(facts) == 0 {
			facts = []string{phrase.Plural(t.Events, "event")}
		}
		text = strings.Join(facts, "; ") + "."
		if t.Duration != nil {
			text = "In " + phrase.Duration(*t.Duration) + ": " + text
		}
	}
	if t.Complete {
		p.Lead(render.Neutral, text)
	} else {
		p.Lead(render.Caution, text+" The recording is incomplete: counts are at least these, and a pin may only seem to be open.")
	}
}

func collectionsFact(generations []analyze.TimelineCollections) string {
	var collections uint64
	var pause time.Duration
	for _, g := range generations {
		collections += g.Count
		if g.Pause != nil {
			pause += *g.Pause
		}
	}
	if pause == 0 {
		return phrase.Plural(collections, "collection")
	}
	return fmt.Sprintf("%s, pausing for %s", phrase.Plural(collections, "collection"), phrase.Duration(pause))
}

func (p *page) lifetimes(t *analyze.Timeline, leftOut int) {
	p.Heading("Pin lifetimes by site")
	if t.Sites == nil {
		p.Paragraph("Pins and unpins were " + phrase.NotRecorded + ".")
		return
	}
	rows := render.NewTable(render.FigureColumn("pins"), render.FigureColumn("open"), render.FigureColumn("median"),
		render.FigureColumn("longest"), render.FigureColumn("survived"), render.TextColumn("site"))
	for _, site := range t.Sites {
		rows.Add(lifetimeCells(site, siteName(site))...)
	}
	if t.RuntimePins.Pins > 0 {
		rows.Add(lifetimeCells(*t.RuntimePins, "(the runtime's own)")...)
	}
	if len(rows.Rows) == 0 {
		p.Paragraph("Nothing was pinned, except perhaps from a stack.")
		return
	}
	p.Table(rows)
	p.leftOut(leftOut, "site")
	p.Note("Survived is the most collections that one pin lasted through.")
}

func siteName(site analyze.TimelineSite) string {
	switch {
	case site.Site != nil:
		return spelling.Method(*site.Site)
	case site.Older:
		return "(older than the recording)"
	}
	return "(site " + phrase.NotRecorded + ")"
}

func lifetimeCells(site analyze.TimelineSite, name string) []string {
	median, longest := phrase.Known(site.Median, phrase.Duration), phrase.Known(site.Longest, phrase.Duration)
	if site.Median != nil {
		if !site.MedianExact {
			median = "~" + median
		}
		if site.MedianAtLeast {
			median = "at least " + median
		}
		if site.LongestAtLeast {
			longest = "at least " + longest
		}
	}
	return []string{phrase.Count(site.Pins), phrase.Count(site.Open), median, longest, phrase.Known(site.Survived, phrase.Count), name}
}

func signedSize(bytes int64) string { return phrase.Size(uint64(max(bytes, 0))) }

func (p *page) periods(periods []analyze.TimelinePeriod) {
	p.Heading("Over time")
	hasBlocks := slices.ContainsFunc(periods, func(period analyze.TimelinePeriod) bool { return period.Blocks != nil })
	if !hasBlocks && periods[0].OpenPins == nil {
		p.Paragraph("Blocks taken and freed were " + phrase.NotRecorded + ".")
		return
	}
	charted, format := "peak pins", phrase.Count[int64]
	peak := func(period analyze.TimelinePeriod) *int64 { return period.PeakOpenPins }
	if hasBlocks {
		charted, format = "peak reserved", signedSize
		peak = func(period analyze.TimelinePeriod) *int64 { return period.PeakReservedBytes }
	}
	var highest int64
	for _, period := range periods {
		if level := peak(period); level != nil {
			highest = max(highest, *level)
		}
	}
	t := render.NewTable(render.FigureColumn("until"), render.FigureColumn("GCs"), render.FigureColumn("open pins"),
		render.FigureColumn("blocks"), render.FigureColumn("reserved"),
		render.FigureColumn("peak"), render.TextColumn(charted))
	for _, period := range periods {
		row := []string{
			phrase.Known(period.End, phrase.Duration), phrase.Known(period.Collections, phrase.Count),
			phrase.Known(period.OpenPins, phrase.Count), phrase.Known(period.Blocks, phrase.Count),
			phrase.Known(period.ReservedBytes, signedSize), phrase.Known(peak(period), format), levelBar(peak(period), highest),
		}
		quiet := period.Collections == nil || *period.Collections == 0
		if last := len(t.Rows) - 1; quiet && last >= 0 && slices.Equal(row[1:], t.Rows[last][1:]) {
			t.Rows = t.Rows[:last] // one row stands for a stretch in which nothing changes
		}
		t.Add(row...)
	}
	p.Table(render.WithoutUnknownColumns(t))
	if !hasBlocks {
		p.Note("Blocks taken and freed were " + phrase.NotRecorded + ".")
	}
}

func levelBar(level *int64, highest int64) string {
	const columns = 20
	if level == nil || *level <= 0 {
		return ""
	}
	return strings.Repeat("#", max(int(columns*float64(*level)/float64(highest)+0.5), 1))
}

func (p *page) collections(t *analyze.Timeline, leftOut int) {
	p.Heading("Collections")
	if t.Collections == nil {
		p.Paragraph("Collections were " + phrase.NotRecorded + ".")
		return
	} else if len(t.Collections) == 0 {
		p.Paragraph("There was none.")
		return
	}
	inBytes := !slices.ContainsFunc(t.Generations, func(g analyze.TimelineCollections) bool { return g.MovedBytes == nil })
	totals := render.NewTable(render.FigureColumn("generation"), render.FigureColumn("count"),
		render.FigureColumn("pause"), render.FigureColumn("longest"), render.FigureColumn("moved"))
	for _, g := range t.Generations {
		totals.Add(strconv.Itoa(int(g.Generation)), phrase.Count(g.Count), phrase.Known(g.Pause, phrase.Duration),
			phrase.Known(g.LongestPause, phrase.Duration), moved(g, inBytes))
	}
	p.Table(render.WithoutUnknownColumns(totals))

	p.Table(collectionTable(t.Collections, inBytes))
	p.leftOut(leftOut, "row")
	p.collectionNotes(t.Generations, inBytes)
}

// collectionTable counts blocks only where the heap's sizes, which say more, are unknown.
func collectionTable(collections []analyze.TimelineCollections, inBytes bool) render.Table {
	hasSizes := slices.ContainsFunc(collections, func(c analyze.TimelineCollections) bool { return c.FootprintBytes != nil })
	each := render.NewTable(render.FigureColumn("GC"), render.FigureColumn("gen"), render.FigureColumn("start"),
		render.FigureColumn("pause"), render.FigureColumn("moved"),
		render.FigureColumn("pins met"), render.FigureColumn("pins"), render.FigureColumn("+blocks"), render.FigureColumn("-blocks"),
		render.FigureColumn("heap"), render.FigureColumn("free"), render.FigureColumn("committed"), render.TextColumn("reason"))
	for _, c := range collections {
		if hasSizes {
			c.BlocksTaken, c.BlocksFreed = nil, nil
		}
		number, pause := strconv.FormatUint(c.Number, 10), phrase.Known(c.Pause, phrase.Duration)
		if c.Count > 1 {
			number += " +" + phrase.Count(c.Count-1)
		}
		if c.Concurrent == c.Count {
			pause = "concurrent"
		}
		each.Add(number, strconv.Itoa(int(c.Generation)), phrase.Known(c.Start, phrase.Duration), pause, moved(c, inBytes),
			phrase.Known(c.PinsMet, phrase.Count), phrase.Known(c.PinsOpen, phrase.Count),
			phrase.Known(c.BlocksTaken, phrase.Count), phrase.Known(c.BlocksFreed, phrase.Count),
			phrase.Known(c.FootprintBytes, phrase.Size), phrase.Known(c.FreeBytes, phrase.Size), phrase.Known(c.CommittedBytes, phrase.Size),
			phrase.Known(c.Reason, func(reason string) string { return reason }))
	}
	return render.WithoutUnknownColumns(each)
}

// moved counts objects in every row if the bytes of any are unknown.
func moved(c analyze.TimelineCollections, inBytes bool) string {
	if inBytes {
		return phrase.Known(c.MovedBytes, phrase.Size)
	}
	return phrase.Known(c.Moves, func(moves uint64) string { return phrase.Plural(moves, "object") })
}

func (p *page) collectionNotes(generations []analyze.TimelineCollections, inBytes bool) {
	var missing []string
	if !inBytes {
		missing = append(missing, "bytes moved")
	}
	if !slices.ContainsFunc(generations, func(g analyze.TimelineCollections) bool { return g.PinsMet != nil }) {
		missing = append(missing, "the collector's own count of pins")
	}
	if len(missing) > 0 {
		p.Note("Not recorded: " + strings.Join(missing, ", ") + ".")
	}
}

func (p *page) moments(t *analyze.Timeline, leftOut int) {
	if len(t.Moments) == 0 || t.Duration == nil {
		return
	}
	p.Heading("Snapshots and marks")
	rows := render.NewTable(render.FigureColumn("time"), render.TextColumn("what"), render.TextColumn("label"))
	for _, m := range t.Moments {
		what := m.Kind
		if m.Snapshot > 0 {
			what += " @" + strconv.Itoa(m.Snapshot)
		} else if m.Bytes > 0 {
			what += " (" + phrase.Size(m.Bytes) + ")"
		}
		rows.Add(phrase.Known(m.Time, phrase.Duration), what, m.Label)
	}
	p.Table(rows)
	p.leftOut(leftOut, "row")
	if t.MomentsLeftOut > 0 {
		p.Note(fmt.Sprintf("Only dump and export list the %s.", phrase.Plural(t.MomentsLeftOut, "later mark")))
	}
}
