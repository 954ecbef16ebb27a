package analyze

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// unindexed hides a stream's index, as a pipe does.
type unindexed struct{ snapshot.Stream }

func TestChoiceOfSnapshot(t *testing.T) {
	for _, test := range []struct {
		ends     string
		wanted   int
		number   int // 0: none
		complete bool
	}{
		{"whole whole", 0, 2, true},
		{"whole whole shutdown", 0, 2, true},
		{"shutdown", 0, 1, true},
		{"whole incomplete", 0, 1, false},
		{"incomplete whole", 0, 2, true},
		{"incomplete incomplete", 0, 2, false},
		{"whole incomplete", 1, 1, true},
		{"whole whole shutdown", -1, 3, true},
		{"whole whole whole whole", -3, 2, true},
		{"whole incomplete whole", 2, 2, false},
		{"", 0, 0, false},
	} {
		var sketch string
		for i, end := range strings.Fields(test.ends) {
			sketch += repeated(i+1, "o$i T 16") + "snapshot " + strings.TrimPrefix(end, "whole") + "\n"
		}
		for _, history := range []History{NoHistory, FullHistory} {
			for _, stream := range []snapshot.Stream{sketched(t, sketch), unindexed{sketched(t, sketch)}} {
				d := loadStream(t, stream, LoadOptions{Snapshot: test.wanted, History: history}).Diagnose()
				number, objects := 0, 0
				if d.Snapshot != nil {
					number, objects = d.Snapshot.Number, int(d.Heap.Objects)
				}
				if number != test.number || objects != number || d.Complete != test.complete || d.Complete != (len(d.Warnings) == 0) {
					t.Errorf("%+v: got snapshot %d with %d objects and %+v", test, number, objects, d.Status)
				}
			}
		}
	}
}

func TestMissingSnapshotNamesTheChoices(t *testing.T) {
	_, err := Load(context.Background(), sketched(t, "a T 16\nsnapshot\na T 16"), LoadOptions{Snapshot: 3})
	if err == nil || !strings.Contains(err.Error(), "choose from @1 to @2") {
		t.Errorf("got %v", err)
	}
}

func TestSnapshotThatMayHaveBeenLostIsIncomplete(t *testing.T) {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	if err := errors.Join(sketched(t, "a T 16").Send(t.Context(), writer), writer.Write(snapshot.Loss{Kind: snapshot.LossCutOff, Text: "cut"}), writer.Close()); err != nil {
		t.Fatal(err)
	}
	open := func() snapshot.Stream { return snapshot.NewReader(bytes.NewReader(file.Bytes())) }
	for _, stream := range []snapshot.Stream{open(), unindexed{open()}} {
		if s := loadStream(t, stream, LoadOptions{Snapshot: 2}).Subject(); s.Complete || s.Snapshot != nil {
			t.Errorf("got %+v", s)
		}
	}
}

// A dump that lost its roots must not look like garbage with no pins.
func TestPartialSnapshotClaimsNothing(t *testing.T) {
	heap := loadSketch(t, `
		free 50MB
		text String 16 literal
		pin flag text
		snapshot incomplete`)
	d := heap.Diagnose()
	if d.Verdict != VerdictIncomplete || d.Fragmentation != nil || len(d.Findings) > 0 || d.Pins.Objects != 1 || d.Pins.TrappedBytes != nil {
		t.Errorf("got %+v", d)
	}
	if heap.Paths(PathOptions{}).Paths != nil || heap.Pins(Selector{}).Objects[0].Owner != nil {
		t.Error("a partial snapshot has paths or owners")
	}
}

func TestFragmentationWithoutBlocksIsUnknown(t *testing.T) {
	d := loadSketch(t, "b Bytes 16\npin handle b\nsnapshot noblocks").Diagnose()
	if !d.Complete || d.Fragmentation != nil || d.Pins.TrappedBytes != nil || d.Plan != nil || d.Finding(OrphanPin) == nil {
		t.Errorf("got %+v", d)
	}
}

func TestCorruptHeapPointsToVerify(t *testing.T) {
	for _, sketch := range []string{"a T 16 ->nowhere", "a T 16\nroot static S nowhere", "a T 16\npin handle nowhere"} {
		d := loadSketch(t, sketch).Diagnose()
		if !d.Complete || len(d.Warnings) != 1 || !strings.Contains(d.Warnings[0], "verify") {
			t.Errorf("%q: %+v", sketch, d.Status)
		}
	}
}

func TestNoValues(t *testing.T) {
	const sketch = "s String 16 value=secret\npin handle s"
	expect(t, "value", *loadSketch(t, sketch).Pins(Selector{}).Objects[0].Value, "secret")
	expect(t, "value", loadStream(t, sketched(t, sketch), LoadOptions{NoValues: true}).Pins(Selector{}).Objects[0].Value, nil)
}

func TestFailedAllocationBelongsToTheNextSnapshotOnly(t *testing.T) {
	stream := history{record: func(r *snapshot.Recorder) {
		r.Event(snapshot.Event{Kind: snapshot.EventAllocationFailed, Size: 64})
		for range 2 {
			r.BeginSnapshot(snapshot.SnapshotStart{})
			r.EndSnapshot(snapshot.SnapshotEnd{})
		}
	}}
	expect(t, "the first verdict", loadStream(t, stream, LoadOptions{Snapshot: 1, History: PinHistory}).Diagnose().Verdict, VerdictAllocationFailed)
	for _, level := range []History{NoHistory, PinHistory} {
		expect(t, "the second verdict", loadStream(t, stream, LoadOptions{Snapshot: 2, History: level}).Diagnose().Verdict, VerdictHealthy)
	}
}

// One array's edges run through several batches and chunks, and only late ones
// have a kind or a label.
func TestGraphSpansBatches(t *testing.T) {
	const n = 1<<20 + 1000 // more than one chunk of a column
	capture := heaptest.NewCapture()
	rec := snapshot.NewRecorder(capture)
	rec.BeginSnapshot(snapshot.SnapshotStart{})
	leaf := func(i int) snapshot.Address { return snapshot.Address(1<<30 - 16*i) }
	rec.Object(1<<32, 8*n, rec.Type("Array"), 0)
	for i := range n - 2 {
		rec.Edge(leaf(i), snapshot.Strong, 0)
	}
	rec.Edge(leaf(n-2), snapshot.Weak, 0)
	rec.Edge(leaf(n-1), snapshot.Strong, snapshot.IndexLabel(n))
	for i, typ := 0, rec.Type("Leaf"); i < n; i++ {
		rec.Object(leaf(i), 16, typ, 0)
	}
	rec.Root(snapshot.Root{Object: 1 << 32, Kind: snapshot.OwnerStatic, Name: rec.Symbol("all")})
	rec.Pin(snapshot.Pin{Object: leaf(n - 1)})
	rec.EndSnapshot(snapshot.SnapshotEnd{})

	heap := loadStream(t, capture, LoadOptions{})
	expect(t, "paths", each(heap.Paths(PathOptions{}).Paths, showPath), []string{"1: static all > Array > [1049576] Leaf"})
	expect(t, "garbage", heap.Fragmentation().Usage.GarbageBytes, 16)
}
