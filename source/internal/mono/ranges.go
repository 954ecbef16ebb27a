package mono

import (
	"slices"
	"sort"
)

// A rootRange is memory outside the heap that holds references.
type rootRange struct {
	start, size uint64
	key         uint64 // the thread or the vtable that it belongs to
	label       string
	source      byte
}

// A rangeTable keeps the ranges that exist now in address order. It is cut into
// pages, none of them empty, so that adding a range stays cheap.
type rangeTable struct{ pages [][]rootRange }

const rangesPerPage = 256

// floor locates the last range that starts at or below an address. If there is
// none, the index is -1 in the first page.
func (t *rangeTable) floor(address uint64) (page, index int) {
	page = sort.Search(len(t.pages), func(i int) bool { return t.pages[i][0].start > address }) - 1
	if page < 0 {
		return 0, -1
	}
	ranges := t.pages[page]
	return page, sort.Search(len(ranges), func(i int) bool { return ranges[i].start > address }) - 1
}

// find returns the range that holds a slot, or nil.
func (t *rangeTable) find(slot uint64) *rootRange {
	if page, i := t.floor(slot); i >= 0 && slot-t.pages[page][i].start < t.pages[page][i].size {
		return &t.pages[page][i]
	}
	return nil
}

// add replaces a range with the same start.
func (t *rangeTable) add(added rootRange) {
	t.remove(added.start)
	if len(t.pages) == 0 {
		t.pages = [][]rootRange{{added}}
		return
	}
	page, i := t.floor(added.start)
	ranges := slices.Insert(t.pages[page], i+1, added)
	t.pages[page] = ranges
	if len(ranges) > rangesPerPage {
		half := len(ranges) / 2
		t.pages = slices.Replace(t.pages, page, page+1, ranges[:half], slices.Clone(ranges[half:]))
	}
}

func (t *rangeTable) remove(start uint64) {
	page, i := t.floor(start)
	if i < 0 || t.pages[page][i].start != start {
		return
	}
	if t.pages[page] = slices.Delete(t.pages[page], i, i+1); len(t.pages[page]) == 0 {
		t.pages = slices.Delete(t.pages, page, page+1)
	}
}
