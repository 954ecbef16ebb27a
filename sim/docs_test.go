package sim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func manual(t *testing.T) string {
	return string(heaptest.ReadFile(t, heaptest.Repo(t, "docs", "simulator.md")))
}

// requireInManual checks that one of the manual's tables has these figures side by side.
func requireInManual(t *testing.T, figures ...uint64) {
	t.Helper()
	cells := "|"
	for _, figure := range figures {
		cells += " " + humanize.Comma(int64(figure)) + " |"
	}
	if !strings.Contains(manual(t), cells) {
		t.Errorf("docs/simulator.md has no row with %s", cells)
	}
}

func TestManualNamesEveryScenarioAndHeapSetting(t *testing.T) {
	var names []string
	for _, s := range sim.Scenarios() {
		names = append(names, s.Name+"` | `"+string(s.Collector))
	}
	for _, s := range sim.HeapSettings() {
		names = append(names, s.Key)
	}
	text := manual(t)
	if missing := slices.DeleteFunc(names, func(name string) bool { return strings.Contains(text, "| `"+name+"` |") }); len(missing) > 0 {
		t.Errorf("docs/simulator.md has no rows for %q", missing)
	}
}

func TestManualShowsTheExampleThatRuns(t *testing.T) {
	_, code, _ := strings.Cut(manual(t), "```go")
	code, _, _ = strings.Cut(code, "```")
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if code == "" || !strings.Contains(squeeze(string(heaptest.ReadFile(t, "example_test.go"))), squeeze(code)) {
		t.Error("the workload in docs/simulator.md is not the one in example_test.go")
	}
}
