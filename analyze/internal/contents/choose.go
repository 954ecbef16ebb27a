package contents

import (
	"fmt"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Choose returns the number of the wanted snapshot, or 0 if there is none to choose
// from. Wanted counts from 1, or from -1 for the last. Zero is the last of those
// with the highest Preference.
func Choose(snapshots []snapshot.SnapshotSummary, wanted int) (int, error) {
	switch n := len(snapshots); {
	case n == 0:
		return 0, nil
	case n == 1 && (wanted > 1 || wanted < -1):
		return 0, fmt.Errorf("there is no snapshot @%d: the input has only one", wanted)
	case wanted > n || wanted < -n:
		return 0, fmt.Errorf("there is no snapshot @%d: choose from @1 to @%d", wanted, n)
	case wanted > 0:
		return wanted, nil
	case wanted < 0:
		return n + 1 + wanted, nil
	}
	best := 0
	for i, s := range snapshots {
		if Preference(s.SnapshotEnd) >= Preference(snapshots[best].SnapshotEnd) {
			best = i
		}
	}
	return best + 1, nil
}

// Preference ranks snapshots for the default choice: a complete one comes before
// one taken during shutdown, and that before a partial one.
func Preference(end snapshot.SnapshotEnd) int {
	switch {
	case end.Incomplete != "":
		return 0
	case end.Shutdown:
		return 1
	}
	return 2
}
