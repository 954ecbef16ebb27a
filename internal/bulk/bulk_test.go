package bulk

import (
	"runtime"
	"slices"
	"testing"
)

func TestReleaseDropsOnlyItsOwnPages(t *testing.T) {
	values := Make[uint32](hugeFrom)
	for i := range values {
		values[i] = 1
	}
	first, end := 1001, len(values)-1001
	Release(values[first:end])
	if slices.Contains(values[:first], 0) || slices.Contains(values[end:], 0) {
		t.Error("values outside the released part were lost")
	}
	if runtime.GOOS == "linux" && values[len(values)/2] != 0 {
		t.Error("the pages were kept")
	}
	Release(values[:0])
	Release[uint32](nil)
}
