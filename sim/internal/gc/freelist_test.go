package gc

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/internal/compact"
)

func TestFreeListAgreesWithALinearSearch(t *testing.T) {
	const minRest = 3
	rapid.Check(t, func(t *rapid.T) {
		list := freeList{minRest: minRest}
		var gaps []gap
		blocks := []*block{{hasPins: true}, {}}
		first := func(from uint64) int { return slices.IndexFunc(gaps, func(g gap) bool { return g.Size >= from }) }
		expect := func(i int, size uint64, at place, ok bool) {
			if ok != (i >= 0) || ok && at != (place{gaps[i].block, gaps[i].Start}) {
				t.Fatalf("%d bytes went to %v (%v), want gap %d of %v", size, at, ok, i, gaps)
			}
			if ok {
				gaps[i].Start, gaps[i].Size = gaps[i].Start+size, gaps[i].Size-size
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				room := compact.Span{Start: uint64(100 * len(gaps)), Size: rapid.Uint64Range(0, 40).Draw(t, "size")}
				b := rapid.SampledFrom(blocks).Draw(t, "block")
				gaps = append(gaps, gap{room, b})
				list.add(b, room)
			},
			"take": func(t *rapid.T) {
				size := rapid.Uint64Range(1, 20).Draw(t, "size")
				i := first(size)
				if i >= 0 && gaps[i].Size != size {
					i = first(size + minRest)
				}
				at, ok := list.take(size)
				expect(i, size, at, ok)
			},
			"take beside pins": func(t *rapid.T) {
				size := rapid.Uint64Range(1, 20).Draw(t, "size")
				i := slices.IndexFunc(gaps, func(g gap) bool { return g.block.hasPins && (g.Size == size || g.Size >= size+minRest) })
				at, ok := list.takeIn(func(b *block) bool { return b.hasPins }, size)
				expect(i, size, at, ok)
			},
		})
	})
}
