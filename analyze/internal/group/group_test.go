package group

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestByAgreesWithSiftingOnceForEachKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOf(rapid.IntRange(0, 39)).Draw(t, "items")
		tens := func(item int) int { return item / 10 }
		var wantKeys []int
		for _, item := range items {
			if !slices.Contains(wantKeys, tens(item)) {
				wantKeys = append(wantKeys, tens(item))
			}
		}
		keys, parts := By(items, tens)
		if !slices.Equal(keys, wantKeys) || len(parts) != len(keys) {
			t.Fatalf("got %d parts with keys %v, want %v", len(parts), keys, wantKeys)
		}
		for i, key := range keys {
			want := slices.DeleteFunc(slices.Clone(items), func(item int) bool { return tens(item) != key })
			if !slices.Equal(parts[i], want) {
				t.Fatalf("part %d is %v, want %v", key, parts[i], want)
			}
			if cap(parts[i]) > len(parts[i]) {
				t.Fatalf("appending to part %d would overwrite what follows it", key)
			}
		}
	})
}
