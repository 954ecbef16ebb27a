package analyze

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A snapshot does not show the pins that were made after it, or those that point at
// no object. What is known of them raises a reading's lower bound, and what is not
// known raises its upper bound.

// fewestLatePins is the smallest rise after the snapshot that could be a finding.
const fewestLatePins = 20

// withTail widens a snapshot's reading, so that it holds for the recording's end too.
func (h *Heap) withTail(metric Metric, s scope, r reading) reading {
	sure, possible := s.sure.Where(h.tail.Open), s.possible.Where(h.tail.Open)
	suspect := slices.DeleteFunc(slices.Clone(s.late.possible), func(p pins.Unplaced) bool { return p.InUse })
	doubt := func(late []pins.Unplaced) string {
		return fmt.Sprintf("%s made after the last snapshot and never released, and events tell too little of such pins; "+
			"take a later snapshot, or check this one alone as FILE@%d", english.Plural(len(late), "pin was", "pins were"), h.snapshot.Number)
	}
	switch {
	case r.high == unbounded && r.low == 0 && len(s.late.sure) == 0:
	case metric == MetricPinnedObjects:
		r.raiseTo(objectsOf(sure, s.late.sure), func() []Culprit { return h.culpritsAtEnd(metric, sure, s.late.sure) })
		r.widenTo(objectsOf(possible, s.late.possible), doubt(s.late.possible))
	case metric == MetricPinAge:
		r.raiseTo(h.oldestAtEnd(sure, s.late.sure), func() []Culprit { return h.culpritsAtEnd(metric, sure, s.late.sure) })
		r.widenTo(h.oldestAtEnd(possible, s.late.possible), cmp.Or(s.doubt, doubt(s.late.possible)))
	case len(suspect) == 0:
	case metric == MetricOrphanPins || metric == MetricPinnedLiterals:
		r.widenTo(h.valueOf(metric, possible)+uint64(len(suspect)), doubt(suspect))
	case metric == MetricErrorFindings:
		rise := len(possible) + len(suspect) - len(s.possible)
		if rise >= max(fewestLatePins, len(s.possible)/2) {
			r.widenTo(unbounded, doubt(suspect))
		}
	default:
		r.widenTo(unbounded, doubt(suspect))
	}
	return r
}

// withStrayPins widens a reading by what the pins on no object might add to it.
func (h *Heap) withStrayPins(metric Metric, s scope, r reading) reading {
	count := len(s.stray.possible)
	if count == 0 || r.high == unbounded {
		return r
	}
	doubt := english.Plural(count, "pin points", "pins point") + " at no object; heapsnap verify lists the heap's problems"
	if metric == MetricPinnedObjects || metric == MetricOrphanPins || metric == MetricPinnedLiterals {
		r.widenTo(r.high+uint64(count), doubt)
	} else {
		r.widenTo(unbounded, doubt)
	}
	return r
}

func (r *reading) raiseTo(low uint64, culprits func() []Culprit) {
	if low > r.low {
		r.low, r.high, r.sources, r.atEnd = low, max(r.high, low), culprits(), true
	}
}

func (r *reading) widenTo(high uint64, doubt string) {
	if high > r.high {
		r.high, r.doubt = high, doubt
	}
}

// objectsOf counts the objects of pins that are open at one moment. None can have moved.
func objectsOf(listed pins.List, late []pins.Unplaced) uint64 {
	if len(late) == 0 {
		return 0 // no more than in the snapshot
	}
	addresses, unknown := make(map[snapshot.Address]bool), 0
	for _, p := range listed {
		addresses[p.Object] = true
	}
	for _, p := range late {
		if p.Object == 0 {
			unknown++
		} else {
			addresses[p.Object] = true
		}
	}
	return uint64(len(addresses) + unknown)
}

func (h *Heap) oldestAtEnd(listed pins.List, late []pins.Unplaced) (oldest uint64) {
	if age, _ := listed.Oldest(); age != nil {
		oldest = uint64(*age + h.tail.Length)
	}
	for _, p := range late {
		if age, known := p.Age(); known {
			oldest = max(oldest, uint64(age))
		}
	}
	return oldest
}

// culpritsAtEnd splits pinned_objects or pin_age at the recording's end by source.
func (h *Heap) culpritsAtEnd(metric Metric, listed pins.List, late []pins.Unplaced) []Culprit {
	culprits := h.culprits(metric, listed)
	if metric == MetricPinAge {
		for i := range culprits {
			culprits[i].Value += uint64(h.tail.Length)
		}
	}
	bySite := make(map[string][]pins.Unplaced)
	for _, p := range late {
		site := h.names.Site(p.Stack)
		bySite[site] = append(bySite[site], p)
	}
	for site, made := range bySite {
		culprit := Culprit{
			Source: Source{Key: KeySite, Name: site, PinKind: made[0].Kind.String()},
			Late:   true, Value: objectsOf(nil, made), Types: []string{}, Methods: []string{},
		}
		if metric == MetricPinAge {
			culprit.Value = h.oldestAtEnd(nil, made)
		}
		culprits = append(culprits, culprit)
	}
	slices.SortStableFunc(culprits, func(a, b Culprit) int { return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Name, b.Name)) })
	return culprits
}
