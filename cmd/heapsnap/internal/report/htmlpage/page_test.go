package htmlpage

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func loadForPage(t testing.TB, stream snapshot.Stream) *analyze.Heap {
	t.Helper()
	heap, err := analyze.Load(t.Context(), stream, analyze.LoadOptions{History: analyze.FullHistory})
	if err != nil {
		t.Fatal(err)
	}
	return heap
}

func diagnosisHTML(t testing.TB, heap *analyze.Heap) string {
	t.Helper()
	var page strings.Builder
	if err := Diagnosis(render.Output{Writer: &page, Format: render.HTML}, heap, heap.Diagnose(), "app.heapsnap"); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func differenceHTML(t testing.TB, before, after *analyze.Heap) string {
	t.Helper()
	var page strings.Builder
	var all analyze.Selector
	out := render.Output{Writer: &page, Format: render.HTML}
	if err := Difference(out, analyze.Diff(before, after, all), all, []string{"old", heaptest.HostileName}, heaptest.HostileName); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// mappedBytes sums the footprint and the trapped bytes in a page's last map.
func mappedBytes(t *testing.T, page string) (footprint, trapped uint64) {
	t.Helper()
	scripts := regexp.MustCompile(`<script type="application/json">([^<]*)</script>`).FindAllStringSubmatch(page, -1)
	var data struct {
		Spaces []struct{ Regions [][6]uint64 }
	}
	if err := json.Unmarshal([]byte(scripts[len(scripts)-1][1]), &data); err != nil {
		t.Fatal(err)
	}
	for _, space := range data.Spaces {
		for _, r := range space.Regions {
			footprint, trapped = footprint+r[0]+r[1]+r[2]+r[3]+r[4], trapped+r[2]
		}
	}
	return footprint, trapped
}

func TestPagesOfHugeHeapsAreSmallAndLoseNoByte(t *testing.T) {
	// Every pin has names of its own, which grow when they are escaped.
	huge := heaptest.HeapWithHoles{Blocks: 70_000, Pins: 12_000, Names: func(pin int) (string, string) {
		name := fmt.Sprint(pin, strings.Repeat("<+>", 40))
		return "Type" + name, "Site" + name
	}}
	var wantTrapped uint64
	for pin := range huge.Pins {
		wantTrapped += huge.Hole(pin)
	}
	heap := loadForPage(t, huge)
	for name, page := range map[string]string{"analyze": diagnosisHTML(t, heap), "diff": differenceHTML(t, loadForPage(t, heaptest.ThreePins()), heap)} {
		if len(page) > 5_000_000 {
			t.Errorf("%s: the page has %d bytes", name, len(page))
		}
		if footprint, trapped := mappedBytes(t, page); footprint != uint64(huge.Blocks)*10_000 || trapped != wantTrapped {
			t.Errorf("%s: the map shows %d bytes, %d trapped; want %d trapped", name, footprint, trapped, wantTrapped)
		}
		rows := strings.Count(page, `<tbody id="g`)
		if note := phrase.Count(huge.Pins-rows) + " more groups are left out"; rows < 100 || !strings.Contains(page, note) {
			t.Errorf("%s: the page has %d groups, and does not say %q", name, rows, note)
		}
	}
}

func TestPagesSayWhatIsUnknown(t *testing.T) {
	partial, blockless := heaptest.ThreePins(), heaptest.ThreePins()
	partial.End.Incomplete, blockless.End.NoBlocks = "it was cut", true
	for _, test := range []struct {
		page string
		want []string
	}{
		{diagnosisHTML(t, loadForPage(t, partial)), []string{"there is no verdict", "it was cut", "at least 3", "Heap map: there is none"}},
		{diagnosisHTML(t, loadForPage(t, blockless)), []string{">Unknown<", "Heap map: there is none", "Owner of Zebra.Read"}},
		{differenceHTML(t, loadForPage(t, heaptest.ThreePins()), loadForPage(t, partial)), []string{"what changed is unknown"}},
		{differenceHTML(t, loadForPage(t, blockless), loadForPage(t, blockless)), []string{"No difference.", "<b>not recorded</b>"}},
	} {
		for _, want := range test.want {
			if !strings.Contains(test.page, want) || strings.Contains(test.page, ">0 B<") {
				t.Errorf("a page lacks %q, or shows 0 B for what is unknown", want)
			}
		}
	}
}

func TestChartsAreToScaleAndBounded(t *testing.T) {
	points := make([]analyze.TrendPoint, 10_000)
	for i := range points {
		points[i] = analyze.TrendPoint{Snapshot: i + 1, PinnedObjects: uint64(i + 1)}
	}
	trend := newTrend(points, nil)
	pins := trend.Charts[2]
	if top := pins.Grid[len(pins.Grid)-1]; top.Text != "10,000" || !strings.HasPrefix(pins.Line, "56.0,144.0 ") || !strings.HasSuffix(pins.Line, " 330.0,"+top.Y) {
		t.Errorf("the grid is %v, and the line %s", pins.Grid, pins.Line)
	}
	if len(trend.Table.Rows) != trendPoints || !strings.Contains(trend.Note, "10,000 snapshots") || trend.Charts[0].Line != "" {
		t.Errorf("%d rows, the note %q, and a footprint that was not recorded: %q", len(trend.Table.Rows), trend.Note, trend.Charts[0].Line)
	}
}

func BenchmarkDiagnosisPage(b *testing.B) {
	heap := loadForPage(b, heaptest.HeapWithHoles{Blocks: 1_000_000, Pins: 100_000, Names: func(pin int) (string, string) {
		return fmt.Sprint("Type", pin%500), fmt.Sprint("Site", pin)
	}})
	for b.Loop() {
		b.ReportMetric(float64(len(diagnosisHTML(b, heap))), "page-bytes")
	}
}
