package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The thresholds of growing-heap. docs/findings.md explains them.
const (
	// A type's growth is a finding from this many bytes, if they are also a tenth of what
	// was live in the first snapshot.
	leastTypeRise = 1 << 20
	// It is a warning from this many, if they are also a quarter of that.
	warningTypeRise = 4 << 20
	// A type's holders are first looked at once it has grown by this share of those.
	earlyShare = 8
	// mostWatchedTypes bounds the walks of the heap that this takes.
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
	// Along is the other types that grow in the same place.
	Along []string `json:"along"`
}

func (g *HeapGrowth) rise() uint64 { return g.Bytes[len(g.Bytes)-1] - g.Bytes[0] }

// A typeLog follows each type's bytes through the snapshots.
type typeLog struct {
	snapshots int
	firstLive uint64
	// series has a type's totals in the snapshots that have any of it.
	series map[snapshot.TypeID][]typePoint
	// early has the holdings of a type when it had just begun to grow. A type's largest
	// holder may be a constant one, and only a comparison tells.
	early map[snapshot.TypeID]*holdingTable
}

type typePoint struct {
	snapshot int // from 0
	Totals
}

// unpinned reports which objects count for growth. Growing pins have findings of their own.
func unpinned(g *graph.Graph, s stages) func(graph.Object) bool {
	forest, pinned := s.forest(), g.NewSet(s.placement().Objects()...)
	return func(o graph.Object) bool { return forest.Live(o) && !g.Is(o, snapshot.Hidden) && !pinned.Has(o) }
}

func (l *typeLog) add(heap *contents.Snapshot, s stages, table *names.Table, isLast bool) {
	if l.series == nil {
		l.series, l.early = make(map[snapshot.TypeID][]typePoint), make(map[snapshot.TypeID]*holdingTable)
	}
	l.snapshots++
	if isLast && l.snapshots <= minRises {
		return // too few to show growth
	}
	g, counts := heap.Graph, unpinned(heap.Graph, s)
	totals := make([]Totals, table.Types())
	for o := range g.Objects() {
		if id := g.Type(o); int(id) < len(totals) && counts(o) {
			totals[id].Objects++
			totals[id].Bytes += g.Size(o)
		}
	}
	for i, total := range totals {
		if total.Objects == 0 {
			continue
		}
		id := snapshot.TypeID(i)
		l.series[id] = append(l.series[id], typePoint{l.snapshots - 1, total})
		if l.snapshots == 1 {
			l.firstLive += total.Bytes
		}
		begun := total.Bytes >= l.firstBytes(id)+l.leastRise()/earlyShare
		if begun && !isLast && l.early[id] == nil && len(l.early) < mostWatchedTypes {
			l.early[id] = holdingsOfType(g, s, table, id)
		}
	}
}

func (l *typeLog) firstBytes(id snapshot.TypeID) uint64 {
	if first := l.series[id][0]; first.snapshot == 0 {
		return first.Bytes
	}
	return 0
}

func (l *typeLog) leastRise() uint64 { return max(leastTypeRise, l.firstLive/10) }

func holdingsOfType(g *graph.Graph, s stages, table *names.Table, id snapshot.TypeID) *holdingTable {
	var objects []graph.Object
	counts := unpinned(g, s)
	for o := range g.Objects() {
		if g.Type(o) == id && counts(o) {
			objects = append(objects, o)
		}
	}
	return holdingsOf(g, s.forest(), table, objects)
}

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
			named[holder.Type] = true
		}
		for _, example := range f.Examples {
			if example.Owner != nil {
				named[example.Owner.Label()] = true
			}
		}
	}
	hasPinTrouble := slices.ContainsFunc(ofPins, func(f Finding) bool { return f.Severity != SeverityInfo })
	causes := make(map[string]*HeapGrowth)
	for _, grown := range h.typeLog.growing(h.names) {
		grown.HeldBy = h.whereItGrew(grown.id)
		place := grown.place()
		if slices.ContainsFunc(place, func(name string) bool { return named[name] }) {
			continue
		}
		if i := slices.IndexFunc(place, func(name string) bool { return causes[name] != nil }); i >= 0 {
			causes[place[i]].Along = append(causes[place[i]].Along, grown.Type)
			continue
		}
		f := h.newFinding(GrowingHeap, SeverityInfo)
		if grown.rise() >= max(warningTypeRise, h.typeLog.firstLive/4) {
			f.Severity = SeverityWarning
		}
		if f.Severity == SeverityInfo && hasPinTrouble {
			continue
		}
		f.HeapGrowth, f.Holders = &grown.HeapGrowth, grown.HeldBy.Holders
		for _, name := range place {
			causes[name] = f.HeapGrowth
		}
		findings = append(findings, f)
	}
	return findings
}

// place returns the names by which two growths are known to have one cause.
func (g *HeapGrowth) place() []string {
	place := []string{g.Type}
	for _, holder := range g.HeldBy.Holders {
		place = append(place, holder.Type)
	}
	if g.HeldBy.Owner != nil {
		place = append(place, g.HeldBy.Owner.Label())
	}
	return place
}

func (h *Heap) whereItGrew(id snapshot.TypeID) HeldBy {
	now := holdingsOfType(h.snapshot.Graph, h.stages, h.names, id)
	if early := h.typeLog.early[id]; early != nil {
		if grown := now.grownSince(early); len(grown) > 0 {
			return grown[0].HeldBy
		}
	}
	return now.largestFirst()[0].HeldBy
}
