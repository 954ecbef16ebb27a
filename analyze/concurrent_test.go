package analyze

import (
	"context"
	"encoding/json"
	"sync"
	"testing"

	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A question asks a Heap something, and returns the answer as text.
type question func(*Heap) string

func everyQuestion(t *testing.T) []question {
	literals, large := selectorOf(t, "literal"), selectorOf(t, "size>1000")
	trapped, err := ParseLimit(MetricTrappedBytes, "1")
	if err != nil {
		t.Fatal(err)
	}
	budget := Budget{Limits: []Limit{trapped}}
	return []question{
		func(h *Heap) string { return asJSON(h.Subject()) },
		func(h *Heap) string { return asJSON(h.Diagnose()) },
		func(h *Heap) string { return asJSON(h.Findings(large)) },
		func(h *Heap) string { return asJSON(h.Pins(Selector{})) },
		func(h *Heap) string { return asJSON(h.Groups(Selector{}, Keys()...)) },
		func(h *Heap) string { return asJSON(h.Paths(PathOptions{})) },
		func(h *Heap) string { return asJSON(h.Paths(PathOptions{Where: large, AllObjects: true})) },
		func(h *Heap) string { return asJSON(h.Fragmentation(literals, large)) },
		func(h *Heap) string { return asJSON(h.Release(large)) },
		func(h *Heap) string { return asJSON(h.Profile(Selector{})) },
		func(h *Heap) string { return asJSON(h.MapSpaces(100)) },
		func(h *Heap) string { return asJSON(h.MapBlock(h.Fragmentation().Spaces[0].Blocks[0].Address, 100)) },
		func(h *Heap) string { return asJSON(h.Trend()) },
		func(h *Heap) string { return asJSON(budget.Check(h.Measure(budget), nil)) },
		func(h *Heap) string { return asJSON(Budget{}.Check(h.Measure(Budget{}), nil)) },
		func(h *Heap) string { return asJSON(Diff(h, h, Selector{})) },
		func(h *Heap) string {
			dossiers, _ := h.Dossiers(Selector{}, 5)
			return asJSON(dossiers)
		},
		func(h *Heap) string {
			top, _ := h.Top(t.Context(), 10)
			return asJSON(top)
		},
	}
}

func asJSON[Result any](result Result) string {
	text, err := json.Marshal(result)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// Each answer must be the one that a fresh Heap gives to that question alone.
func TestOneHeapAnswersManyGoroutines(t *testing.T) {
	for _, scenario := range []string{"ffi-literals", "handle-leak"} {
		run, err := sim.NewRun(scenario, 1, "snapshots=3")
		if err != nil {
			t.Fatal(err)
		}
		capture := heaptest.NewCapture()
		if err := run.Send(t.Context(), capture); err != nil {
			t.Fatal(err)
		}
		load := func() *Heap { return loadStream(t, capture, LoadOptions{History: FullHistory}) }
		questions := everyQuestion(t)
		alone := lists.Map(questions, func(ask question) string { return ask(load()) })

		shared := load()
		var askers sync.WaitGroup
		for range 2 {
			for i, ask := range questions {
				askers.Go(func() {
					if got := ask(shared); got != alone[i] {
						t.Errorf("%s, question %d: got %.300s, want %.300s", scenario, i, got, alone[i])
					}
				})
			}
		}
		askers.Wait()
	}
}

func TestWorkThatWasCanceledIsDoneOnceByTheNextCaller(t *testing.T) {
	runs := 0
	work := onceUnlessCanceled(func(context.Context) (*int, error) {
		runs++
		if runs == 1 {
			return nil, context.Canceled
		}
		return new(runs), nil
	})
	if _, err := work(t.Context()); err == nil {
		t.Fatal("the first call did not fail")
	}
	for range 2 {
		if got, err := work(t.Context()); err != nil || *got != 2 {
			t.Fatalf("got %v, %v after %d runs", got, err, runs)
		}
	}
}
