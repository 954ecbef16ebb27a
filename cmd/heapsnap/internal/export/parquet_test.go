package export

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/heapsnap/heapsnap/snapshot"
)

// fullHeap has no free bytes after collection 0, and a space whose policy is not known.
type fullHeap struct{}

func (fullHeap) Send(_ context.Context, to snapshot.Sink) error {
	r := snapshot.NewRecorder(to)
	r.Space(snapshot.Space{ID: 1, Name: "old", Policy: snapshot.PolicyUnknown})
	r.Event(snapshot.Event{Kind: snapshot.EventFreeBytes})
	r.BeginSnapshot(snapshot.SnapshotStart{})
	r.Block(snapshot.Block{Address: 0x1000, Reserved: 64, Space: 1})
	r.EndSnapshot(snapshot.SnapshotEnd{})
	return r.Flush()
}

func TestNullMeansNotRecorded(t *testing.T) {
	survey, err := NewSurvey(t.Context(), fullHeap{}, false)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	if _, err := survey.WriteParquet(t.Context(), folder, 0); err != nil {
		t.Fatal(err)
	}
	events, err := parquet.ReadFile[eventRow](filepath.Join(folder, "events.parquet"))
	if err != nil || len(events) != 1 || events[0].Size == nil || events[0].ID == nil {
		t.Errorf("a recorded 0 is null in %+v, %v", events, err)
	}
	blocks, err := parquet.ReadFile[blockRow](filepath.Join(folder, "blocks.parquet"))
	if err != nil || len(blocks) != 1 || blocks[0].Space != "old" || blocks[0].Policy != "" {
		t.Errorf("an unknown policy is not null in %+v, %v", blocks, err)
	}
}
