package analyze_test

import (
	"context"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

const (
	mb = 1_000_000

	oldSpace   snapshot.SpaceID = 1
	youngSpace snapshot.SpaceID = 2
	largeSpace snapshot.SpaceID = 3
)

// A process is a heap of one block, whose one pin traps so much, and the figures around it.
type process struct {
	live, trapped, heapLimit uint64
	figures                  map[snapshot.FigureKind]uint64
	// before is each space's footprint and free bytes before the collection.
	before map[snapshot.SpaceID][2]uint64
}

func (p process) diagnose(t interface{ Fatal(...any) }) analyze.Diagnosis {
	c := heaptest.NewCapture()
	r := snapshot.NewRecorder(c)
	r.Describe(snapshot.Origin{Runtime: "toy", HeapLimit: p.heapLimit})
	r.Space(snapshot.Space{ID: oldSpace, Name: "old", Policy: snapshot.SlidesWithinBlock})
	r.Space(snapshot.Space{ID: youngSpace, Name: "young", Policy: snapshot.SlidesWithinBlock, Refilled: true})
	r.Space(snapshot.Space{ID: largeSpace, Name: "large", Policy: snapshot.NeverMoves})
	r.BeginSnapshot(snapshot.SnapshotStart{})
	const start = 1 << 32
	buffer := snapshot.Address(start + p.trapped)
	r.Block(snapshot.Block{Address: start, Reserved: p.live + p.trapped, Used: p.live + p.trapped, Space: oldSpace})
	r.Object(buffer, p.live, r.Type("Buffer"), 0)
	r.Root(snapshot.Root{Object: buffer, Kind: snapshot.OwnerStatic, Name: r.Symbol("buffer")})
	r.Pin(snapshot.Pin{Object: buffer})
	var resident, footprint, free uint64
	for kind, value := range p.figures {
		r.Figure(snapshot.Figure{Kind: kind, Value: value})
		if snapshot.FigureResidentHeap <= kind && kind <= snapshot.FigureResidentFiles {
			resident += value
		}
	}
	if resident > 0 {
		r.Figure(snapshot.Figure{Kind: snapshot.FigureResident, Value: resident})
	}
	for space, sizes := range p.before {
		r.Figure(snapshot.Figure{Kind: snapshot.FigureFootprintBefore, Space: space, Value: sizes[0]})
		r.Figure(snapshot.Figure{Kind: snapshot.FigureFreeBytesBefore, Space: space, Value: sizes[1]})
		footprint, free = footprint+sizes[0], free+sizes[1]
	}
	if p.before != nil {
		r.Figure(snapshot.Figure{Kind: snapshot.FigureFootprintBefore, Value: footprint})
		r.Figure(snapshot.Figure{Kind: snapshot.FigureFreeBytesBefore, Value: free})
	}
	r.EndSnapshot(snapshot.SnapshotEnd{})
	heap, err := analyze.Load(context.Background(), c, analyze.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return heap.Diagnose()
}

type (
	figures = map[snapshot.FigureKind]uint64
	spaces  = map[snapshot.SpaceID][2]uint64
)

func TestTheAccountGoesFromTheTopDown(t *testing.T) {
	m := process{
		live: 10 * mb, trapped: 20 * mb,
		before: spaces{oldSpace: {60 * mb, 45 * mb}, youngSpace: {9 * mb, 6 * mb}},
		figures: figures{
			snapshot.FigureResidentHeap: 100 * mb, snapshot.FigureResidentNative: 7 * mb, snapshot.FigureResidentFiles: 4 * mb,
			snapshot.FigureCommitted: 120 * mb, snapshot.FigureAllocationBudget: 16 * mb,
		},
	}.diagnose(t).Memory
	want := []analyze.MemoryPart{
		{Name: "unused", Bytes: 31 * mb}, {Name: "free", Bytes: 25 * mb}, {Name: "trapped", Bytes: 20 * mb}, {Name: "live", Bytes: 10 * mb},
		{Name: "garbage", Bytes: 8 * mb}, {Name: "native", Bytes: 7 * mb}, {Name: "free-refilled", Bytes: 6 * mb}, {Name: "files", Bytes: 4 * mb},
	}
	if diff := cmp.Diff(want, m.Parts); diff != "" {
		t.Error(diff)
	}
	got := []uint64{*m.ResidentBytes, *m.CommittedBytes, *m.HeapBeforeBytes, *m.FreeBeforeBytes, *m.NormalBytes}
	if !slices.Equal(got, []uint64{111 * mb, 120 * mb, 69 * mb, 51 * mb, (31 + 6 + 3) * mb}) || m.LimitBytes != nil {
		t.Errorf("resident, committed, heap and free before, and normal are %v; the limit is %v", got, m.LimitBytes)
	}
}

func TestThePartsAddUpWhateverWasRecorded(t *testing.T) {
	size := rapid.Uint64Range(1, 1000)
	rapid.Check(t, func(t *rapid.T) {
		p := process{
			live: size.Draw(t, "live"), trapped: size.Draw(t, "trapped"),
			figures: rapid.MapOf(rapid.SampledFrom([]snapshot.FigureKind{
				snapshot.FigureCommitted, snapshot.FigureResidentHeap, snapshot.FigureResidentNative, snapshot.FigureResidentCode,
				snapshot.FigureResidentStacks, snapshot.FigureResidentFiles, snapshot.FigureResidentBookkeeping,
			}), size).Draw(t, "figures"),
		}
		want := p.live + p.trapped
		if rapid.Bool().Draw(t, "collected") {
			p.before = spaces{oldSpace: {size.Draw(t, "old"), size.Draw(t, "free")}, youngSpace: {size.Draw(t, "young"), size.Draw(t, "free")}}
			want = p.before[oldSpace][0] + p.before[youngSpace][0]
		}
		m := p.diagnose(t).Memory
		want = max(want, p.figures[snapshot.FigureCommitted])
		if m.ResidentBytes != nil {
			want = *m.ResidentBytes
		}
		var sum uint64
		for _, part := range m.Parts {
			sum += part.Bytes
		}
		if sum != want || (m.HeapBeforeBytes != nil) != (p.before != nil) {
			t.Errorf("the parts add up to %d, not %d: %+v", sum, want, m)
		}
	})
}

func TestTheVerdictIsAboutTheLargestPart(t *testing.T) {
	around := func(heap, native, budget uint64) figures {
		return figures{
			snapshot.FigureResidentHeap: heap * mb, snapshot.FigureResidentNative: native * mb, snapshot.FigureResidentFiles: 30 * mb,
			snapshot.FigureAllocationBudget: budget * mb,
		}
	}
	idle, busy := spaces{oldSpace: {5 * mb, 0}}, spaces{oldSpace: {5 * mb, 0}, youngSpace: {50 * mb, 0}}
	for name, c := range map[string]struct {
		process
		verdict string
		cause   analyze.CauseKind
	}{
		"a native leak":                {process{before: idle, figures: around(6, 200, 16)}, "not-pins", "native"},
		"the usual native memory":      {process{before: idle, figures: around(6, 30, 16)}, "healthy", ""},
		"a leak beside costly pins":    {process{trapped: 2 * mb, figures: around(8, 200, 16)}, "not-pins", "native"},
		"pins beside a smaller leak":   {process{trapped: 200 * mb, figures: around(206, 100, 16)}, "scattered-pins", ""},
		"a burst":                      {process{before: idle, figures: around(200, 5, 16)}, "not-pins", "empty-blocks"},
		"a burst that left its budget": {process{before: idle, figures: around(200, 5, 300)}, "not-pins", "empty-blocks"},
		"a large budget in use":        {process{before: busy, figures: around(400, 5, 300)}, "healthy", ""},
		"a burst not yet collected":    {process{before: spaces{oldSpace: {150 * mb, 0}}, figures: around(150, 5, 16)}, "not-pins", "garbage"},
		"a sweep":                      {process{before: spaces{oldSpace: {150 * mb, 145 * mb}}, figures: around(150, 5, 16)}, "not-pins", "not-compacted"},
		"holes among large objects": {
			process{before: spaces{oldSpace: {5 * mb, 0}, largeSpace: {90 * mb, 90 * mb}}, figures: around(95, 5, 16)}, "not-pins", "swept-holes",
		},
		"gaps that get reused": {
			process{before: spaces{oldSpace: {5 * mb, 0}, youngSpace: {90 * mb, 90 * mb}}, figures: around(95, 5, 16)}, "healthy", "",
		},
		"threads":                     {process{figures: figures{snapshot.FigureResidentStacks: 90 * mb, snapshot.FigureResidentNative: 9 * mb}}, "not-pins", "stacks"},
		"committed bytes of a dump":   {process{figures: figures{snapshot.FigureCommitted: 268 * mb}}, "not-pins", "empty-blocks"},
		"a heap within native memory": {process{live: 200 * mb, figures: figures{snapshot.FigureResidentNative: 220 * mb}}, "healthy", ""},
	} {
		c.live = max(c.live, 5*mb)
		d := c.diagnose(t)
		var cause analyze.CauseKind
		if f := d.Finding(analyze.NotPins); f != nil {
			cause = f.Unexplained.Causes[0].Kind
		}
		if d.Verdict != c.verdict || cause != c.cause {
			t.Errorf("%s: %s for %q, want %s for %q; %v", name, d.Verdict, cause, c.verdict, c.cause, d.Memory.Parts)
		}
	}
}

func TestTheLimitIsTheContainersUnlessTheHeapsWasChosen(t *testing.T) {
	for _, c := range []struct{ container, heap, want uint64 }{{1000, 0, 1000}, {1000, 750, 1000}, {1000, 200, 200}, {0, 750, 750}} {
		p := process{live: 8, heapLimit: c.heap, figures: figures{}}
		if c.container > 0 {
			p.figures[snapshot.FigureContainerLimit] = c.container
		}
		if got := p.diagnose(t).Memory.LimitBytes; got == nil || *got != c.want {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}
