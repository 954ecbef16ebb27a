package analyze

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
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
