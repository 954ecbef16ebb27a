package pins

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A List is some of a table's pins, in the address order of their objects.
type List []*Pin

// Where returns the pins that pass a test. If all do, that is the list itself, so the
// result must not be changed.
func (l List) Where(keep func(*Pin) bool) List {
	first := slices.IndexFunc(l, func(p *Pin) bool { return !keep(p) })
	if first < 0 {
		return slices.Clip(l)
	}
	kept := slices.Clone(l[:first])
	for _, p := range l[first+1:] {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// Any reports whether some pin passes a test.
func (l List) Any(test func(*Pin) bool) bool { return slices.ContainsFunc(l, test) }

// Matching returns the pins that a selector chooses.
func (l List) Matching(s selector.Selector) List {
	return l.Where(func(p *Pin) bool { return s.Matches(p) })
}

// Lasting leaves out the stack pins.
func (l List) Lasting() List { return l.Where((*Pin).Lasting) }

// Passing returns the stack pins.
func (l List) Passing() List { return l.Where(func(p *Pin) bool { return !p.Lasting() }) }

// Literals returns the pins on constants of the program's code.
func (l List) Literals() List { return l.Where(func(p *Pin) bool { return p.On.Literal() }) }

// Orphans returns the pins on objects that only their own handles keep alive.
func (l List) Orphans() List { return l.Where(func(p *Pin) bool { return p.On.Orphan() }) }

// Join merges lists that share no pin.
func Join(parts ...List) List {
	parts = slices.DeleteFunc(slices.Clone(parts), func(l List) bool { return len(l) == 0 })
	if len(parts) == 1 {
		return parts[0]
	}
	// The keys are copied out, since following two pointers at each comparison waits for memory.
	type key struct {
		object graph.Object
		place  int
	}
	all := slices.Concat(parts...)
	keys := make([]key, len(all))
	for i, p := range all {
		keys[i] = key{p.On.ID, i}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.place, b.place)) })
	return lists.Map(keys, func(k key) *Pin { return all[k.place] })
}

// ByObject yields the pins object by object.
func (l List) ByObject() iter.Seq[List] { return group.Runs(l, func(p *Pin) *Object { return p.On }) }

// firstOnObject reports whether the pin at a place is the list's first on its object.
func (l List) firstOnObject(i int) bool { return i == 0 || l[i].On != l[i-1].On }

// BySource splits the pins by their source, in the order in which those first occur.
func (l List) BySource() []List {
	_, parts := group.By(l, func(p *Pin) *Source { return p.Source })
	return parts
}

// Of returns the pins on one object.
func (l List) Of(o graph.Object) List {
	first := sort.Search(len(l), func(i int) bool { return l[i].On.ID >= o })
	end := sort.Search(len(l), func(i int) bool { return l[i].On.ID > o })
	return l[first:end]
}

// Objects returns the objects that the pins are on.
func (l List) Objects() []graph.Object {
	objects := slices.Grow([]graph.Object(nil), len(l))
	for i, p := range l {
		if l.firstOnObject(i) {
			objects = append(objects, p.On.ID)
		}
	}
	return objects
}

// Count returns how many objects the pins are on.
func (l List) Count() (objects uint64) {
	for i := range l {
		if l.firstOnObject(i) {
			objects++
		}
	}
	return objects
}

// Trapped returns the pins' blame.
func (l List) Trapped() (bytes uint64) {
	for _, p := range l {
		bytes += p.Trapped
	}
	return bytes
}

// Room returns what the pins take from a crowded nursery.
func (l List) Room() (bytes uint64) {
	for _, p := range l {
		bytes += p.Room
	}
	return bytes
}

// Cost returns the bytes that the pins keep from the program.
func (l List) Cost() (bytes uint64) {
	for _, p := range l {
		bytes += p.Trapped + p.Room
	}
	return bytes
}

// Bytes returns the size of the objects.
func (l List) Bytes() (bytes uint64) {
	for i, p := range l {
		if l.firstOnObject(i) {
			bytes += p.On.Size()
		}
	}
	return bytes
}

// Split returns the pins that pass a test, and the others.
func (l List) Split(test func(*Pin) bool) (passed, others List) {
	switch passed = l.Where(test); len(passed) {
	case 0:
		return passed, slices.Clip(l)
	case len(l):
		return passed, List{}
	}
	return passed, l.Where(func(p *Pin) bool { return !test(p) })
}

// Holes returns how many of the objects end a hole that they are blamed for.
func (l List) Holes() (holes uint64) {
	for same := range l.ByObject() {
		if same.Trapped() > 0 {
			holes++
		}
	}
	return holes
}

// Knows reports whether any of the pins has a value for a key.
func (l List) Knows(key selector.Key) bool {
	return l.Any(func(p *Pin) bool { return p.Property(key).Known })
}

// Distinct returns the known values of a key, sorted.
func (l List) Distinct(key selector.Key) []string {
	values := []string{}
	for i, p := range l {
		if i > 0 && surelyAlike(p, l[i-1], key) {
			continue
		}
		if value := p.Property(key); value.Text != "" && (len(values) == 0 || values[len(values)-1] != value.Text) {
			values = append(values, value.Text)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// surelyAlike spares working out a property of each of a million pins. It is false if
// it cannot tell.
func surelyAlike(a, b *Pin, key selector.Key) bool {
	switch key {
	case selector.Kind:
		return a.Kind == b.Kind
	case selector.Type:
		return a.On.TypeID() == b.On.TypeID()
	case selector.Site:
		return a.Call == b.Call
	}
	return false
}

// Oldest returns the age of the oldest pin, or nil if no age was recorded.
func (l List) Oldest() (oldest *time.Duration, atLeast bool) {
	for _, p := range l {
		if age, known := p.Age(); known {
			if oldest == nil {
				oldest = new(age)
			}
			*oldest = max(*oldest, age)
			atLeast = atLeast || p.Timing == snapshot.StartBefore
		}
	}
	return oldest, atLeast
}

// Methods returns those whose literals are pinned, the costliest first.
func (l List) Methods() []string {
	methods := []string{}
	blame := make(map[string]uint64)
	for _, p := range l {
		for _, method := range p.On.LiteralOf() {
			if _, seen := blame[method]; !seen {
				methods = append(methods, method)
			}
			blame[method] += p.Trapped
		}
	}
	slices.SortFunc(methods, func(a, b string) int { return cmp.Or(cmp.Compare(blame[b], blame[a]), cmp.Compare(a, b)) })
	return methods
}

// Without returns which objects stay pinned once some pins are released.
func (t *Table) Without(released List) space.Stays {
	free := make([]bool, len(t.Objects))
	for same := range released.ByObject() {
		on := same[0].On
		free[on.Index] = !on.ByRuntime && len(same) >= len(t.PinsOn(on.Index))
	}
	return func(index int) bool { return !free[index] }
}
