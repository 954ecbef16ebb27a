package dotnet

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// recordPins adds every pin to the snapshot, with what the events told of it.
func (t *Translator) recordPins(w *walk) {
	t.resolveOperations(w)
	t.findSentinel(w)
	frozen := make(map[snapshot.Address]*typeInfo, len(w.placer.frozen))
	for _, object := range w.placer.frozen {
		frozen[object.address] = object.typ
	}
	pins := append(t.handlePins(w), w.roots.stackPins...)
	for _, pin := range pins {
		t.out.Pin(pin)
		if frozen[pin.Object] == nil {
			w.roots.unfrozenPins++
		}
	}
	t.recordPinnedHeap(w)
	t.noteMissingStacks(pins)
	t.recordPreviews(pins, frozen)
}

func (t *Translator) handlePins(w *walk) []snapshot.Pin {
	if w.gc.spoiled == "" {
		t.dropAbsentPins(w.roots.handlePins)
	}
	var pins []snapshot.Pin
	for _, root := range w.roots.handlePins {
		if w.released[root.handle] && t.handles.open[root.pinKey].Object != root.object {
			t.out.Root(snapshot.Root{Object: root.object, Kind: snapshot.OwnerHandle}) // its unpin is on record
			continue
		}
		pins = append(pins, t.pinOf(root))
	}
	return pins
}

// findSentinel looks for the runtime's pinned System.Object in a trace that did
// not see it made. A program may pin such objects too, but the runtime's is the
// oldest: the first handle of its block, to one of the first objects of the heap.
func (t *Translator) findSentinel(w *walk) {
	if t.handles.sentinel != 0 {
		return
	}
	early := make(map[snapshot.Address]bool)
	for _, object := range w.placer.early {
		early[object.address] = object.typ.name == objectType || object.typ.name == ""
	}
	var best handleRoot
	for _, root := range w.roots.handlePins {
		_, seenBefore := t.handles.open[root.pinKey]
		if early[root.object] && t.opensBlock(root.handle) && !seenBefore && (best.object == 0 || root.object < best.object) {
			best = root
		}
	}
	t.handles.sentinel = best.handle
}

// recordPinnedHeap pins what lives on the pinned object heap. A program can put
// only arrays there. The runtime adds boxed statics, and the arrays that hold
// all statics, each under a strong handle.
func (t *Translator) recordPinnedHeap(w *walk) {
	owners := make(map[snapshot.Address]snapshot.OwnerKind)
	for _, object := range w.roots.toPinnedHeap {
		owners[object] = snapshot.OwnerHandle
	}
	for _, object := range w.placer.pinned {
		name := object.typ.name
		_, held := owners[object.address]
		holdsStatics := held && (name == objectArrayType || name == "" && object.hasEdges)
		if holdsStatics {
			owners[object.address] = snapshot.OwnerRuntime
		}
		t.out.Pin(snapshot.Pin{Object: object.address, Kind: snapshot.PinHeap, Runtime: holdsStatics || name != "" && !object.typ.array})
	}
	for _, object := range w.roots.toPinnedHeap {
		t.out.Root(snapshot.Root{Object: object, Kind: owners[object]})
	}
}

func (t *Translator) noteMissingStacks(pins []snapshot.Pin) {
	lacksStack := func(pin snapshot.Pin) bool { return pin.Kind == snapshot.PinHandle && !pin.Runtime && pin.Stack == 0 }
	switch {
	case !slices.ContainsFunc(pins, lacksStack):
	case len(t.frames.code) > 0 || t.process != nil && t.process.HasPinStacks():
		t.Note(snapshot.TopicSites, noteOlderPins)
	case t.system != "" && t.system != "linux": // where there is no --pin-stacks
		t.Note(snapshot.TopicSites, noteNoStacks)
	default:
		t.Note(snapshot.TopicSites, noteNoStacks+noteUseStacks)
	}
}

// recordPreviews reads the text of pinned strings. The process has run on since
// the walk, so a stack pin counts only if its string can never move.
func (t *Translator) recordPreviews(pins []snapshot.Pin, frozen map[snapshot.Address]*typeInfo) {
	done := make(map[snapshot.Address]bool)
	for _, pin := range pins {
		typ := frozen[pin.Object]
		literal := typ != nil && typ.name == stringType
		if t.types.stringID == 0 || pin.Runtime || done[pin.Object] || !literal && (typ != nil || pin.Kind != snapshot.PinHandle) {
			continue
		}
		if t.process == nil {
			if literal {
				t.Note(snapshot.TopicValues, noteNoText)
			}
			continue
		}
		if literal {
			pin.Handle = 0
		}
		text, ok, err := t.readString(pin)
		if err != nil {
			t.Note(snapshot.TopicValues, "The text of pinned strings was not read: "+err.Error()+".")
			return
		}
		if ok {
			done[pin.Object] = true
			t.out.Annotate(snapshot.Annotation{Object: pin.Object, Preview: text, HasPreview: true})
		}
	}
}
