package recent

import (
	"fmt"
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestAMapActsAsAPlainOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got Map[int, int]
		want := make(map[int]int)
		for step, key := range rapid.SliceOf(rapid.IntRange(0, 3)).Draw(t, "keys") {
			wanted, has := want[key]
			if got.Has(key) != has {
				t.Fatalf("Has(%d) is not %t", key, has)
			}
			if rapid.Bool().Draw(t, "set") {
				got.Set(key, step)
				want[key] = step
			} else {
				delete(want, key)
				if value, found := got.Take(key); value != wanted || found != has {
					t.Fatalf("took %d (%t), want %d (%t)", value, found, wanted, has)
				}
			}
			if all := maps.Collect(got.All()); !maps.Equal(all, want) || got.Empty() != (len(want) == 0) {
				t.Fatalf("has %v, want %v", all, want)
			}
		}
	})
}

func TestATableCountsAsAPlainMapDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got Table[int, int]
		want := make(map[int]int)
		for _, key := range rapid.SliceOf(rapid.IntRange(0, 3)).Draw(t, "keys") {
			count, isNew := got.At(key)
			*count++
			want[key]++
			if got.Get(key) != want[key] || isNew != (want[key] == 1) || got.Len() != len(want) {
				t.Fatalf("%d has %d (new: %t) among %d, want %v", key, got.Get(key), isNew, got.Len(), want)
			}
		}
	})
}

// The keys come in runs. Runs of one are the worst case.
func BenchmarkCount(b *testing.B) {
	type key struct{ stack, snapshot int }
	for _, run := range []int{1, 100} {
		b.Run(fmt.Sprint("plain/", run), func(b *testing.B) {
			counts := make(map[key]int)
			for i := 0; b.Loop(); i++ {
				counts[key{i / run % 1000, 1}]++
			}
		})
		b.Run(fmt.Sprint("recent/", run), func(b *testing.B) {
			var counts Table[key, int]
			for i := 0; b.Loop(); i++ {
				count, _ := counts.At(key{i / run % 1000, 1})
				*count++
			}
		})
	}
}

// Each entry goes after so many later ones have come. Any but 0 is the worst case.
func BenchmarkComeAndGo(b *testing.B) {
	for _, later := range []int{0, 100} {
		b.Run(fmt.Sprint("plain/", later), func(b *testing.B) {
			open := make(map[int]int)
			for i := 0; b.Loop(); i++ {
				open[i] = i
				if open[i-later] == i-later { // Take reads the value too
					delete(open, i-later)
				}
			}
		})
		b.Run(fmt.Sprint("recent/", later), func(b *testing.B) {
			var open Map[int, int]
			for i := 0; b.Loop(); i++ {
				open.Set(i, i)
				open.Take(i - later)
			}
		})
	}
}
