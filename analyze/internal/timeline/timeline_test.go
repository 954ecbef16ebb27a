package timeline

import (
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

func TestTimelineSelectsNoMoreThanItNeeds(t *testing.T) {
	summary := snapshot.Summary{Snapshots: make([]snapshot.SnapshotSummary, 3)}
	summary.Snapshots[0].Incomplete = "cut"
	for traits, want := range map[snapshot.Traits][]int{snapshot.FromStart | snapshot.HasPinEvents: nil, snapshot.HasCollectionEvents: nil, snapshot.HasPinEvents: {2}} {
		summary.Origin.Traits = traits
		if got := selection(&summary); !got.Events || !slices.Equal(got.Snapshots, want) {
			t.Errorf("traits %b: %+v", traits, got)
		}
	}
}
