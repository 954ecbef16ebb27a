package analyze

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/median"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A TimelineSite is the lifetimes of the pins made at one site. A pin that is
// still open counts with its age at the end, and one older than the recording
// with the part that was seen; the figures that they may raise are "at least".
type TimelineSite struct {
	Site *string `json:"site"`
	// Older marks the pins that have no site because they are older than the recording.
	Older bool   `json:"older_than_recording"`
	Pins  uint64 `json:"pins"`
	Open  uint64 `json:"still_open"`

	Median *time.Duration `json:"median"`
	// MedianExact is false past 4,096 pins, where the median is within 0.4%.
	MedianExact    bool           `json:"median_exact"`
	MedianAtLeast  bool           `json:"median_at_least"`
	Longest        *time.Duration `json:"longest"`
	LongestAtLeast bool           `json:"longest_at_least"`
	// Survived is the most collections that ended while one pin was open.
	Survived *uint64 `json:"collections_survived"`
}

// timelineLifetimes is a TimelineSite in the making.
type timelineLifetimes struct {
	pins, open, survived uint64
	lengths              median.Sketch
	longest              time.Duration
	shortestUnsure       time.Duration // of the lifetimes that may have been longer
}

const timelineAllSure = time.Duration(math.MaxInt64)

func (l *timelineLifetimes) add(other *timelineLifetimes) {
	l.pins += other.pins
	l.open += other.open
	l.survived = max(l.survived, other.survived)
	l.lengths.Merge(&other.lengths)
	l.longest = max(l.longest, other.longest)
	l.shortestUnsure = min(l.shortestUnsure, other.shortestUnsure)
}

func (l *timelineLifetimes) row(view timelineView, group timelineGroup[string]) TimelineSite {
	middle, exact := l.lengths.Median()
	unsure := uint64(l.shortestUnsure)
	if !exact {
		unsure = median.Round(unsure)
	}
	return TimelineSite{
		Site: timelineValue(group.site != "", group.site), Older: group.older, Pins: l.pins, Open: l.open,
		Median: view.time(min(time.Duration(middle), l.longest)), MedianExact: exact, MedianAtLeast: unsure <= middle,
		Longest: view.time(l.longest), LongestAtLeast: l.shortestUnsure != timelineAllSure,
		Survived: timelineValue(view.collections, l.survived),
	}
}

// A timelineGroup has a stack for its site until the stream ends, since names may come late.
type timelineGroup[Site comparable] struct {
	site           Site
	older, runtime bool
}

type timelineGroups[Site comparable] map[timelineGroup[Site]]*timelineLifetimes

func (g timelineGroups[Site]) of(group timelineGroup[Site]) *timelineLifetimes {
	lifetimes := g[group]
	if lifetimes == nil {
		lifetimes = &timelineLifetimes{shortestUnsure: timelineAllSure}
		g[group] = lifetimes
	}
	return lifetimes
}

type timelinePin struct {
	since       time.Duration
	collections uint64 // that had ended by then
	stack       snapshot.StackID
	older       bool
	runtime     bool
	unsure      bool // it may have begun earlier
}

// A timelinePinKey finds a pin that has no id: by its handle, or else by its object.
type timelinePinKey struct {
	handle uint64
	object snapshot.Address
}

func timelineKeyOf(handle uint64, object snapshot.Address) timelinePinKey {
	if handle != 0 {
		object = 0
	}
	return timelinePinKey{handle, object}
}

type timelinePins struct {
	open        map[snapshot.PinID]timelinePin
	openOlder   map[timelinePinKey]timelinePin
	groups      timelineGroups[snapshot.StackID]
	collections uint64 // that have ended
	// lost is set once events were lost. A pin without a start is then no longer
	// known to be older than the recording.
	lost bool

	// The application's open pins are those older than the recording plus the change since.
	older, change int64
}

func newTimelinePins() timelinePins {
	return timelinePins{
		open:      make(map[snapshot.PinID]timelinePin),
		openOlder: make(map[timelinePinKey]timelinePin),
		groups:    make(timelineGroups[snapshot.StackID]),
	}
}

func (p *timelinePins) pin(e *snapshot.Event) {
	pin := timelinePin{
		since: e.Time, collections: p.collections, stack: e.Stack,
		runtime: e.Flags&snapshot.ByRuntime != 0, unsure: e.Flags&snapshot.Derived != 0,
	}
	id := snapshot.PinID(e.ID)
	if _, twice := p.open[id]; twice || id == 0 {
		return
	}
	p.open[id] = pin
	if !pin.runtime {
		p.change++
	}
}

func (p *timelinePins) unpin(e *snapshot.Event) {
	id, key := snapshot.PinID(e.ID), timelineKeyOf(e.Handle, e.Address)
	pin, ok := p.open[id]
	if ok {
		delete(p.open, id)
	} else if pin, ok = p.openOlder[key]; ok {
		delete(p.openOlder, key)
	} else {
		pin = p.discover(e.Time, 0, e.Flags&snapshot.ByRuntime != 0)
	}
	if !pin.runtime {
		p.change--
	}
	p.tally(pin, e.Time)
}

// discover returns a pin whose start was not seen.
func (p *timelinePins) discover(now time.Duration, stack snapshot.StackID, runtime bool) timelinePin {
	pin := timelinePin{stack: stack, older: !p.lost, runtime: runtime, unsure: true}
	if p.lost {
		pin.since, pin.collections = now, p.collections
	}
	if !runtime {
		p.older++
	}
	return pin
}

// takeStock adds the pins of a snapshot that no event told of.
func (p *timelinePins) takeStock(pins snapshot.Pins, now time.Duration) {
	for _, listed := range pins {
		key := timelineKeyOf(listed.Handle, listed.Object)
		_, known := p.open[listed.ID]
		_, twice := p.openOlder[key]
		if !known && !twice && (listed.Kind == snapshot.PinHandle || listed.Kind == snapshot.PinFlag) {
			pin := p.discover(now, listed.Stack, listed.Runtime)
			if listed.Timing != snapshot.StartUnknown {
				pin.since = listed.Since
			}
			p.openOlder[key] = pin
		}
	}
}

func (p *timelinePins) tally(pin timelinePin, end time.Duration) *timelineLifetimes {
	length := max(end-pin.since, 0)
	l := p.groups.of(timelineGroup[snapshot.StackID]{pin.stack, pin.older, pin.runtime})
	l.pins++
	l.survived = max(l.survived, p.collections-pin.collections)
	l.lengths.Add(uint64(length))
	l.longest = max(l.longest, length)
	if pin.unsure {
		l.shortestUnsure = min(l.shortestUnsure, length)
	}
	return l
}

func (p *timelinePins) result(view timelineView, names *names, end time.Duration) (sites []TimelineSite, runtime *TimelineSite) {
	stillOpen := func(pin timelinePin) {
		pin.unsure = true
		p.tally(pin, end).open++
	}
	for _, pin := range p.open {
		stillOpen(pin)
	}
	for _, pin := range p.openOlder {
		stillOpen(pin)
	}
	sites = []TimelineSite{}
	for group, lifetimes := range p.bySite(names) {
		if row := lifetimes.row(view, group); group.runtime {
			runtime = &row
		} else {
			sites = append(sites, row)
		}
	}
	slices.SortFunc(sites, timelineSiteOrder)
	return sites, runtime
}

// bySite merges the stacks of each site, and all the runtime's pins.
func (p *timelinePins) bySite(names *names) timelineGroups[string] {
	merged := timelineGroups[string]{}
	merged.of(timelineGroup[string]{runtime: true})
	for stack, lifetimes := range p.groups {
		group := timelineGroup[string]{runtime: stack.runtime}
		if !stack.runtime {
			group.site = names.site(stack.site)
			group.older = stack.older && group.site == ""
		}
		merged.of(group).add(lifetimes)
	}
	return merged
}

func timelineSiteOrder(a, b TimelineSite) int {
	name := func(s TimelineSite) string {
		switch {
		case s.Site != nil:
			return "0" + *s.Site
		case s.Older:
			return "2"
		}
		return "1"
	}
	if order := cmp.Or(cmp.Compare(b.Open, a.Open), cmp.Compare(b.Pins, a.Pins)); order != 0 {
		return order
	}
	return cmp.Compare(name(a), name(b))
}
