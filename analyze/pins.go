package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// PinCounts count the application's live pinned objects, and set the others apart.
type PinCounts struct {
	Tally
	// Kinds counts the pins of each kind that occurs, most first.
	Kinds []KindCount `json:"kinds"`
	// RuntimeObjects are pinned by the runtime alone.
	RuntimeObjects uint64 `json:"runtime_objects"`
	// CollectableObjects are pinned but unreachable: the next collection frees them.
	CollectableObjects uint64 `json:"collectable_objects"`
}

// A KindCount is the number of pins of one kind.
type KindCount struct {
	Kind string `json:"kind"`
	Pins uint64 `json:"pins"`
}

func (h *Heap) pinCounts(pins []*pin) *PinCounts {
	if !h.exists() {
		return nil
	}
	t := h.pinTable()
	counts := &PinCounts{Tally: h.tally(pins), Kinds: []KindCount{}, RuntimeObjects: t.runtimeObjects, CollectableObjects: t.collectableObjects}
	kinds, parts := partition(pins, func(p *pin) snapshot.PinKind { return p.Kind })
	for i, kind := range kinds {
		counts.Kinds = append(counts.Kinds, KindCount{kind.String(), uint64(len(parts[i]))})
	}
	slices.SortFunc(counts.Kinds, func(a, b KindCount) int { return cmp.Or(cmp.Compare(b.Pins, a.Pins), cmp.Compare(a.Kind, b.Kind)) })
	return counts
}

// pinNotes says what a reader of these pins should know about the recording.
func (h *Heap) pinNotes(pins []*pin) []string {
	notes := []string{}
	if slices.ContainsFunc(pins, func(p *pin) bool { return p.Kind == snapshot.PinHandle && !h.hasSite(p) }) {
		notes = append(notes, notesOn(h.summary, snapshot.TopicSites)...)
	}
	if h.has(snapshot.ConservativeStacks) && slices.ContainsFunc(pins, func(p *pin) bool { return !p.lasting() }) {
		notes = append(notes, "Stack pins are conservative here: a stale word may pin. They are never leaks.")
	}
	return notes
}

// valueNotes says why literals lack their text, where objects are listed.
func (h *Heap) valueNotes(pins []*pin) []string {
	if slices.ContainsFunc(pins, func(p *pin) bool { return h.isLiteral(p.on) && !h.property(p, keyValue).known }) {
		return notesOn(h.summary, snapshot.TopicValues)
	}
	return nil
}

// A PinList is the application's live pinned objects, the costliest first.
type PinList struct {
	Subject
	Totals  *PinCounts     `json:"totals"`
	Objects []PinnedObject `json:"objects"`
	Notes   []string       `json:"notes"`
}

// A PinnedObject is one object, with those of its pins that were selected.
type PinnedObject struct {
	Address      snapshot.Address `json:"address"`
	Type         string           `json:"type"`
	Size         uint64           `json:"size"`
	Space        *string          `json:"space"`
	TrappedBytes *uint64          `json:"trapped_bytes"`
	Kinds        []string         `json:"kinds"`
	Pins         uint64           `json:"pins"`
	Sites        []string         `json:"sites"`
	Threads      []string         `json:"threads"`
	// Age is that of its oldest pin, and a lower bound if AgeAtLeast.
	Age        *time.Duration `json:"age"`
	AgeAtLeast bool           `json:"age_at_least"`
	Owner      *Owner         `json:"owner"`
	Value      *string        `json:"value"` // the start of a string's text
	Literal    bool           `json:"literal"`
	LiteralOf  []string       `json:"literal_of"` // methods
}

// Pins lists the pinned objects that a selector chooses.
func (h *Heap) Pins(where Selector) PinList {
	list := PinList{Subject: h.Subject()}
	pins := h.selected(where, &list.Status)
	list.Totals, list.Notes = h.pinCounts(pins), append(h.pinNotes(pins), h.valueNotes(pins)...)
	if h.exists() {
		list.Objects = h.describeAll(pins, len(pins))
	}
	return list
}

// describeAll describes the costliest objects of some pins.
func (h *Heap) describeAll(pins []*pin, most int) []PinnedObject {
	perObject := slices.Collect(byObject(pins))
	slices.SortFunc(perObject, func(a, b []*pin) int {
		x, y := a[0].on.object, b[0].on.object
		return cmp.Or(cmp.Compare(trappedBy(b), trappedBy(a)), cmp.Compare(h.size(y), h.size(x)), cmp.Compare(x, y))
	})
	objects := make([]PinnedObject, min(len(perObject), most))
	for i := range objects {
		objects[i] = h.describe(perObject[i])
	}
	return objects
}

func (h *Heap) describe(pins []*pin) PinnedObject {
	on := pins[0].on
	o := on.object
	described := PinnedObject{
		Address: h.addressOf(o), Type: h.typeOf(o), Size: h.size(o), Space: optional(h.spaceOf(o)),
		TrappedBytes: h.tally(pins).TrappedBytes, Pins: uint64(len(pins)),
		Kinds: h.distinct(pins, KeyKind), Sites: h.distinct(pins, KeySite), Threads: h.distinct(pins, KeyThread),
		Owner: h.ownerOf(on), Literal: h.isLiteral(on), LiteralOf: append([]string{}, on.literalOf...),
	}
	described.Age, described.AgeAtLeast = h.oldest(pins)
	if preview, ok := h.previews[o]; ok {
		described.Value = &preview
	}
	return described
}

// distinct returns the known values of a key among some pins, sorted.
func (h *Heap) distinct(pins []*pin, key Key) []string {
	values := []string{}
	for _, p := range pins {
		if value := h.property(p, key); value.known && (len(values) == 0 || values[len(values)-1] != value.text) {
			values = append(values, value.text)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// oldest returns the age of the oldest pin, or nil if no age was recorded.
func (h *Heap) oldest(pins []*pin) (oldest *time.Duration, atLeast bool) {
	for _, p := range pins {
		if age, known := h.ageOf(p); known {
			if oldest == nil || age > *oldest {
				oldest = new(age)
			}
			atLeast = atLeast || p.Timing == snapshot.StartBefore
		}
	}
	return oldest, atLeast
}

// A PinStack is the pins of one type of object that one call stack made.
type PinStack struct {
	Tally
	Type   string   `json:"type"`
	Frames []string `json:"frames"` // the site first
}

// stacksOf sums up the pins that have a stack, the costliest first.
func (h *Heap) stacksOf(pins []*pin) []PinStack {
	type stackAndType struct {
		stack snapshot.StackID
		typ   snapshot.TypeID
	}
	stacks := []PinStack{}
	keys, parts := partition(filter(pins, h.hasSite), func(p *pin) stackAndType { return stackAndType{p.Stack, h.types[p.on.object]} })
	for i, key := range keys {
		stacks = append(stacks, PinStack{h.tally(parts[i]), h.names.typeName(key.typ), h.names.frames(key.stack)})
	}
	slices.SortStableFunc(stacks, func(a, b PinStack) int { return costlier(a.Tally, b.Tally) })
	return stacks
}

func (h *Heap) hasSite(p *pin) bool { return h.names.site(p.Stack) != "" }
