package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/median"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Site is the lifetimes of the pins made at one site.
type Site struct {
	Name string // empty if it is not known
	// Older marks the pins that have no site because they are older than the recording.
	Older                                      bool
	Pins, Open, Survived                       uint64
	Median, Longest                            time.Duration
	MedianExact, MedianAtLeast, LongestAtLeast bool
}

// lifetimes is a Site in the making.
type lifetimes struct {
	pins, open, survived uint64
	lengths              median.Sketch
	longest              time.Duration
	shortestUnsure       time.Duration // of the lifetimes that may have been longer
}

const allSure = time.Duration(math.MaxInt64)

func (l *lifetimes) add(other *lifetimes) {
	l.pins += other.pins
	l.open += other.open
	l.survived = max(l.survived, other.survived)
	l.lengths.Merge(&other.lengths)
	l.longest = max(l.longest, other.longest)
	l.shortestUnsure = min(l.shortestUnsure, other.shortestUnsure)
}

// A pinGroup is the key of some lifetimes. Names may come late, so its site is a StackID
// while the stream is read, and a string afterwards.
type pinGroup[Name comparable] struct {
	site           Name
	older, runtime bool
}

type pinGroups[Name comparable] struct {
	recent.Table[pinGroup[Name], lifetimes]
}

func (g *pinGroups[Name]) of(group pinGroup[Name]) *lifetimes {
	l, isNew := g.At(group)
	if isNew {
		l.shortestUnsure = allSure
	}
	return l
}

type openPin struct {
	since             time.Duration
	collections       uint64 // that had ended by then
	snapshots, losses int    // likewise
	stack             snapshot.StackID
	older             bool
	runtime           bool
	unsure            bool // it may have begun earlier
}

type pinLog struct {
	open        recent.Map[snapshot.PinID, openPin]
	openOlder   olderPins
	groups      pinGroups[snapshot.StackID]
	collections uint64 // that have ended
	snapshots   int    // that have ended
	// losses has, for each loss, how many collections had ended by then. After a loss, a
	// pin without a start may have lost it, and so need not be older than the recording.
	losses []uint64
	// The application's pins by the snapshots that held them.
	ended, unended passedBySpan

	// The application's open pins are those older than the recording plus the change since.
	older, change, mostChange int64
}

func (p *pinLog) pin(e *snapshot.Event) {
	pin := openPin{
		since: e.Time, collections: p.collections, snapshots: p.snapshots, losses: len(p.losses), stack: e.Stack,
		runtime: e.Flags&snapshot.ByRuntime != 0, unsure: e.Flags&snapshot.Derived != 0,
	}
	id := snapshot.PinID(e.ID)
	if id == 0 || p.open.Has(id) {
		return
	}
	p.open.Set(id, pin)
	if !pin.runtime {
		p.change++
		p.mostChange = max(p.mostChange, p.change)
	}
}

func (p *pinLog) unpin(e *snapshot.Event) {
	pin, found := p.open.Take(snapshot.PinID(e.ID))
	if !found {
		pin, found = p.openOlder.take(contents.KeyOfPin(e.Handle, e.Address))
	}
	if !found {
		pin = p.unseenStart(e.Time)
		pin.runtime = e.Flags&snapshot.ByRuntime != 0
		if !pin.runtime {
			p.older++
		}
	}
	if !pin.runtime {
		p.change--
	}
	p.tally(pin, e.Time)
	p.notePassed(pin, false)
}

// unseenStart returns a pin that has come to light now, and whose start was not seen.
func (p *pinLog) unseenStart(now time.Duration) openPin {
	pin := openPin{older: len(p.losses) == 0, unsure: true}
	if !pin.older {
		pin.since, pin.collections, pin.losses = now, p.collections, len(p.losses)
	}
	return pin
}

func (p *pinLog) tally(pin openPin, end time.Duration) *lifetimes {
	length := max(end-pin.since, 0)
	l := p.groups.of(pinGroup[snapshot.StackID]{pin.stack, pin.older, pin.runtime})
	l.pins++
	l.survived = max(l.survived, p.collections-pin.collections)
	l.lengths.Add(uint64(length))
	l.longest = max(l.longest, length)
	if pin.unsure {
		l.shortestUnsure = min(l.shortestUnsure, length)
	}
	return l
}

// bySite merges the stacks of each site, and all the runtime's pins.
func (p *pinLog) bySite(table *names.Table) *pinGroups[string] {
	merged := new(pinGroups[string])
	merged.of(pinGroup[string]{runtime: true})
	for stack, ofStack := range p.groups.All() {
		group := pinGroup[string]{runtime: stack.runtime}
		if !stack.runtime {
			group.site = table.Site(stack.site)
			group.older = stack.older && group.site == ""
		}
		merged.of(group).add(ofStack)
	}
	return merged
}

// sites ends the pins that are still open, and returns the application's sites,
// most still open first, and all the runtime's pins as one.
func (p *pinLog) sites(table *names.Table, end time.Duration) (sites []Site, runtime Site) {
	stillOpen := func(pin openPin) {
		pin.unsure = true
		p.tally(pin, end).open++
		p.notePassed(pin, true)
	}
	for _, pin := range p.open.All() {
		stillOpen(pin)
	}
	p.openOlder.visitOpen(stillOpen)
	for group, ofSite := range p.bySite(table).All() {
		if group.runtime {
			runtime = ofSite.site(group)
		} else {
			sites = append(sites, ofSite.site(group))
		}
	}
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(b.Open, a.Open), cmp.Compare(b.Pins, a.Pins), cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name))
	})
	return sites, runtime
}

// rank puts the sites that have names first, and the older pins last.
func (s Site) rank() int {
	switch {
	case s.Name != "":
		return 0
	case !s.Older:
		return 1
	}
	return 2
}

func (l *lifetimes) site(group pinGroup[string]) Site {
	middle, exact := l.lengths.Median()
	unsure := uint64(l.shortestUnsure)
	if !exact {
		unsure = median.Round(unsure)
	}
	return Site{
		Name: group.site, Older: group.older, Pins: l.pins, Open: l.open, Survived: l.survived,
		Median: min(time.Duration(middle), l.longest), MedianExact: exact, MedianAtLeast: unsure <= middle,
		Longest: l.longest, LongestAtLeast: l.shortestUnsure != allSure,
	}
}
