package dotnet

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
	"github.com/heapsnap/heapsnap/source/internal/memory"
)

// An inspector reads from a live process the names that its events leave out: of
// outer types, of the types that declare statics, and of instance fields.
//
// The process runs on while its walk is read. Types stay as they are, but objects and
// statics do not, so each name is used only if the memory still agrees with the walk.
type inspector struct {
	runtime *clr.Runtime // nil until it has been found
	err     error        // why the latest walk has no names

	// These are of the open walk. The cursor is nil if it has no names.
	cursor   *clr.Cursor
	statics  []knownStatic // by slot
	shapes   map[*typeInfo]*shape
	slots    []filledSlot // of the object whose edges are being recorded
	nextSlot int
	holds    []knownStatic // the statics that lie in that object
}

type knownStatic struct {
	clr.Static
	reported bool // by the runtime's own event
	agrees   bool // the walk has an edge from its slot's array to its object
}

// A shape is a type's slots. The zero shape stands for a type that cannot be read.
type shape struct {
	typ    *clr.Type
	labels []snapshot.Label // nil for an array of references, whose slots have no names
}

type filledSlot struct {
	target snapshot.Address
	label  snapshot.Label
}

// ReadTypes reads the types of a live process, and returns its major version, or 0 if they
// cannot be read. Call it before a request: the first time is slow, and objects move
// while their walk waits.
func (t *Translator) ReadTypes() (major int) {
	if t.inspector.runtime == nil {
		if _, err := t.inspector.load(t.process); err != nil {
			return 0
		}
	}
	return t.inspector.runtime.Major()
}

// load reads the process's types. A process that is loading a type meanwhile can show a
// list whose new entry is still empty, so a reading that fails is tried again.
func (in *inspector) load(process Process) (mem io.ReaderAt, err error) {
	const attempts = 4
	for range attempts {
		if mem, err = in.loadOnce(process); err == nil || in.runtime == nil {
			break
		}
	}
	return mem, err
}

func (in *inspector) loadOnce(process Process) (io.ReaderAt, error) {
	mem, err := process.Memory()
	if err != nil {
		return nil, err
	}
	view := memory.OpenLive(mem, process.Maps())
	if in.runtime != nil {
		in.runtime.Renew(view)
	} else if in.runtime, err = clr.Find(view, view); err != nil {
		return nil, err
	}
	return mem, in.runtime.LoadTypes()
}

// beginInspection brings the inspector up to date for a new walk.
func (t *Translator) beginInspection() {
	if t.process == nil {
		return
	}
	in := &t.inspector
	mem, err := in.load(t.process)
	*in = inspector{runtime: in.runtime, err: err}
	if err != nil {
		return
	}
	in.cursor, in.shapes = in.runtime.Cursor(memory.NewScan(mem)), make(map[*typeInfo]*shape)
	// A list that changes under the reader ends early. What it gave is checked like the rest.
	threads, _ := in.runtime.Threads()
	statics, _ := in.runtime.Statics(threads)
	for _, static := range statics {
		in.statics = append(in.statics, knownStatic{Static: static})
	}
	slices.SortFunc(in.statics, func(a, b knownStatic) int { return cmp.Compare(a.Slot, b.Slot) })
}

// NamesProblem says why the latest snapshot has only the names that events give, or returns nil.
func (t *Translator) NamesProblem() error {
	if errors.Is(t.inspector.err, clr.ErrNoRuntime) || errors.Is(t.inspector.err, clr.ErrNoHeap) {
		return errors.New("the runtime's tables were not found in the process's memory")
	}
	return t.inspector.err
}

// staticsIn returns the statics whose slots lie in a range of addresses.
func (in *inspector) staticsIn(start, size uint64) []knownStatic {
	from := func(address uint64) int {
		return sort.Search(len(in.statics), func(i int) bool { return in.statics[i].Slot >= address })
	}
	first := from(start)
	return in.statics[first:max(first, from(start+size))]
}

// staticName returns the symbol of a static that an event reports, with its type if it can.
func (t *Translator) staticName(slot uint64, field string) snapshot.SymbolID {
	found := t.inspector.staticsIn(slot, 1)
	if len(found) == 0 || found[0].Field != field {
		return t.out.Symbol(field)
	}
	found[0].reported = true
	return t.out.Frame(found[0].Symbol())
}

// beginEdges prepares labelOf for the edges of one node, in a walk that has names.
func (t *Translator) beginEdges(n *node) {
	in := &t.inspector
	in.slots, in.nextSlot, in.holds = in.slots[:0], 0, nil
	s := t.shapeOf(n.typ)
	switch {
	case s.typ == nil:
	case s.labels == nil:
		in.holds = in.staticsIn(uint64(n.address), n.size)
	case n.edges == uint64(len(s.labels)) && !s.typ.IsArray() && !s.typ.Collectible():
		// A walk lists references by offset and leaves out nulls. With none null, the order tells.
		for _, label := range s.labels {
			in.slots = append(in.slots, filledSlot{label: label})
		}
	default:
		in.readSlots(n, s)
	}
}

func (t *Translator) shapeOf(typ *typeInfo) *shape {
	in := &t.inspector
	s := in.shapes[typ]
	if s != nil {
		return s
	}
	s = new(shape)
	s.typ, _ = in.runtime.Type(typ.runtimeID)
	if s.typ != nil && !s.typ.HoldsReferences() {
		s.labels = append([]snapshot.Label{}, s.typ.Labels(t.out)...)
	}
	in.shapes[typ] = s
	return s
}

func (in *inspector) readSlots(n *node, s *shape) {
	o, err := in.cursor.Object(uint64(n.address))
	if err != nil || o.Type != s.typ || o.Size != n.size { // it has moved, or died
		return
	}
	for slot, target := range in.cursor.References(o) {
		in.slots = append(in.slots, filledSlot{snapshot.Address(target), s.labels[slot.Number]})
	}
}

// labelOf returns the label of the node's next edge, or none if no slot holds its target any more.
func (in *inspector) labelOf(target snapshot.Address) snapshot.Label {
	// lookAhead is how many slots in a row may have changed since the walk.
	const lookAhead = 64
	for i := range in.holds {
		in.holds[i].agrees = in.holds[i].agrees || in.holds[i].Object == uint64(target)
	}
	for i := in.nextSlot; i < min(len(in.slots), in.nextSlot+lookAhead); i++ {
		if slot := in.slots[i]; slot.target == target || slot.target == 0 {
			in.nextSlot = i + 1
			return slot.label
		}
	}
	return 0
}

// endInspection gives the new types their names in full, and adds the statics that no
// event reports: those of generic types, and each thread's own.
func (t *Translator) endInspection() {
	in := &t.inspector
	if in.cursor == nil {
		return
	}
	for _, typ := range t.types.unchecked {
		found, err := in.runtime.Type(typ.runtimeID)
		if err == nil && found.IsNamed() && strings.HasSuffix(found.Name(), typ.name) {
			t.nameInFull(typ, found)
		}
	}
	for _, static := range in.statics {
		if static.agrees && !static.reported {
			t.out.Root(static.Root(t.out))
		}
	}
	*in = inspector{runtime: in.runtime}
}
