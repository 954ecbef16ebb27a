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
