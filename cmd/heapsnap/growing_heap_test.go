package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// growingLog sketches a snapshot for each count of entries, which hold a megabyte of text
// each. A constant table has more text than they ever do.
func growingLog(entries ...int) string {
	var sketch strings.Builder
	sketch.WriteString("type List framework container\ntype Text framework\n")
	for _, count := range entries {
		sketch.WriteString("block never-moves\nfixed Text 8MB\nroot static table fixed\nlog Log 32 entries->list\nroot static audit log\nlist List 64")
		for i := range count {
			fmt.Fprintf(&sketch, " ->entry%d", i)
		}
		for i := range count {
			fmt.Fprintf(&sketch, "\nentry%d Entry 400kB text->text%[1]d\ntext%[1]d Text 1MB", i)
		}
		sketch.WriteString("\nsnapshot\n")
	}
	return sketch.String()
}

func TestGrowingHeap(t *testing.T) {
	for _, test := range []struct {
		entries []int
		want    string
	}{
		{[]int{1, 3, 5, 7}, "growing-heap: warning"},
		{[]int{1, 2, 3}, "healthy: info"},
		{[]int{1, 7}, "healthy:"},             // too few snapshots
		{[]int{1, 4, 7, 7}, "healthy:"},       // a cache that has filled
		{[]int{1, 7, 2, 3, 2, 7}, "healthy:"}, // a queue
		{[]int{7, 5, 3, 1}, "healthy:"},
	} {
		file := sketchFile(t, growingLog(test.entries...))
		d := runJSON[analyze.Diagnosis](t, exitDone, "analyze", file)
		got := d.Verdict + ":"
		for _, f := range d.Findings {
			got += " " + string(f.Severity)
		}
		sameAs(t, fmt.Sprint(test.entries), got, test.want)
		sameAs(t, "check's exit code", heapsnap("check", file).code, exitDone)
	}

	file := sketchFile(t, growingLog(1, 3, 5, 7))
	const holder = "Entry (field text) of Log (field entries) in static audit"
	wantText(t, []string{"analyze", file}, "Text objects grew steadily from 9 MB to 15 MB over 4 snapshots, held by "+holder, "Also growing there: Entry.")
	wantText(t, []string{"top", file, "--by", "holder", "--where", "type=Text"}, "8 MB 53% 1 Text static table 7 MB 47% 7 Text "+holder)
	for _, args := range [][]string{{file}, {file + "@1", sketchFile(t, growingLog(7))}} {
		wantText(t, append([]string{"diff"}, args...), "6 MB more is held by "+holder, "+2.4 MB +6 Entry Log (field entries) in static audit")
	}
}

func TestAHealthyVerdictSaysWhatTheHeapIs(t *testing.T) {
	sketch := `type List framework container
		type Host framework
		type Cache framework
		block never-moves
		host Host 64 ->scope
		scope Host 64 ->shop ->cache
		root static s_hosts host
		cache Cache 64 ->table
		table List 64 ->value
		value List 200kB
		shop Shop 64 orders->orders
		dead Order 900kB
		orders List 64`
	for i := range 300 {
		sketch += fmt.Sprintf(" ->order%d", i)
	}
	for i := range 300 {
		sketch += fmt.Sprintf("\norder%d Order 1kB ->lines%[1]d\nlines%[1]d List 2kB", i)
	}
	text := wantText(t, []string{"analyze", sketchFile(t, sketch)}, "No pin trouble", "900 kB 45% Order Shop (field orders) 200 kB 10% List Cache heapsnap top")
	if strings.Contains(text, "s_hosts") {
		t.Errorf("the framework's static is named:\n%s", text)
	}
}

// subscribers sketches a snapshot for each count of calculators. Each has subscribed to an
// event of the framework's, which only a long chain of the framework's objects leads to.
func subscribers(counts ...int) string {
	var sketch strings.Builder
	sketch.WriteString("type Monitor framework\ntype Tracker framework\ntype Action framework container\ntype Object[] framework container\n")
	for _, count := range counts {
		sketch.WriteString("block never-moves\nroot static s_hosts host0 framework\n")
		for i := range 6 {
			fmt.Fprintf(&sketch, "host%d Host%[1]d 64 next->host%d\ntype Host%[1]d framework\n", i, i+1)
		}
		sketch.WriteString("host6 Monitor 64 onChange->event\nevent Action 64 list->list\nlist Object[] 64")
		for i := range count {
			fmt.Fprintf(&sketch, " ->tracker%d", i)
		}
		for i := range count {
			fmt.Fprintf(&sketch, "\ntracker%d Tracker 32 listener->action%[1]d\naction%[1]d Action 64 target->calculator%[1]d", i)
			fmt.Fprintf(&sketch, "\ncalculator%d Calculator 40 rates->rates%[1]d\nrates%[1]d Rates 100kB", i)
		}
		sketch.WriteString("\nsnapshot\n")
	}
	return sketch.String()
}

func TestGrowthNamesWhereItsHoldersPileUp(t *testing.T) {
	file := sketchFile(t, subscribers(10, 40, 70))
	wantText(t, []string{"analyze", file}, "held by Calculator (field rates). Instances of Calculator pile up in Monitor (field onChange).", "--all --where type=Calculator")
	wantText(t, []string{"paths", file, "--all", "--where", "type=Calculator"}, "6 steps inside the framework -> next: Monitor -> onChange: Action")
	wantText(t, []string{"check", file}, "Passed", "Rates objects grow steadily", "a limit on object_bytes")

	// One log holds all the entries, so nothing lies above it to be named.
	d := runJSON[analyze.Diagnosis](t, exitDone, "analyze", sketchFile(t, growingLog(1, 30, 60)))
	sameAs(t, "a keeper is named", d.Findings[0].HeapGrowth.KeptBy != nil, false)
}

func TestALargestHolderNamesWhatItMostlyHolds(t *testing.T) {
	const writer = "Shop.Printing.Documents.Portable.Writer"
	sketch := "type List framework container\nblock never-moves\nroot static scope list\nstray Router 5kB\nlist List 64 ->stray"
	for i := range 600 {
		sketch += fmt.Sprintf(" ->writer%d", i)
	}
	for i := range 600 {
		sketch += fmt.Sprintf("\nwriter%d %s 1kB", i, writer)
	}
	file := sketchFile(t, sketch)
	sameAs(t, "the type held", runJSON[analyze.Diagnosis](t, exitDone, "analyze", file).MainHolders[0].Type, writer)
	wantText(t, []string{"analyze", file}, "100% Writer static scope")
}

func TestADiffDoesNotTakeNewNamesForGrowth(t *testing.T) {
	heap := func(prefix, field, logSize string) string {
		return sketchFile(t, fmt.Sprintf(`block never-moves
			catalog Catalog 32 %[2]s->names
			names Text 5MB
			root static %[1]scatalog catalog
			log Text %[3]s
			root static %[1]slog log`, prefix, field, logSize))
	}
	// The first file is as a trace gives it, and the second as a dump does.
	d := runJSON[analyze.Difference](t, exitDone, "diff", heap("", "", "1MB"), heap("Shop.Program.", "names", "3MB"))
	if len(d.Holders) != 1 || d.Holders[0].Owner.Name != "log" || d.Holders[0].Before.Bytes != 1_000_000 {
		t.Errorf("only the log grew, but the holders are %+v", d.Holders)
	}
}

func TestANewPinDoesNotHideADiffsGrowth(t *testing.T) {
	const heap = "block never-moves\nlog Text %s\nroot static log log\n"
	before := sketchFile(t, fmt.Sprintf(heap, "1MB"))
	after := sketchFile(t, fmt.Sprintf(heap, "9MB")+"buffer Bytes 4kB\nroot static pool buffer\npin handle buffer")
	wantText(t, []string{"diff", before, after}, "1 pinned object added", "8 MB more is held by static log")
}

func TestAnOrdinaryLeakNamesItsStatic(t *testing.T) {
	file := heaptest.Case(t, "service", "ordinary-leak.heapsnap")
	headline := runJSON[struct{ Headline string }](t, exitDone, "analyze", file).Headline
	sameAs(t, "the headline names audit", strings.Contains(headline, "held by static audit"), true)
	sameAs(t, "check's exit code", heapsnap("check", file).code, exitDone)
}

func TestADiffOfManyObjectsEstimatesItsHolders(t *testing.T) {
	// The entries of two lists lie in turn, and only one list grows.
	heap := func(growing int) string {
		return savedAs(t, "many.heapsnap", fileOf(t, &sim.Run{Workload: func(m *sim.Machine) {
			const constant = 150_000
			array, text := m.Type("Text[]"), m.Type("Text")
			fixed, log := m.NewArray(array, constant), m.NewArray(array, growing)
			m.SetStatic("fixed", fixed)
			m.SetStatic("log", log)
			for i := range constant {
				m.In("add", func() {
					m.Set(fixed, i, m.NewBytes(text, 40))
					if i < growing {
						m.Set(log, i, m.NewBytes(text, 40))
					}
				})
			}
			m.Snapshot("end")
		}}))
	}
	d := runJSON[analyze.Difference](t, exitDone, "diff", heap(20_000), heap(150_000))
	first := d.Holders[0]
	got, want := float64(first.After.Bytes-first.Before.Bytes), float64(d.After.Heap.Bytes-d.Before.Heap.Bytes)
	// With 16,000 samples, the standard error is about 1%.
	if !d.HoldersEstimated || first.Owner.Name != "log" || math.Abs(got-want) > want/20 {
		t.Errorf("the heap grew by %.0f bytes, but the first holder is %+v, which grew by %.0f", want, first.Owner, got)
	}
}
