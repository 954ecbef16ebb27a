package analyze

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A few sizes and holes make many ties, which must go to the lower address.
func TestExamplesAreTheCostliestObjects(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.Uint64Range(1, 4), 1, 60).Draw(t, "words")
		heap, err := Load(t.Context(), shape{size: len(words), record: func(w *shapeWriter, n int) {
			w.snapshot(n, func(i int) {
				w.Object(cell(i), 8*words[i], 1, 0)
				w.Pin(snapshot.Pin{Object: cell(i)})
			})
		}}, LoadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		want := heap.Pins(Selector{}).Objects
		slices.SortFunc(want, func(a, b PinnedObject) int {
			return cmp.Or(cmp.Compare(*b.TrappedBytes, *a.TrappedBytes), cmp.Compare(b.Size, a.Size), cmp.Compare(a.Address, b.Address))
		})
		most := rapid.IntRange(1, len(words)).Draw(t, "most")
		addressOf := func(o PinnedObject) snapshot.Address { return o.Address }
		got := lists.Map(heap.describeAll(heap.table().Pins, most), addressOf)
		if want := lists.Map(want[:most], addressOf); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
