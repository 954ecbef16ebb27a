package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The thresholds of growing-heap. docs/findings.md explains them.
const (
	// A type's growth is a finding from this many bytes, if they are also a tenth of what
	// was live in the first snapshot.
	leastTypeRise = 1 << 20
	// It is a warning from this many, if they are also a quarter of that.
	warningTypeRise = 4 << 20
	// Holders multiply if their number rises by this many, and by a tenth.
	leastHolderRise = 16
	// A type's holders are first looked at once it has grown by this share of those.
	earlyShare = 8
	// Holders are only named, and not measured, so they are found from this many samples
	// of each of a bounded number of types.
	holderSamples    = 512
	mostWatchedTypes = 32
)

// HeapGrowth is the evidence for growing-heap.
type HeapGrowth struct {
	Type string `json:"type"`
	// Bytes and Objects are the type's in each snapshot: live, and not pinned by the application.
	Bytes   []uint64 `json:"bytes"`
	Objects []uint64 `json:"objects"`
	// Selector chooses the type's objects.
	Selector string `json:"selector"`
	// HeldBy is where it grew most.
	HeldBy HeldBy `json:"held_by"`
	// Elsewhere is the other places that each have a fifth of its growth or more.
	Elsewhere []HeldBy `json:"elsewhere,omitempty"`
	// KeptBy is what keeps those holders, if they multiply too and have no owner that tells.
	KeptBy *Keeper `json:"kept_by"`
	// Along is the other types that grow in the same place.
	Along []string `json:"along"`
}

// A Keeper is the place where the holders of a growing type pile up, such as the event that
// each of them subscribed to.
type Keeper struct {
	HeldBy
	// Type is that of the holders that pile up, and Selector chooses them.
	Type     string `json:"type"`
	Selector string `json:"selector"`
}

func (g *HeapGrowth) rise() uint64 { return g.Bytes[len(g.Bytes)-1] - g.Bytes[0] }

// A typeGrowth is a type that grows steadily and by much.
type typeGrowth struct {
	id snapshot.TypeID
	HeapGrowth
}

// growing returns those, the most grown first.
func (l *typeLog) growing(table *names.Table) (found []typeGrowth) {
	for _, id := range slices.Sorted(maps.Keys(l.series)) {
		points := l.series[id]
		last := points[len(points)-1]
		if l.snapshots <= minRises || last.snapshot != l.snapshots-1 || last.Bytes < l.firstBytes(id)+l.leastRise() {
			continue
		}
		g := HeapGrowth{Type: table.Type(id), Bytes: make([]uint64, l.snapshots), Objects: make([]uint64, l.snapshots), Along: []string{}}
		g.Selector = equals(KeyType, g.Type)
		for _, point := range points {
			g.Bytes[point.snapshot], g.Objects[point.snapshot] = point.Bytes, point.Objects
		}
		var series growth
		series.Held = g.Bytes
		if rises := series.rises(); rises >= minRises && 4*rises >= 3*(l.snapshots-1) && series.goesOn() && !isOneJump(g.Bytes) {
			found = append(found, typeGrowth{id, g})
		}
	}
	slices.SortStableFunc(found, func(a, b typeGrowth) int { return cmp.Compare(b.rise(), a.rise()) })
	return found[:min(len(found), mostWatchedTypes)]
}

func (l *typeLog) warrantsWarning(g typeGrowth) bool {
	return g.rise() >= max(warningTypeRise, l.firstLive/4)
}

// isOneJump reports whether nine tenths of a rise came at once, as when a file is loaded.
func isOneJump(series []uint64) bool {
	rise := series[len(series)-1] - series[0]
	for i := 1; i < len(series); i++ {
		if series[i] > series[i-1] && series[i]-series[i-1] > rise-rise/10 {
			return true
		}
	}
	return false
}

// growingHeap gives one finding for each place where types grow, unless a finding about
// growing pins has named that place. Slight growth is not mentioned beside real trouble.
func (h *Heap) growingHeap(ofPins []Finding) (findings []Finding) {
	named := make(map[string]bool)
	for _, f := range ofPins {
		if len(f.Growth) == 0 {
			continue
		}
		for _, holder := range f.Holders {
			named[h.causeName(holder)] = true
		}
		for _, example := range f.Examples {
			if example.Owner != nil {
				named[example.Owner.Label()] = true
			}
		}
	}
	hasPinTrouble := slices.ContainsFunc(ofPins, func(f Finding) bool { return f.Severity != SeverityInfo })
	causes := make(map[string]*HeapGrowth)
	growing := h.typeLog.growing(h.names)
	now := h.typeLog.sampleHoldings(h.snapshot.Graph, h.stages, h.names, lists.Map(growing, func(g typeGrowth) snapshot.TypeID { return g.id }))
	for _, grown := range growing {
		var places []HeldBy
		for _, held := range h.whereItGrew(h.typeLog.early[grown.id], now[grown.id]) {
			place := h.causeNames(grown.Type, held)
			known := slices.IndexFunc(place, func(name string) bool { return causes[name] != nil })
			switch {
			case slices.ContainsFunc(place, func(name string) bool { return named[name] }):
			case known < 0:
				places = append(places, held)
			case !slices.Contains(causes[place[known]].Along, grown.Type):
				causes[place[known]].Along = append(causes[place[known]].Along, grown.Type)
			}
		}
		if len(places) == 0 {
			continue
		}
		grown.HeldBy, grown.Elsewhere = places[0], places[1:]
		f := h.newFinding(GrowingHeap, SeverityInfo)
		if h.typeLog.warrantsWarning(grown) {
			f.Severity = SeverityWarning
		}
		if f.Severity == SeverityInfo && hasPinTrouble {
			continue
		}
		grown.KeptBy = h.keeperOf(grown.HeldBy)
		f.HeapGrowth, f.Holders = &grown.HeapGrowth, grown.HeldBy.Holders
		for _, name := range h.causeNames(grown.Type, grown.HeldBy) {
			causes[name] = f.HeapGrowth
		}
		findings = append(findings, f)
	}
	return findings
}
