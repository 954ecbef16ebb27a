package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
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

func (h *Heap) pinCounts(list pins.List) *PinCounts {
	if !h.snapshot.Exists() {
		return nil
	}
	t := h.placement()
	counts := &PinCounts{Tally: h.tally(list), Kinds: []KindCount{}, RuntimeObjects: t.RuntimeObjects, CollectableObjects: t.CollectableObjects}
	kinds, parts := group.By(list, func(p *pins.Pin) snapshot.PinKind { return p.Kind })
	for i, kind := range kinds {
		counts.Kinds = append(counts.Kinds, KindCount{kind.String(), uint64(len(parts[i]))})
	}
	slices.SortFunc(counts.Kinds, func(a, b KindCount) int { return cmp.Or(cmp.Compare(b.Pins, a.Pins), cmp.Compare(a.Kind, b.Kind)) })
	return counts
}

// pinNotes says what a reader of these pins should know about the recording.
func (h *Heap) pinNotes(list pins.List) []string {
	notes := notesOn(h.summary, snapshot.TopicPins)
	if list.Any(func(p *pins.Pin) bool { return p.Kind == snapshot.PinHandle && !p.HasSite() }) {
		notes = append(notes, notesOn(h.summary, snapshot.TopicSites)...)
	}
	if h.has(snapshot.ConservativeStacks) && list.Any(func(p *pins.Pin) bool { return !p.Lasting() }) {
		notes = append(notes, "Stack pins are conservative here: a stale word may pin. They are never leaks.")
	}
	return notes
}

// valueNotes says why literals lack their text, where objects are listed.
func (h *Heap) valueNotes(list pins.List) []string {
	if list.Any(func(p *pins.Pin) bool { return p.On.Literal() && !p.Property(selector.Value).Known }) {
		return notesOn(h.summary, snapshot.TopicValues)
	}
	return nil
}

// A PinList is the application's live pinned objects, the costliest first.
type PinList struct {
	Subject
	Totals  *PinCounts     `json:"totals"`
	Objects []PinnedObject `json:"objects"`
	// Possible is the selected objects that may be pinned too, the largest first.
	Possible []PossiblePin `json:"possible"`
	Notes    []string      `json:"notes"`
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
	// Holder is the nearest one, or nil if there is none or that is not known.
	Holder    *Holder  `json:"holder"`
	Stacks    []Stack  `json:"stacks"`
	Value     *string  `json:"value"` // the start of a string's text
	Literal   bool     `json:"literal"`
	LiteralOf []string `json:"literal_of"` // methods
	// Operation is set only where the input tells of it, as a Windows dump does.
	Operation *Operation `json:"operation,omitempty"`
	// MaybeInterned says that the input cannot tell a literal from an interned string.
	MaybeInterned bool `json:"-"`
}

// Pins lists the pinned objects that a selector chooses. It sorts and describes
// them all.
func (h *Heap) Pins(where Selector) PinList {
	result := PinList{Subject: h.Subject()}
	list := h.selected(where, &result.Status)
	result.Totals, result.Notes = h.pinCounts(list), append(h.pinNotes(list), h.valueNotes(list)...)
	if h.snapshot.Exists() {
		result.Objects = h.describeAll(list, len(list))
		result.Possible = h.possiblePins(where)
	}
	return result
}

// describeAll describes the costliest objects of some pins.
func (h *Heap) describeAll(list pins.List, most int) []PinnedObject {
	type ranked struct {
		pins       pins.List
		cost, size uint64
	}
	costlier := func(a, b ranked) int { return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(b.size, a.size)) }
	// Whenever there are twice too many, the cheaper half goes. The best that went is a
	// bar for the rest, so a few examples of a million objects take one pass.
	var best []ranked
	var bar *ranked
	trim := func() {
		slices.SortFunc(best, func(a, b ranked) int { return cmp.Or(costlier(a, b), cmp.Compare(a.pins[0].Index, b.pins[0].Index)) })
		if len(best) > most {
			bar, best = new(best[most]), best[:most]
		}
	}
	for same := range list.ByObject() {
		if next := (ranked{same, same.Cost(), same[0].On.Size()}); bar == nil || costlier(next, *bar) < 0 {
			best = append(best, next)
		}
		if len(best)/2 > most {
			trim()
		}
	}
	trim()
	objects := make([]PinnedObject, len(best))
	for i := range objects {
		objects[i] = h.describe(best[i].pins)
	}
	return objects
}

func (h *Heap) describe(list pins.List) PinnedObject {
	on := list[0].On
	described := PinnedObject{
		Address: on.Address(), Type: on.Type(), Size: on.Size(), Space: optional(on.Space()),
		TrappedBytes: h.tally(list).TrappedBytes, Pins: uint64(len(list)),
		Kinds: list.Distinct(selector.Kind), Sites: list.Distinct(selector.Site), Threads: list.Distinct(selector.Thread),
		Owner: onlyIf(on.Owner.Kind != "", newOwner(h.names.Owner(on.Owner))), Literal: on.Literal(), LiteralOf: append([]string{}, on.LiteralOf()...),
	}
	described.MaybeInterned = described.Literal && h.has(snapshot.InternedAsLiterals)
	described.Stacks = h.stacksOn(list)
	described.Operation, _ = h.commonOperation(list.Where(func(p *pins.Pin) bool { return p.Operation != snapshot.OperationUnknown }))
	if len(on.Holders) > 0 {
		described.Holder = new(newHolder(on.Holders[0], h.names))
	}
	described.Age, described.AgeAtLeast = list.Oldest()
	if preview, ok := on.Preview(); ok {
		described.Value = &preview
	}
	return described
}

// A PinStack is the pins of one type of object that one call stack made.
type PinStack struct {
	Tally
	Type   string   `json:"type"`
	Frames []string `json:"frames"` // the site first
	// Calls is the site and the application's frames, with their lines.
	Calls []Frame `json:"-"`
}

// stacksOf sums up the pins that have a stack, the costliest first.
func (h *Heap) stacksOf(list pins.List) []PinStack {
	type stackAndType struct {
		stack snapshot.StackID
		typ   snapshot.TypeID
	}
	stacks := []PinStack{}
	keys, parts := group.By(list.Where((*pins.Pin).HasSite), func(p *pins.Pin) stackAndType { return stackAndType{p.Stack, p.On.TypeID()} })
	for i, key := range keys {
		stacks = append(stacks, PinStack{h.tally(parts[i]), h.names.Type(key.typ), h.names.Frames(key.stack), h.stacks()[parts[i][0].Call].Frames})
	}
	slices.SortStableFunc(stacks, func(a, b PinStack) int { return costlier(a.Tally, b.Tally) })
	return stacks
}
