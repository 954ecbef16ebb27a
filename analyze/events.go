package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/timeline"
	"github.com/heapsnap/heapsnap/snapshot"
)

// EventSummary is what a recording's events tell, whatever its snapshots hold.
type EventSummary struct {
	// Collections is nil if they were not recorded.
	Collections *uint64 `json:"collections"`
	// Pins counts the application's, and OpenPins those that had not ended when the
	// recording did. Both are nil if pins and unpins were not recorded.
	Pins     *uint64 `json:"pins"`
	OpenPins *uint64 `json:"open_pins"`
	// MostPinsMet is the collector's own highest count. It has stack pins too.
	MostPinsMet *uint64 `json:"most_pins_met"`
	// Samples is a few collections, evenly spread from the first to the last.
	Samples []TimelineCollections `json:"samples"`
	// Lasting is the pins that lasted through ten collections or more, and that no
	// snapshot held. It leaves out a site that the snapshot shows well enough.
	Lasting []LastingPins `json:"lasting"`
}

// LastingPins is one site's pins that lasted through many collections.
type LastingPins struct {
	Site      *string `json:"site"`
	Pins      uint64  `json:"pins"`
	StillOpen uint64  `json:"still_open"`
	// Survived is the most collections that one lasted through.
	Survived uint64 `json:"collections_survived"`
}

const (
	sampledCollections = 5
	// This many lasting pins are the verdict on a heap that is otherwise healthy.
	manyLastingPins = 100
)

// eventSummary is nil unless Load was asked for history, and the input has events.
func (h *Heap) eventSummary() *EventSummary {
	r := h.events
	if r == nil || !r.Recorded.Collections && !r.Recorded.Pins {
		return nil
	}
	var collections, met, made, open uint64
	for _, generation := range r.Generations {
		collections, met = collections+generation.Count, max(met, generation.PinsMet)
	}
	for _, site := range r.Sites {
		made, open = made+site.Pins, open+site.Open
	}
	return &EventSummary{
		Collections: onlyIf(r.Recorded.Collections, collections),
		Pins:        onlyIf(r.Recorded.Pins, made), OpenPins: onlyIf(r.Recorded.Pins, open),
		MostPinsMet: onlyIf(slices.ContainsFunc(r.Generations, func(c timeline.Collections) bool { return c.HasPinsMet }), met),
		Samples:     collectionRows(spread(r.Collections, sampledCollections), r), Lasting: h.lastingPins(),
	}
}

func (e *EventSummary) hasManyLasting() bool {
	return e != nil && len(e.Lasting) > 0 && e.Lasting[0].Pins >= manyLastingPins
}

// spread picks at most so many items, the first and the last among them.
func spread[T any](all []T, most int) []T {
	if len(all) <= most {
		return all
	}
	some := make([]T, most)
	for i := range some {
		some[i] = all[i*(len(all)-1)/(most-1)]
	}
	return some
}

// lastingPins passes over a site whose pins merely turn over: the snapshot holds
// half as many as were ever open at once, and so tells what they cost.
func (h *Heap) lastingPins() []LastingPins {
	lasting, unseen := []LastingPins{}, h.events.Unseen()
	if len(unseen) == 0 {
		return lasting
	}
	held := make(map[string]uint64)
	for _, p := range h.table().Pins {
		if p.Lasting() && p.Kind != snapshot.PinHeap {
			held[p.Site()]++
		}
	}
	for _, site := range unseen {
		if 2*held[site.Site] < min(site.Lasting, h.events.MostOpen) {
			lasting = append(lasting, LastingPins{optional(site.Site), site.Lasting, site.StillOpen, site.Survived})
		}
	}
	return lasting
}

// PassingPins is the pins that began and ended between two snapshots.
type PassingPins struct {
	Pins uint64 `json:"pins"`
	// Met is how many lasted through a collection. The others cost nothing.
	Met uint64 `json:"met_by_collections"`
	// Site made most of those.
	Site *string `json:"site"`
	// AtLeast means that the events are missing or incomplete, and the count is
	// from what is left of them, or from the snapshots in between.
	AtLeast bool `json:"at_least"`
}

// passingPins is nil if nothing tells of them.
func passingPins(earlier, later *Heap) *PassingPins {
	first, last := earlier.snapshot.Number, later.snapshot.Number
	if r := later.events; r != nil && r.Recorded.Pins {
		between := r.Between(first, last)
		return &PassingPins{between.Pins, between.Met, optional(between.Site), len(r.Summary.Losses) > 0}
	}
	atEnds := earlier.placement().Count() + later.placement().Count()
	var most uint64
	for _, c := range later.history {
		if first < c.number && c.number < last {
			most = max(most, c.pinnedObjects)
		}
	}
	if most <= atEnds {
		return nil
	}
	return &PassingPins{Pins: most - atEnds, Met: most - atEnds, AtLeast: true}
}
