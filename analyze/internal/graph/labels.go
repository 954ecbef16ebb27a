package graph

import (
	"encoding/binary"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A labelTable keeps each edge's label as its difference from the one before, which
// mostly fits in a byte. Labels are read only along the few paths that a report shows,
// so they are worth packing. BenchmarkLabel has the cost of reading one, and their size.
//
// The table stays empty while no edge has a label.
type labelTable struct {
	pages    []*labelPage
	rows     int
	previous snapshot.Label
}

const (
	// The differences start afresh in each group, so a reader decodes at most one group.
	groupLabels = 32
	// A page is small enough for 16-bit offsets, even if each label takes five bytes.
	pageLabels = 8192
)

type labelPage struct {
	bytes  []byte
	groups [pageLabels / groupLabels]uint16 // where each starts
}

// push puts labels at a row, and no label at the rows that were passed over.
func (t *labelTable) push(row int, labels ...snapshot.Label) {
	var none [groupLabels]snapshot.Label
	for len(labels) > 0 && t.rows < row {
		t.pushInGroup(none[:min(row-t.rows, groupLabels)])
	}
	for len(labels) > 0 {
		labels = t.pushInGroup(labels)
	}
}

// pushInGroup adds as many labels as the open group has room for, and returns the rest.
func (t *labelTable) pushInGroup(labels []snapshot.Label) (rest []snapshot.Label) {
	if t.rows%pageLabels == 0 {
		t.turnPage()
	}
	page := t.pages[len(t.pages)-1]
	if t.rows%groupLabels == 0 {
		page.groups[t.rows%pageLabels/groupLabels], t.previous = uint16(len(page.bytes)), 0
	}
	n := min(len(labels), groupLabels-t.rows%groupLabels)
	bytes, previous := page.bytes, t.previous
	for _, label := range labels[:n] {
		bytes, previous = binary.AppendVarint(bytes, int64(label)-int64(previous)), label
	}
	page.bytes, t.previous, t.rows = bytes, previous, t.rows+n
	return labels[n:]
}

// turnPage trims the full page, and hands its buffer on, so that no garbage is left.
func (t *labelTable) turnPage() {
	next := new(labelPage)
	if len(t.pages) > 0 {
		full := t.pages[len(t.pages)-1]
		next.bytes, full.bytes = full.bytes[:0], slices.Clone(full.bytes)
	}
	t.pages = append(t.pages, next)
}

func (t *labelTable) at(e Edge) (label snapshot.Label) {
	if int(e) >= t.rows {
		return 0
	}
	page := t.pages[e/pageLabels]
	bytes := page.bytes[page.groups[e%pageLabels/groupLabels]:]
	for range e%groupLabels + 1 {
		difference, n := binary.Varint(bytes)
		label, bytes = label+snapshot.Label(difference), bytes[n:]
	}
	return label
}
