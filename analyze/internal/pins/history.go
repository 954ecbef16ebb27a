package pins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// A History is what became of the pins of the last snapshot's sources. It never changes.
type History struct {
	tracker *Tracker
	// paths has the stacks of the whole recording, with inlined frames put back.
	paths    map[callKey][]names.Frame
	released map[*Source][]releasedPins
}

type releasedPins struct {
	first, end int
	pins       uint64
}

// History puts the released pins down to the sources of a table, which must be that
// of the last snapshot added.
func (t *Tracker) History(now *Table) *History {
	table := now.stages.Names
	h := &History{tracker: t, paths: make(map[callKey][]names.Frame), released: make(map[*Source][]releasedPins)}
	reader := newStackReader(table)
	samples := slices.DeleteFunc(slices.Clone(t.order), func(s *sample) bool { return reader.read(s.stack) == nil })
	for i, path := range restoreInlined(samples, reader) {
		h.paths[samples[i].callKey] = path
	}
	if t.released.Len() == 0 {
		return h
	}
	sure := now.Pins.Where(func(p *Pin) bool { return p.Lasting() && p.Like == nil })
	profiles, parts := group.By(sure, func(p *Pin) profile { return t.latest[p.Index].profile })
	known := make(prefixTable)
	for i, like := range profiles {
		known.add(h.describe(like, table), parts[i])
	}
	// A pin that was older than the recording had no site. If it was released, and looks
	// like those that finalizers release, it was one of them.
	sited := now.Pins.Where(func(p *Pin) bool { return p.HasSite() && p.Finalizer != "" })
	profiles, parts = group.By(sited, func(p *Pin) profile {
		return withoutSite(callKey{typ: p.On.TypeID(), kind: p.Kind}, p.On.Custody, p.On.Size())
	})
	alike := make(prefixTable)
	for i, like := range profiles {
		alike.add(h.describe(like, table), parts[i])
	}
	for s, pins := range t.released.All() {
		words := h.describe(s.profile, table)
		if source := cmp.Or(known.closest(words), alike.closest(words)); source != nil {
			h.released[source] = append(h.released[source], releasedPins{s.first, s.end, *pins})
		}
	}
	return h
}

// describe spells a profile out from the pin outward. Its first word includes the kind.
func (h *History) describe(like profile, table *names.Table) (words []string) {
	switch {
	case h.paths[like.callKey] != nil:
		words = lists.Map(h.paths[like.callKey], func(f names.Frame) string { return f.Method })
	case like.custody == nil:
		words = []string{table.Type(like.typ)}
	case namedByHolders(like.custody, table):
		words = lists.Map(keepersOf(like.custody, table), func(k keeper) string { return fmt.Sprint(k) })
	case like.custody.OwnerTells && table.Owner(like.custody.Owner).Name != "":
		words = []string{fmt.Sprint(table.Owner(like.custody.Owner))}
	default:
		words = []string{like.custody.Owner.Kind, table.Type(like.typ), fmt.Sprint(like.size)}
	}
	words[0] = like.kind.String() + " " + words[0]
	return words
}

// A prefixTable has, for each start of a description, the source with most such pins.
type prefixTable map[string]prefixEntry

type prefixEntry struct {
	source *Source
	pins   int
	// whole means that some description ends here.
	whole bool
}

func (t prefixTable) add(words []string, alike List) {
	largest := slices.MaxFunc(alike.BySource(), func(a, b List) int { return cmp.Compare(len(a), len(b)) })
	for n := 1; n <= len(words); n++ {
		prefix := strings.Join(words[:n], "\x00")
		entry := t[prefix]
		if len(largest) > entry.pins {
			entry.source, entry.pins = largest[0].Source, len(largest)
		}
		entry.whole = entry.whole || n == len(words)
		t[prefix] = entry
	}
}

// closest returns the source whose description starts most alike. One word in common
// is not enough if both have a second: that is one helper with two callers.
func (t prefixTable) closest(words []string) *Source {
	for n := len(words); n > 0; n-- {
		entry, found := t[strings.Join(words[:n], "\x00")]
		if found && (n > 1 || len(words) == 1 || entry.whole) {
			return entry.source
		}
	}
	return nil
}

// A Series is how many pins there were at each snapshot, and how many of those of the
// snapshot before were gone.
type Series struct{ Held, Released []uint64 }

// SeriesOf returns the series of some lasting pins, with the released pins of their sources.
func (h *History) SeriesOf(list List) Series {
	var released []releasedPins
	for _, same := range list.BySource() {
		released = append(released, h.released[same[0].Source]...)
	}
	return h.series(list, released)
}

// Survivors returns the series of some lasting pins alone.
func (h *History) Survivors(list List) Series { return h.series(list, nil) }

func (h *History) series(list List, released []releasedPins) Series {
	n := h.tracker.snapshots
	s, began := Series{make([]uint64, n), make([]uint64, n)}, make([]uint64, n)
	if n == 0 {
		return s
	}
	for _, p := range list {
		began[h.tracker.latest[p.Index].first]++
	}
	for _, r := range released {
		began[r.first] += r.pins
		s.Released[r.end] += r.pins
	}
	var held uint64
	for i := range n {
		held += began[i] - s.Released[i]
		s.Held[i] = held
	}
	return s
}

// PathOf returns the path of a pin that has a site. Earlier snapshots may show frames
// that the JIT has inlined since.
func (h *History) PathOf(p *Pin) []names.Frame {
	if path := h.paths[callKey{p.Stack, p.On.TypeID(), p.Kind}]; len(path) > len(p.Call.Path) {
		return path
	}
	return p.Call.Path
}

// InEverySnapshot reports whether a lasting pin has been there since the first snapshot.
func (h *History) InEverySnapshot(p *Pin) bool {
	return h.tracker.latest[p.Index].first == 0
}
