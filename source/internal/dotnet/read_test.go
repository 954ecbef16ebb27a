package dotnet_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace/nettracetest"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var handlePurposes = []string{"Channel", "Leak", "Literal", "Computed", "Retargeted", "Bare"}

func hasNote(c *heaptest.Capture, topic snapshot.Topic, text string) bool {
	return slices.ContainsFunc(c.Notes, func(n snapshot.Note) bool { return n.Topic == topic && strings.Contains(n.Text, text) })
}

func TestPinsAreThoseOfTheLedger(t *testing.T) {
	for _, name := range []string{"launch-net10", "launch-net8", "attach-net10", "gcdump-keywords-net8"} {
		t.Run(name, func(t *testing.T) {
			c, ledger := read(t, traceOf(t, name)), ledgerOf(t, name)
			dotnettest.CheckSound(t, c)
			heap := c.Heaps[0]
			// Seventy of these are bare objects, like the runtime's own.
			if diff := cmp.Diff(dotnettest.Pinned(ledger, handlePurposes...), dotnettest.PinnedIn(heap, snapshot.PinHandle)); diff != "" {
				t.Errorf("handle pins (-want +got):\n%s", diff)
			}
			if own := runtimeHandles(c, heap); !slices.Equal(own, []string{"System.Object"}) {
				t.Errorf("the runtime pins %v", own)
			}
			fixed := dotnettest.Pinned(ledger, "Fixed")[0]
			if !slices.ContainsFunc(heap.Pins, func(p snapshot.Pin) bool { return p.Object == fixed && c.Site(p.Stack) == "Workload.Reader.Read" }) {
				t.Error("the fixed statement's method is not named")
			}
			literal := dotnettest.Pinned(ledger, "Literal")[0]
			if !slices.Contains(heap.Annotations, snapshot.Annotation{Object: literal, Flags: snapshot.Literal}) || !slices.Contains(permanent(heap), literal) {
				t.Error("the literal is not marked")
			}
			if slices.Contains(permanent(heap), dotnettest.Pinned(ledger, "Computed")[0]) {
				t.Error("a computed string is permanent")
			}
			if got := len(dotnettest.PinnedIn(heap, snapshot.PinHeap)); got != 10 && !heap.NoBlocks {
				t.Errorf("%d of the application's objects are on the pinned heap, want 10", got)
			}
		})
	}
}

func TestRootsAndWeakThings(t *testing.T) {
	c := read(t, traceOf(t, "attach-net10"))
	heap, objects := c.Heaps[0], c.Heaps[0].ByAddress()
	typeAt := func(address snapshot.Address) string { return c.Types[objects[address].Type] }
	var statics, links []string
	for _, root := range heap.Roots {
		if name := c.Symbols[root.Name].Text; name == "tableKey" && root.Kind == snapshot.OwnerStatic {
			statics = append(statics, typeAt(root.Object))
		}
		if root.Kind == snapshot.OwnerRuntime && typeAt(root.Object) != "System.Object[]" {
			t.Errorf("the runtime holds a %s", typeAt(root.Object))
		}
	}
	for _, link := range heap.Links {
		if typeAt(link.From) == "Key" && link.Kind == snapshot.Ephemeron {
			links = append(links, typeAt(link.To))
		}
	}
	if !slices.Equal(statics, []string{"Key"}) || !slices.Equal(links, []string{"Value"}) {
		t.Errorf("the static holds %v, and live keys lead to %v", statics, links)
	}
	if !hasNote(c, snapshot.TopicSites, "--pin-stacks") || !hasNote(c, snapshot.TopicValues, "record dotnet") {
		t.Errorf("notes: %v", c.Notes)
	}
	if c.Origin.Traits.Has(snapshot.HasPinEvents) || slices.ContainsFunc(heap.Pins, func(p snapshot.Pin) bool { return p.Timing != snapshot.StartUnknown }) {
		t.Error("a trace without handle events tells of ages")
	}
}

func TestHistoryFromStartUp(t *testing.T) {
	// .NET 8 walks twice for each request, and in a raw trace every walk counts.
	for name, snapshots := range map[string]int{"launch-net10": 2, "launch-net8": 4} {
		c := read(t, traceOf(t, name))
		if followed := dotnettest.CheckSound(t, c); len(c.Heaps) != snapshots || followed < 1000 {
			t.Fatalf("%s: %d snapshots, %d objects followed", name, len(c.Heaps), followed)
		}
		made, open := map[string]int{}, map[string]int{}
		for _, event := range c.EventsOf(snapshot.EventPin) {
			made[c.Site(event.Stack)]++
		}
		for _, pin := range c.Heaps[snapshots-1].Pins {
			open[c.Site(pin.Stack)]++
		}
		const channels, brief = "Workload.Channels.Open", "Workload.Oddities.PinBriefly"
		if made[channels] != 100 || open[channels] != 50 || made[brief] != 5 || open[brief] != 0 {
			t.Errorf("%s: made %v, open %v", name, made, open)
		}
		if met := c.EventsOf(snapshot.EventPinsMet); len(met) != len(c.EventsOf(snapshot.EventCollectionEnd)) {
			t.Errorf("%s: %d counts of pins", name, len(met))
		}
	}
}

func TestWithoutGenerationRanges(t *testing.T) {
	c := read(t, traceOf(t, "gcdump-keywords-net8"))
	if heap := c.Heaps[0]; !heap.NoBlocks || len(heap.Blocks) > 0 || heap.Figure(snapshot.FigureFootprint) > 0 || !hasNote(c, snapshot.TopicBlocks, "not recorded") {
		t.Errorf("%+v, notes %v", heap.SnapshotEnd, c.Notes)
	}
	if traits := c.Origin.Traits; traits&(snapshot.HasMoveEvents|snapshot.HasReclaimEvents|snapshot.HasBlockEvents) != 0 {
		t.Errorf("traits %b", traits)
	}
	// The same objects are frozen whether or not ranges tell.
	for _, name := range []string{"attach-net10", "launch-net8"} {
		events := nettracetest.Events(t, traceOf(t, name))
		with := read(t, nettracetest.Trace(events))
		without := read(t, nettracetest.Trace(slices.DeleteFunc(events, isEvent(21, 22, 23))))
		if diff := cmp.Diff(permanent(with.Heaps[0]), permanent(without.Heaps[0])); diff != "" {
			t.Errorf("%s (-with +without):\n%s", name, diff)
		}
	}
}

func isEvent(ids ...uint32) func(nettrace.Event) bool {
	return func(e nettrace.Event) bool {
		return e.Kind != nil && e.Kind.Provider == dotnet.RuntimeProvider && slices.Contains(ids, e.Kind.ID)
	}
}

// rewritten reads a capture whose events were changed.
func rewritten(t *testing.T, name string, change func([]nettrace.Event) []nettrace.Event) *heaptest.Capture {
	t.Helper()
	return read(t, nettracetest.Trace(change(nettracetest.Events(t, traceOf(t, name)))))
}

func TestHarmlessVariationsChangeNothing(t *testing.T) {
	heaptest.Slow(t)
	want := rewritten(t, "launch-net10", slices.Clone)
	for name, change := range map[string]func([]nettrace.Event) []nettrace.Event{
		"later versions append fields": func(events []nettrace.Event) []nettrace.Event {
			for i := range events {
				events[i].Payload = append(events[i].Payload, "new fields"...)
			}
			return events
		},
		"another provider has the same ids": func(events []nettrace.Event) (both []nettrace.Event) {
			for _, event := range events {
				other := event
				other.Kind = &nettrace.Kind{Provider: "Other", ID: event.Kind.ID}
				both = append(both, event, other)
			}
			return both
		},
		"threads are written one after another": func(events []nettrace.Event) []nettrace.Event {
			slices.SortStableFunc(events, func(a, b nettrace.Event) int { return int(b.Thread) - int(a.Thread) })
			return events
		},
	} {
		if diff := cmp.Diff(want.Records, rewritten(t, "launch-net10", change).Records); diff != "" {
			t.Errorf("%s (-want +got):\n%.2000s", name, diff)
		}
	}
}

func TestOnlyForcedFullWalksAreSnapshots(t *testing.T) {
	for name, start := range map[string][3]uint32{"young": {1, 1, 0}, "not induced": {2, 0, 0}, "during a background one": {2, 1, 2}} {
		c := rewritten(t, "attach-net10", func(events []nettrace.Event) []nettrace.Event {
			copy(events[slices.IndexFunc(events, isEvent(1))].Payload[4:], nettracetest.Pack(start))
			return events
		})
		if len(c.Heaps) != 0 || !hasNote(c, snapshot.TopicSnapshots, "no heap walk") {
			t.Errorf("%s: %d snapshots, notes %v", name, len(c.Heaps), c.Notes)
		}
	}
}

func TestWithoutTypeNamesOrRundown(t *testing.T) {
	c := rewritten(t, "attach-net10", func(events []nettrace.Event) []nettrace.Event {
		return slices.DeleteFunc(events, func(e nettrace.Event) bool { return isEvent(15)(e) || strings.HasSuffix(e.Kind.Provider, "Rundown") })
	})
	if !hasNote(c, snapshot.TopicGeneral, "other sessions") || !hasNote(c, snapshot.TopicSites, "rundown") {
		t.Errorf("notes: %v", c.Notes)
	}
	heap := c.Heaps[0]
	if diff := cmp.Diff(dotnettest.Pinned(ledgerOf(t, "attach-net10"), handlePurposes...), dotnettest.PinnedIn(heap, snapshot.PinHandle)); diff != "" {
		t.Errorf("handle pins (-want +got):\n%s", diff)
	}
	if got, name := len(dotnettest.PinnedIn(heap, snapshot.PinHeap)), c.Types[heap.Objects[0].Type]; got != 10 || !strings.HasPrefix(name, "(type 0x") {
		t.Errorf("%d objects on the pinned heap; a type is called %q", got, name)
	}
}
