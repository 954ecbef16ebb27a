package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
)

// Timeline shows a recording's history.
func Timeline(out Output, whole *analyze.Timeline) error {
	shown := *whole
	var moreSites, moreCollections, moreMoments int
	shown.Sites, moreSites = top(out, whole.Sites, defaultRows)
	shown.Collections, moreCollections = top(out, whole.Collections, defaultRows)
	shown.Moments, moreMoments = top(out, whole.Moments, defaultRows)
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
		facts = append(facts, fmt.Sprintf("%s, %s still open", plural(pins, "pin"), count(open)))
	}
	text := "Collections, blocks and pin lifetimes were not recorded: this capture has no history."
	if t.Periods != nil {
		if len(facts) == 0 {
			facts = []string{plural(t.Events, "event")}
		}
		text = strings.Join(facts, "; ") + "."
		if t.Duration != nil {
			text = "In " + duration(*t.Duration) + ": " + text
		}
	}
	if t.Complete {
		p.lead(neutral, text)
	} else {
		p.lead(caution, text+" The recording is incomplete: counts are at least these, and a pin may only seem to be open.")
	}
}

func collectionsFact(generations []analyze.TimelineCollections) string {
	var collections uint64
	var pause time.Duration
	for _, g := range generations {
		if collections += g.Count; g.Pause != nil {
			pause += *g.Pause
		}
	}
	if pause == 0 {
		return plural(collections, "collection")
	}
	return fmt.Sprintf("%s, pausing for %s", plural(collections, "collection"), duration(pause))
}

func (p *page) lifetimes(t *analyze.Timeline, leftOut int) {
	p.heading("Pin lifetimes by site")
	if t.Sites == nil {
		p.paragraph("Pins and unpins were " + notRecorded + ".")
		return
	}
	rows := newTable(figureColumn("pins"), figureColumn("open"), figureColumn("median"), figureColumn("longest"), figureColumn("survived"), textColumn("site"))
	for _, site := range t.Sites {
		rows.add(lifetimeCells(site, siteName(site))...)
	}
	if t.RuntimePins.Pins > 0 {
		rows.add(lifetimeCells(*t.RuntimePins, "(the runtime's own)")...)
	}
	if len(rows.rows) == 0 {
		p.paragraph("Nothing was pinned, except perhaps from a stack.")
		return
	}
	p.table(rows)
	p.leftOut(leftOut, "site")
	p.note("Survived is the most collections that one pin lasted through.")
}

func siteName(site analyze.TimelineSite) string {
	switch {
	case site.Site != nil:
		return *site.Site
	case site.Older:
		return "(older than the recording)"
	}
	return "(site " + notRecorded + ")"
}

func lifetimeCells(site analyze.TimelineSite, name string) []string {
	median, longest := known(site.Median, duration), known(site.Longest, duration)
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
	return []string{count(site.Pins), count(site.Open), median, longest, known(site.Survived, count), name}
}

func signedSize(bytes int64) string { return size(uint64(max(bytes, 0))) }

func (p *page) periods(periods []analyze.TimelinePeriod) {
	p.heading("Over time")
	hasBlocks := slices.ContainsFunc(periods, func(period analyze.TimelinePeriod) bool { return period.Blocks != nil })
	if !hasBlocks && periods[0].OpenPins == nil {
		p.paragraph("Blocks taken and freed were " + notRecorded + ".")
		return
	}
	charted, format := "peak pins", count[int64]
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
	t := newTable(figureColumn("until"), figureColumn("GCs"), figureColumn("open pins"), figureColumn("blocks"), figureColumn("reserved"),
		figureColumn("peak"), textColumn(charted))
	for _, period := range periods {
		row := []string{
			known(period.End, duration), known(period.Collections, count), known(period.OpenPins, count), known(period.Blocks, count),
			known(period.ReservedBytes, signedSize), known(peak(period), format), levelBar(peak(period), highest),
		}
		quiet := period.Collections == nil || *period.Collections == 0
		if last := len(t.rows) - 1; quiet && last >= 0 && slices.Equal(row[1:], t.rows[last][1:]) {
			t.rows = t.rows[:last] // one row stands for a stretch in which nothing changes
		}
		t.add(row...)
	}
	p.table(withoutUnknownColumns(t))
	if !hasBlocks {
		p.note("Blocks taken and freed were " + notRecorded + ".")
	}
}

func levelBar(level *int64, highest int64) string {
	const columns = 20
	if level == nil || *level <= 0 {
		return ""
	}
	return strings.Repeat("#", max(int(columns*float64(*level)/float64(highest)+0.5), 1))
}

// withoutUnknownColumns drops the columns in which nothing was recorded.
func withoutUnknownColumns(t table) table {
	for i := len(t.columns) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(t.rows, func(row []string) bool { return row[i] != "-" }) {
			t.columns = slices.Delete(t.columns, i, i+1)
			for r := range t.rows {
				t.rows[r] = slices.Delete(t.rows[r], i, i+1)
			}
		}
	}
	return t
}

func (p *page) collections(t *analyze.Timeline, leftOut int) {
	p.heading("Collections")
	if t.Collections == nil {
		p.paragraph("Collections were " + notRecorded + ".")
		return
	} else if len(t.Collections) == 0 {
		p.paragraph("There was none.")
		return
	}
	inBytes := !slices.ContainsFunc(t.Generations, func(g analyze.TimelineCollections) bool { return g.MovedBytes == nil })
	totals := newTable(figureColumn("generation"), figureColumn("count"), figureColumn("pause"), figureColumn("longest"), figureColumn("moved"))
	for _, g := range t.Generations {
		totals.add(strconv.Itoa(int(g.Generation)), count(g.Count), known(g.Pause, duration), known(g.LongestPause, duration), moved(g, inBytes))
	}
	p.table(withoutUnknownColumns(totals))

	each := newTable(figureColumn("GC"), figureColumn("gen"), figureColumn("start"), figureColumn("pause"), figureColumn("moved"),
		figureColumn("pins met"), figureColumn("pins"), figureColumn("+blocks"), figureColumn("-blocks"))
	for _, c := range t.Collections {
		number, pause := strconv.FormatUint(c.Number, 10), known(c.Pause, duration)
		if c.Count > 1 {
			number += " +" + count(c.Count-1)
		}
		if c.Concurrent == c.Count {
			pause = "concurrent"
		}
		each.add(number, strconv.Itoa(int(c.Generation)), known(c.Start, duration), pause, moved(c, inBytes),
			known(c.PinsMet, count), known(c.PinsOpen, count), known(c.BlocksTaken, count), known(c.BlocksFreed, count))
	}
	p.table(withoutUnknownColumns(each))
	p.leftOut(leftOut, "row")
	p.collectionNotes(t.Generations, inBytes)
}

// moved counts objects in every row if the bytes of any are unknown.
func moved(c analyze.TimelineCollections, inBytes bool) string {
	if inBytes {
		return known(c.MovedBytes, size)
	}
	return known(c.Moves, func(moves uint64) string { return plural(moves, "object") })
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
		p.note("Not recorded: " + strings.Join(missing, ", ") + ".")
	}
}

func (p *page) moments(t *analyze.Timeline, leftOut int) {
	if len(t.Moments) == 0 || t.Duration == nil {
		return
	}
	p.heading("Snapshots and marks")
	rows := newTable(figureColumn("time"), textColumn("what"), textColumn("label"))
	for _, m := range t.Moments {
		what := m.Kind
		if m.Snapshot > 0 {
			what += " @" + strconv.Itoa(m.Snapshot)
		} else if m.Bytes > 0 {
			what += " (" + size(m.Bytes) + ")"
		}
		rows.add(known(m.Time, duration), what, m.Label)
	}
	p.table(rows)
	p.leftOut(leftOut, "row")
	if t.MomentsLeftOut > 0 {
		p.note(fmt.Sprintf("Only dump and export list the %s.", plural(t.MomentsLeftOut, "later mark")))
	}
}
