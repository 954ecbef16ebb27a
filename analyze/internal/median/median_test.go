package median

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMedianAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2, 3, 100, exactValues, exactValues + 1, 3 * exactValues, 200_000} {
		var parts [3]Sketch
		values := make([]uint64, count)
		for i := range values {
			values[i] = random.Uint64() >> random.IntN(64)
			parts[max(random.IntN(6)-3, 0)].Add(values[i])
		}
		var all Sketch
		for i := range parts {
			all.Merge(&parts[len(parts)-1-i])
		}
		slices.Sort(values)
		want := values[(count-1)/2]
		got, exact := all.Median()
		if exact != (count <= exactValues) || exact && got != want || max(got, want)-min(got, want) > want/256 {
			t.Errorf("%d values: median %d (exact: %t), want %d", count, got, exact, want)
		}
		if len(all.buckets) > 7424 {
			t.Errorf("%d values fill %d buckets", count, len(all.buckets))
		}
	}
}
