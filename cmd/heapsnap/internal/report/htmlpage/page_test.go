package htmlpage

import (
	"bytes"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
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

func loaderOf(t testing.TB, stream snapshot.Stream) Loader {
	return func(number int) (*analyze.Heap, error) {
		return analyze.Load(t.Context(), stream, analyze.LoadOptions{Snapshot: number, History: analyze.FullHistory})
	}
}

func written(t testing.TB, page *Page) string {
	t.Helper()
	var text strings.Builder
	if err := page.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func diagnosisPage(t testing.TB, load Loader) *Page {
	t.Helper()
	page, err := Diagnosis(t.Context(), "app.heapsnap", 0, load)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func diagnosisHTML(t testing.TB, heap *analyze.Heap) string {
	t.Helper()
	return written(t, diagnosisPage(t, func(int) (*analyze.Heap, error) { return heap, nil }))
}

func differencePage(before, after *analyze.Heap) *Page {
	var all analyze.Selector
	return Difference(analyze.Diff(before, after, all), all, []string{"old", heaptest.HostileName}, heaptest.HostileName, 0)
}

func differenceHTML(t testing.TB, before, after *analyze.Heap) string {
	t.Helper()
	return written(t, differencePage(before, after))
}

func TestEveryStyleAndScriptIsInThePage(t *testing.T) {
	files, err := assets.ReadDir("assets")
	if err != nil {
		t.Fatal(err)
	}
	embedded := slices.DeleteFunc(lists.Map(files, fs.DirEntry.Name), func(name string) bool { return strings.HasSuffix(name, ".html") })
	if joined := slices.Sorted(slices.Values(slices.Concat(styleFiles, headScriptFiles, scriptFiles))); !slices.Equal(joined, embedded) {
		t.Errorf("the page joins %v, but the files are %v", joined, embedded)
	}
}

func TestPagesSayWhatIsUnknown(t *testing.T) {
	partial, blockless := heaptest.ThreePins(), heaptest.ThreePins()
	partial.End.Incomplete, blockless.End.NoBlocks = "it was cut", true
	for _, test := range []struct {
		page string
		want []string
	}{
		{diagnosisHTML(t, loadForPage(t, partial)), []string{"there is no verdict", "it was cut", "at least 3", "Heap map: not drawn"}},
		{diagnosisHTML(t, loadForPage(t, blockless)), []string{">Unknown<", "Heap map: not drawn", "Owner of Zebra.Read"}},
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
	trend := newTrend(points, nil, map[int]*view{4321: {ID: "s4321"}})
	pins := trend.Charts[2]
	if top := pins.Grid[len(pins.Grid)-1]; top.Text != "10,000" || !strings.HasPrefix(pins.Line, "56.0,144.0 ") || !strings.HasSuffix(pins.Line, " 330.0,"+top.Y) {
		t.Errorf("the grid is %v, and the line %s", pins.Grid, pins.Line)
	}
	if len(trend.Table.Rows) != trendPoints+1 || !strings.Contains(trend.Note, "10,000 snapshots") || trend.Charts[0].Line != "" {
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

func TestStacksThatLookAlikeAreOne(t *testing.T) {
	file, err := heaptest.Sketch(`
		frame Pool.Run framework
		frame Timer.Fire framework
		block slides-within-block
		a Buffer 64
		b Buffer 64
		pin handle a site=Read site=Pool.Run
		pin handle b site=Read site=Timer.Fire`)
	if err != nil {
		t.Fatal(err)
	}
	in, err := source.Open("-", source.Options{Stdin: bytes.NewReader(file)})
	if err != nil {
		t.Fatal(err)
	}
	if page := diagnosisHTML(t, loadForPage(t, in)); !strings.Contains(page, "<figcaption>2 pins</figcaption>") {
		t.Error("the page does not show the two pins under one stack")
	}
}

func TestAChartOfZerosHasNoOtherFigure(t *testing.T) {
	pins := newTrend([]analyze.TrendPoint{{Snapshot: 1}, {Snapshot: 2}}, nil, nil).Charts[2]
	if len(pins.Grid) != 1 || pins.Grid[0].Text != "0" {
		t.Errorf("the grid is %v", pins.Grid)
	}
}
