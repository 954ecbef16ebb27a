package dotnet

import "github.com/heapsnap/heapsnap/snapshot"

const (
	rootStack     = 0
	rootFinalizer = 1
	rootHandle    = 2

	rootPins   = 1
	rootIsWeak = 2
)

type handleRoot struct {
	pinKey
	object snapshot.Address
}

// A rootSet holds the roots that cannot be judged before the walk's end.
type rootSet struct {
	handlePins   []handleRoot
	stackPins    []snapshot.Pin
	toPinnedHeap []snapshot.Address // strong handles
	unfrozenPins int
}

func (t *Translator) roots(w *walk, f *fields) {
	for range w.batch(f, &w.rootBatches, 2*t.header.PointerSize+1+4) {
		object, kind, flags, id := snapshot.Address(f.Pointer()), f.U8(), f.U32(), f.Pointer()
		switch {
		case object == 0 || flags&rootIsWeak != 0:
		case flags&rootPins != 0 && kind == rootHandle:
			w.roots.handlePins = append(w.roots.handlePins, handleRoot{pinKey{handle: id}, object})
		case flags&rootPins != 0:
			pin := snapshot.Pin{Object: object, Kind: snapshot.PinStack}
			if kind == rootStack && id != 0 {
				pin.Stack = t.out.Stack(t.method(id))
			}
			w.roots.stackPins = append(w.roots.stackPins, pin)
		default:
			t.strongRoot(w, object, kind, id)
		}
	}
}

func (t *Translator) strongRoot(w *walk, object snapshot.Address, kind uint8, id uint64) {
	root := snapshot.Root{Object: object, Kind: snapshot.OwnerRuntime}
	switch kind {
	case rootStack:
		root.Kind, root.Name = snapshot.OwnerThread, t.method(id)
	case rootFinalizer:
		root.Kind = snapshot.OwnerFinalizer
	case rootHandle:
		if block, _ := rangeAt(w.gc.before, object); block.Space == spacePinned {
			w.roots.toPinnedHeap = append(w.roots.toPinnedHeap, object)
			return
		}
		root.Kind = snapshot.OwnerHandle
	}
	t.out.Root(root)
}

func (t *Translator) statics(f *fields) {
	const smallestStatic = 3*8 + 4 + 2
	count := f.Count(smallestStatic)
	f.Bytes(8 + clrInstanceIDFieldSize) // the domain
	for range count {
		slot, object := f.U64(), snapshot.Address(f.U64())
		f.Bytes(8 + 4) // the object's type, and flags
		if name := f.String(); f.OK() && object != 0 {
			t.out.Root(snapshot.Root{Object: object, Kind: snapshot.OwnerStatic, Name: t.staticName(slot, name)})
		}
	}
}
