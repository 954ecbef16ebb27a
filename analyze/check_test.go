package analyze

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A gatePin is a pinned 100-byte object, above a hole of 900 bytes.
type gatePin struct {
	site    string
	kind    snapshot.PinKind
	age     time.Duration // negative for a lower bound, 0 if unknown
	orphan  bool
	literal bool
}

type gateHeap struct {
	pins []gatePin
	end  snapshot.SnapshotEnd
	loss bool
}

func (g gateHeap) measure(t *testing.T, b Budget) *Measurement {
	t.Helper()
	const now = time.Hour
	capture := heaptest.NewCapture()
	r := snapshot.NewRecorder(capture)
	r.Describe(snapshot.Origin{Runtime: "test", Traits: snapshot.HasClock | snapshot.HasPinEvents})
	r.Space(snapshot.Space{ID: 1, Name: "old", Policy: snapshot.SlidesWithinBlock})
	typ := r.Type("Buffer")
	r.BeginSnapshot(snapshot.SnapshotStart{Time: now})
	for i, p := range g.pins {
		block := snapshot.Address(1000 * (i + 1))
		pin := snapshot.Pin{Object: block + 900, Kind: p.kind, Since: now - p.age.Abs()}
		if p.site != "" {
			pin.Stack = r.Stack(r.Symbol(p.site))
		}
		if p.age > 0 {
			pin.Timing = snapshot.StartExact
		} else if p.age < 0 {
			pin.Timing = snapshot.StartBefore
		}
		var flags snapshot.Flags
		if p.literal {
			flags = snapshot.Literal
		}
		r.Object(pin.Object, 100, typ, flags)
		r.Pin(pin)
		if !g.end.NoBlocks {
			r.Block(snapshot.Block{Address: block, Reserved: 1000, Used: 1000, Space: 1})
		}
		if !p.orphan {
			r.Root(snapshot.Root{Object: pin.Object, Kind: snapshot.OwnerStatic, Name: r.Symbol("Cache")})
		}
	}
	r.EndSnapshot(g.end)
	if g.loss {
		r.Loss(snapshot.LossEvents, "some events were dropped")
	}
	if err := r.Flush(); err != nil {
		t.Fatal(err)
	}
	heap, err := Load(t.Context(), capture, LoadOptions{History: PinHistory})
	if err != nil {
		t.Fatal(err)
	}
	return heap.Measure(b)
}

// gateBudget reads "METRIC=LIMIT; where SELECTOR; ignore SELECTOR".
func gateBudget(t *testing.T, text string) (b Budget) {
	t.Helper()
	for part := range strings.SplitSeq(text, "; ") {
		var err error
		switch word, rest, _ := strings.Cut(part, " "); word {
		case "where":
			b.Where, err = ParseSelector(rest)
		case "ignore":
			b.Ignores = append(b.Ignores, Ignore{Reason: "known"})
			b.Ignores[len(b.Ignores)-1].Where, err = ParseSelector(rest)
		default:
			metric, amount, _ := strings.Cut(part, "=")
			b.Limits = append(b.Limits, Limit{})
			b.Limits[len(b.Limits)-1], err = ParseLimit(Metric(metric), amount)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return b
}

// gateSummary is the outcome, the value and the culprits.
func gateSummary(r LimitResult) string {
	text := string(r.Outcome)
	if r.Value != nil {
		text += fmt.Sprint(" ", *r.Value)
	}
	if r.AtLeast {
		text += "+"
	}
	for _, c := range r.Culprits {
		text += fmt.Sprintf(" %s:%d", c.Name, c.Value)
	}
	return text
}

func TestCheckOutcomes(t *testing.T) {
	pool, read := gatePin{site: "Pool", age: 50}, gatePin{site: "Read", age: 7, orphan: true}
	stack := gatePin{site: "Wait", kind: snapshot.PinStack, orphan: true}
	usual := gateHeap{pins: []gatePin{pool, pool, read, {site: "Name", age: 3, literal: true}, stack}}
	leaking := gateHeap{pins: append([]gatePin{read}, usual.pins...)}
	attached := gateHeap{pins: []gatePin{read, {age: -20}}}
	siteless := gateHeap{pins: []gatePin{{}, stack}}
	partial := gateHeap{pins: usual.pins, end: snapshot.SnapshotEnd{Incomplete: "cut"}}
	blockless := gateHeap{pins: usual.pins, end: snapshot.SnapshotEnd{NoBlocks: true}}
	lossy := gateHeap{pins: usual.pins, loss: true}

	for _, test := range []struct {
		heap     gateHeap
		baseline *gateHeap
		budget   string
		want     string
	}{
		// A value at its limit passes, and stack pins count nowhere.
		{usual, nil, "pinned_objects=4", "within 4"},
		{usual, nil, "pinned_objects=3", "over 4 Pool:2 Name:1 Read:1"},
		{usual, nil, "pinned_bytes=0.4kB", "within 400"},
		{usual, nil, "trapped_bytes=3599", "over 3600 Pool:1800 Name:900 Read:900"},
		{usual, nil, "pinned_literals=0", "over 1 Name:1"},
		{usual, nil, "orphan_pins=0", "over 1 Read:1"},
		{usual, nil, "pin_age=5ns", "over 50 Pool:50 Read:7"},
		{gateHeap{}, nil, "pin_age=0", "within 0"},

		{usual, nil, "pinned_objects=2; ignore site=Pool", "within 2"},
		{usual, nil, "trapped_bytes=0; where site!=Name; ignore orphan", "over 1800 Pool:1800"},

		{leaking, &usual, "pinned_objects=+0", "over 5 Read:2"},
		{leaking, &usual, "pinned_objects=+1", "within 5"},
		{leaking, &usual, "pinned_objects=+25%", "within 5"},
		{leaking, &usual, "pinned_objects=+24.9%", "over 5 Read:2"},
		{leaking, &usual, "pinned_objects=+0; ignore site=Pool", "over 3 Read:2"},
		{leaking, &usual, "pinned_objects=+0; ignore site=Read", "within 3"},
		{usual, &leaking, "pinned_objects=+0", "within 4"},
		{usual, &gateHeap{}, "orphan_pins=+1000%", "over 1 Read:1"},
		{usual, nil, "pinned_objects=+100", "undecided 4"},

		// What was not recorded never passes, but what is known can fail.
		{blockless, nil, "trapped_bytes=1GB", "undecided"},
		{usual, &blockless, "trapped_bytes=+1GB", "undecided 3600"},
		{siteless, nil, "pin_age=1h", "undecided"},
		{attached, nil, "pin_age=1h", "undecided"},
		{attached, nil, "pin_age=10ns", "over 20+ Cache:20"},
		{siteless, nil, "pinned_objects=9; where site=Wait", "undecided"},
		{attached, nil, "pinned_objects=2; where site=Read", "within 1+"},
		{attached, nil, "pinned_objects=1; where site=Read", "undecided"},
		{attached, nil, "pinned_objects=0; where site=Read", "over 1+ Read:1"},
		{attached, nil, "pinned_objects=0; where age>1s", "undecided"},
		{attached, nil, "pinned_objects=1; where age>10ns", "within 1"},
		{attached, nil, "pinned_objects=0; ignore age<1s", "over 1 Cache:1"},
		{attached, nil, "pinned_objects=0; ignore site!=Pool", "over 1 Cache:1"},
		{gateHeap{pins: []gatePin{{kind: snapshot.PinHeap}}}, nil, "pinned_objects=0; where site=Read", "within 0"},

		{lossy, nil, "pinned_objects=9", "incomplete 4"},
		{usual, &lossy, "pinned_objects=9", "incomplete 4"},
		{partial, nil, "pinned_objects=9", "undecided"},
		{partial, nil, "pinned_objects=0; where site=Pool", "over 2+ Pool:2"},
		{partial, nil, "orphan_pins=9", "undecided"},
		{partial, nil, "where all", "undecided"},
		{usual, nil, "where all", "within 0"},
	} {
		b := gateBudget(t, test.budget)
		var baseline *Measurement
		if test.baseline != nil {
			baseline = test.baseline.measure(t, b)
		}
		c := b.Check(test.heap.measure(t, b), baseline)
		r := c.Results[0]
		if got := gateSummary(r); got != test.want || c.Passed != strings.HasPrefix(test.want, "within") || r.Passed != c.Passed {
			t.Errorf("%s: got %q, passed %t; want %q", test.budget, got, c.Passed, test.want)
		}
		if explained := r.Reason != nil && !strings.HasSuffix(*r.Reason, " ") && *r.Reason != ""; explained != (r.Outcome == OutcomeUndecided) {
			t.Errorf("%s: the outcome is %s, and it has a reason: %t", test.budget, r.Outcome, explained)
		}
	}
}

func TestGrowthIsExactAndCannotOverflow(t *testing.T) {
	for _, test := range []struct {
		limit          string
		baseline, want uint64
	}{
		{"+29%", 100, 129},
		{"+0.1 %", 999, 999},
		{"+1,000%", 7, 77},
		{"+ 1 KiB", 1, 1025},
		{"+100000000000000000000%", 1 << 40, unbounded},
	} {
		if got := gateBudget(t, "pinned_bytes="+test.limit).Limits[0].allows(test.baseline); got != test.want {
			t.Errorf("%s over %d allows %d, want %d", test.limit, test.baseline, got, test.want)
		}
	}
}
