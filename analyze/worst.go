package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A WorseSnapshot is an earlier snapshot in which pins cost clearly more.
type WorseSnapshot struct {
	Number         int            `json:"number"`
	Time           *time.Duration `json:"time"`
	FootprintBytes uint64         `json:"footprint_bytes"`
	// TrappedBytes leaves out what stack pins trap, and NurseryBytes is the room
	// that pinned objects take in a nursery.
	TrappedBytes uint64 `json:"trapped_bytes"`
	NurseryBytes uint64 `json:"nursery_bytes"`
	// Culprit is the source that cost most, and Objects how many it pinned.
	Culprit Source `json:"culprit"`
	Objects uint64 `json:"objects"`

	stack snapshot.StackID // of one of the culprit's pins
}

// An earlier snapshot is worse only if its pins trap this much more.
const worseByBytes = 4 << 20

func (w *WorseSnapshot) cost() uint64 { return w.TrappedBytes + w.NurseryBytes }

// worseOf returns the costlier of the worst snapshot so far, which may be nil, and
// an earlier heap that is about to be dropped. Only a heap with real trouble counts,
// and the pins that merely happened to be in use are none.
func worseOf(worst *WorseSnapshot, h *Heap) *WorseSnapshot {
	if !h.hasLayout || !h.mayCostMuch() {
		return worst
	}
	layout := h.layout()
	enough, nursery := max(worseByBytes, layout.Footprint/10), layout.Nursery().Bytes
	if layout.Trapped < enough && nursery == 0 {
		return worst
	}
	sources := lists.Map(h.table().Pins.Lasting().BySource(), func(source pins.List) pins.List {
		_, lasting := finder{Heap: h}.splitBrief(source)
		return lasting
	})
	list := pins.Join(sources...)
	chokes := list.Room() > 0 && list.Cost() >= nursery/5
	if list.Trapped() < enough && !chokes || worst != nil && list.Cost() <= worst.cost() {
		return worst
	}
	culprit := slices.MaxFunc(sources, func(a, b pins.List) int { return cmp.Compare(a.Cost(), b.Cost()) })
	return &WorseSnapshot{
		Number: h.snapshot.Number, Time: timeOf(h.summary.Origin, h.snapshot.Start.Time), FootprintBytes: layout.Footprint,
		TrappedBytes: list.Trapped(), NurseryBytes: list.Room(),
		Culprit: sourceOf(culprit[0]), Objects: culprit.Count(), stack: culprit[0].Stack,
	}
}

// mayCostMuch spares most snapshots of a healthy recording the search for their
// live objects. Just after a collection there is no garbage, so only free bytes can be trapped.
func (h *Heap) mayCostMuch() bool {
	lasting := func(p snapshot.Pin) bool {
		return !p.Runtime && p.Kind != snapshot.PinStack && p.Kind != snapshot.PinHeap
	}
	if !slices.ContainsFunc(h.snapshot.Pins, lasting) {
		return false
	}
	hasNursery := slices.ContainsFunc(h.snapshot.Blocks, func(b snapshot.Block) bool {
		in, _ := h.names.Space(b.Space)
		return in.Policy == snapshot.Copies
	})
	i := slices.IndexFunc(h.snapshot.Figures, func(f snapshot.Figure) bool { return f.Kind == snapshot.FigureFreeBytes && f.Space == 0 })
	return hasNursery || i < 0 || h.snapshot.End.After == snapshot.AfterUnknown || h.snapshot.Figures[i].Value >= worseByBytes
}

// worseSnapshot returns the worst earlier snapshot if its pins cost twice what
// they do now, and clearly more. It is nil otherwise.
func (h *Heap) worseSnapshot() *WorseSnapshot {
	if h.worst == nil || !h.hasLayout {
		return nil
	}
	worst, now := *h.worst, h.table().Pins.Lasting()
	if worst.cost() < 2*now.Cost() || worst.NurseryBytes <= now.Room() && worst.TrappedBytes < now.Trapped()+worseByBytes {
		return nil
	}
	// A trace may name its methods only at its end.
	if site := h.names.Site(worst.stack); worst.Culprit.Key == KeySite && site != worst.Culprit.Name && site != "" {
		worst.Culprit.Name, worst.Culprit.Caller = site, ""
	}
	return &worst
}
