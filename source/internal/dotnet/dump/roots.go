package dump

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
)

// A stackRoot is an object that a word of a thread's stack points at or into.
type stackRoot struct {
	thread, object uint64
	// mayPin says that the word points among the elements of a buffer that could
	// otherwise move. Every `fixed` leaves such a word, but so does a Span, which pins nothing.
	mayPin bool
}

func (s *state) scanStacks() ([]stackRoot, error) {
	words, err := s.runtime.StackWords(s.threads, func(value uint64) bool { return s.heap.RegionOf(value) != nil })
	// In the order of addresses, each search need go back only to the word before.
	slices.SortFunc(words, func(a, b clr.StackWord) int { return cmp.Compare(a.Value, b.Value) })
	var roots []stackRoot
	var holder clr.Object
	var searched uint64
	for _, word := range words {
		if nearer, found := s.heap.LastObject(searched, word.Value); found {
			holder = nearer
		}
		searched = word.Value
		region := s.heap.RegionOf(word.Value)
		if word.Value-holder.Address >= holder.Size || region.Frozen {
			continue
		}
		inside := holder.Type.IsBuffer() && word.Value-holder.Address >= holder.Type.DataOffset()
		roots = append(roots, stackRoot{word.Thread, holder.Address, inside && region.Generation != clr.Pinned})
	}
	return mergeStackRoots(roots), err
}

// mergeStackRoots leaves one root for each thread and object.
func mergeStackRoots(roots []stackRoot) (merged []stackRoot) {
	slices.SortFunc(roots, func(a, b stackRoot) int {
		return cmp.Or(cmp.Compare(a.thread, b.thread), cmp.Compare(a.object, b.object))
	})
	for _, root := range roots {
		if last := len(merged) - 1; last >= 0 && merged[last].thread == root.thread && merged[last].object == root.object {
			merged[last].mayPin = merged[last].mayPin || root.mayPin
		} else {
			merged = append(merged, root)
		}
	}
	return merged
}

func pins(h clr.Handle) bool { return h.Kind == clr.PinnedHandle || h.Kind == clr.AsyncPinned }

func holds(h clr.Handle) bool { return h.Kind == clr.Strong || h.Kind == clr.Sized || pins(h) }

// exactRoots returns the objects that are alive beyond doubt.
func (s *state) exactRoots() []uint64 {
	roots := slices.Clone(s.heap.Finalizable)
	for _, handle := range s.handles {
		if holds(handle) {
			roots = append(roots, handle.Object)
		}
	}
	for _, static := range s.statics {
		roots = append(roots, static.Object)
	}
	for _, thread := range s.threads {
		if thread.Statics != 0 {
			roots = append(roots, thread.Statics)
		}
	}
	return roots
}

// root leaves out a root that points into a gap, whose problem already counts it.
func (w *sender) root(object uint64, root snapshot.Root) {
	if _, inGap := w.heap.GapAt(object); !inGap {
		root.Object = snapshot.Address(object)
		w.out.Root(root)
	}
}

func (w *sender) sendRoots() {
	for _, static := range w.statics {
		w.root(static.Object, static.Root(w.out))
	}
	for _, thread := range w.threads {
		if thread.Statics != 0 {
			w.root(thread.Statics, snapshot.Root{Kind: snapshot.OwnerRuntime})
		}
	}
	for _, object := range w.heap.Finalizable {
		w.root(object, snapshot.Root{Kind: snapshot.OwnerFinalizer})
	}
	for _, word := range w.stack {
		w.root(word.object, snapshot.Root{
			Kind: snapshot.OwnerThread, Thread: snapshot.ThreadID(word.thread), Conservative: true, MayPin: word.mayPin,
		})
	}
	w.sendHandles(w.sendPinnedHeap())
}

// sendPinnedHeap pins what lives on the pinned object heap. A program can put only
// arrays there. The runtime adds boxed statics, and the arrays that hold all statics,
// each under a strong handle. It returns those arrays.
func (w *sender) sendPinnedHeap() (staticsArrays map[uint64]bool) {
	held := make(map[uint64]bool)
	for _, handle := range w.handles {
		if region := w.heap.RegionOf(handle.Object); handle.Kind == clr.Strong && region != nil && region.Generation == clr.Pinned {
			held[handle.Object] = true
		}
	}
	staticsArrays = make(map[uint64]bool)
	for _, o := range w.pinnedHeap {
		if held[o.Address] && o.Type.Name() == "System.Object[]" {
			staticsArrays[o.Address] = true
		}
		byRuntime := staticsArrays[o.Address] || !o.Type.IsArray()
		w.out.Pin(snapshot.Pin{Object: snapshot.Address(o.Address), Kind: snapshot.PinHeap, Runtime: byRuntime})
	}
	return staticsArrays
}

func (w *sender) sendHandles(staticsArrays map[uint64]bool) {
	sentinel := w.sentinel()
	previewed := make(map[uint64]bool)
	for _, h := range w.handles {
		_, inGap := w.heap.GapAt(h.Object)
		switch {
		case inGap:
		case pins(h):
			w.out.Pin(snapshot.Pin{
				Object: snapshot.Address(h.Object), Kind: snapshot.PinHandle, Handle: h.Address, Runtime: h.Address == sentinel,
				Operation: w.uses[h.Address].operation, Awaiter: w.uses[h.Address].awaiter,
			})
			if h.Address != sentinel && !previewed[h.Object] {
				if len(previewed) == 0 {
					w.out.Note(snapshot.TopicSites, w.whyNoSites())
				}
				previewed[h.Object] = true
				if text, isString := w.previews.texts[h.Object]; isString {
					w.out.Annotate(snapshot.Annotation{Object: snapshot.Address(h.Object), Preview: text, HasPreview: true})
				}
			}
		case holds(h) && staticsArrays[h.Object]:
			w.root(h.Object, snapshot.Root{Kind: snapshot.OwnerRuntime})
		case holds(h):
			w.root(h.Object, snapshot.Root{Kind: snapshot.OwnerHandle})
		case h.Kind == clr.Counted && w.heap.IsObject(h.Object):
			w.root(h.Object, snapshot.Root{Kind: snapshot.OwnerHandle, Conservative: true})
		case h.Kind == clr.Dependent && w.heap.IsObject(h.Object) && w.heap.IsObject(h.Value):
			w.out.Link(snapshot.Link{From: snapshot.Address(h.Object), To: snapshot.Address(h.Value), Kind: snapshot.Ephemeron})
		}
	}
}

// sentinel returns the handle of the bare System.Object that the runtime pins before
// it runs any of the program, or 0. A program may pin such objects too, but the
// runtime's is the oldest: the first handle of an early block, to one of the first
// objects of its region.
func (s *state) sentinel() uint64 {
	const earlyBytes = 16 << 10
	var best clr.Handle
	cursor := s.heap.Cursor()
	for _, h := range s.handles {
		if !pins(h) || !h.OpensBlock() || !s.heap.IsObject(h.Object) || best.Address != 0 && best.Block() <= h.Block() {
			continue
		}
		if h.Object-s.heap.RegionOf(h.Object).Start >= earlyBytes {
			continue
		}
		if o, err := cursor.Object(h.Object); err == nil && o.Type.IsBareObject() {
			best = h
		}
	}
	return best.Address
}
