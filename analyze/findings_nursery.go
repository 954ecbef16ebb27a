package analyze

import (
	"cmp"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// Pins that take a twentieth of the nursery are worth knowing of, and a fifth
// means a quarter more minor collections.
const (
	nurseryNoticeable = pins.NoticeableNursery
	nurserySerious    = 5
)

// allocationBuffer is the room that a thread takes from the nursery at a time.
const allocationBuffer = 4096

// Nursery is the evidence for nursery-pressure.
type Nursery struct {
	Bytes     uint64 `json:"bytes"`
	Estimated bool   `json:"estimated"` // the size is the producer's guess
	// TakenBytes is the pinned objects, and the gaps below them too small to use.
	TakenBytes uint64 `json:"taken_bytes"`
	// LargestGapBytes is the most room between two pins.
	LargestGapBytes uint64 `json:"largest_gap_bytes"`
	// CollectionFactor is roughly how many times more minor collections run. It is
	// nil if no gap has room to allocate in: new objects then bypass the nursery.
	CollectionFactor *float64 `json:"collection_factor"`
	// Shares says who takes it, the most first.
	Shares []NurseryShare `json:"shares"`
}

// A NurseryShare is what one source's pins take of the nursery.
type NurseryShare struct {
	Source
	Objects    uint64 `json:"objects"`
	TakenBytes uint64 `json:"taken_bytes"`
}

func (n *Nursery) serious() bool {
	return n.TakenBytes >= n.Bytes/nurserySerious || n.CollectionFactor == nil
}

func inNursery(p *pins.Pin) bool { return p.On.InNursery() }

// nurseryOf returns what some pins take of the nursery, or nil if that is too little to matter.
func (f finder) nurseryOf(list pins.List) *Nursery {
	young := list.Where(inNursery)
	if len(young) == 0 {
		return nil
	}
	room := f.layout().Nursery()
	n := &Nursery{Bytes: room.Bytes, LargestGapBytes: room.LargestGap, Estimated: room.Estimated}
	n.TakenBytes = min(young.Bytes()+young.Trapped(), n.Bytes)
	// If no gap has room, the fault is that of the pins that make most of the gaps.
	choked := n.LargestGapBytes < allocationBuffer
	if n.TakenBytes < n.Bytes/nurseryNoticeable && (!choked || 2*len(young) <= len(f.table().Pins.Lasting().Where(inNursery))) {
		return nil
	}
	if left := n.Bytes - n.TakenBytes; left > 0 && !choked {
		// A collection comes when the room between the pins is used up.
		n.CollectionFactor = new(math.Round(100*float64(n.Bytes)/float64(left)) / 100)
	}
	for _, s := range f.sources(young) {
		n.Shares = append(n.Shares, NurseryShare{s.Source, s.Objects, s.Bytes + s.Trapped()})
	}
	slices.SortStableFunc(n.Shares, func(a, b NurseryShare) int { return cmp.Compare(b.TakenBytes, a.TakenBytes) })
	return n
}

// nurseryTrouble takes the pins that crowd the nursery from some sources. If they take
// little of it, orphans are the greater trouble, and are left.
func (f finder) nurseryTrouble(sources []pins.List) (found []trouble, left []pins.List) {
	young := pins.Join(lists.Map(sources, func(source pins.List) pins.List { return source.Where(inNursery) })...)
	crowds := inNursery
	if n := f.nurseryOf(young); n != nil && !n.serious() {
		crowds = func(p *pins.Pin) bool { return inNursery(p) && !p.On.Orphan() }
	}
	if young = young.Where(crowds); f.nurseryOf(young) == nil {
		return nil, sources
	}
	left = lists.Map(sources, func(source pins.List) pins.List { return source.Where(func(p *pins.Pin) bool { return !crowds(p) }) })
	t := trouble{kind: NurseryPressure, list: young}
	if len(byMaker(young)) == 1 {
		t = troubleOf(NurseryPressure, young)
	}
	return []trouble{t}, left
}

func (f finder) addNursery(found *Finding) {
	found.Nursery = f.nurseryOf(found.list)
	switch {
	case found.Nursery == nil:
	case found.Nursery.serious():
		found.add(NurseryPressure, SeverityWarning)
	default:
		found.add(NurseryPressure, SeverityInfo)
	}
}
