package clr

import "github.com/heapsnap/heapsnap/source/internal/metadata"

// A Static is a static field that holds an object. For a struct that is its box.
type Static struct {
	Type *Type // that declares it
	// Field is "" without metadata.
	Field  string
	Slot   uint64 // its address
	Object uint64
	// Thread is the system's id of the thread whose own copy this is, or 0.
	Thread uint64
}

// Statics returns the statics that are not null, and those of some threads. It needs LoadTypes.
func (rt *Runtime) Statics(threads []Thread) ([]Static, error) {
	r := rt.reader()
	var statics []Static
	collect := func(t *Type, fields []Field, base, thread uint64) {
		if base == 0 { // they have not been allocated yet
			return
		}
		for _, f := range fields {
			if object := r.word(base + f.Offset); object != 0 {
				statics = append(statics, Static{t, f.Name(), base + f.Offset, object, thread})
			}
		}
	}
	for _, t := range rt.loaded {
		shared, ownCopy := r.staticsOf(t)
		if len(shared) > 0 {
			collect(t, shared, r.staticsBase(t), 0)
		}
		if len(ownCopy) == 0 {
			continue
		}
		for _, thread := range threads {
			collect(t, ownCopy, r.threadStaticsBase(t, thread), thread.ID)
		}
	}
	return statics, r.err
}

// staticsOf returns the static fields that refer to objects: those that all threads
// share, and those of which each has its own copy.
func (r *reader) staticsOf(t *Type) (shared, ownCopy []Field) {
	if t.IsArray() || t.genericKind() == genericOpen || t.genericKind() == genericShared {
		return nil, nil
	}
	for _, f := range r.fieldsOf(t) {
		switch {
		case !f.static || f.inImage || f.Kind != metadata.Class && f.Kind != metadata.ValueType:
		case f.threadStatic:
			ownCopy = append(ownCopy, f)
		default:
			shared = append(shared, f)
		}
	}
	return shared, ownCopy
}

// From 9 on, what a type knows of its statics lies below its auxiliary data.
const (
	hasStaticsFlag     = 2 // among a method table's second flags
	belowOwner         = 8
	belowReferences    = 24
	belowThreadStatics = 36
)

// staticsBase returns the address from which a type's static references count, or 0.
func (r *reader) staticsBase(t *Type) uint64 {
	if r.layout.isNet8() {
		return r.staticsBase8(t)
	}
	if r.u32(t.Address+tableFlags2)&hasStaticsFlag == 0 {
		return 0
	}
	auxiliary := r.word(t.Address + tableAuxiliary)
	r.require(r.word(auxiliary-belowOwner) == t.Address, "a type's statics are not its own")
	return r.word(auxiliary-belowReferences) &^ 1
}

// The places in a thread's record of its statics, from 9 on.
const (
	ordinaryCount, collectibleCount = 0, 4
	ordinaryArray, collectibleArray = 8, 16
	inFlightList                    = 32
)

// threadStaticsBase is staticsBase for one thread's copies.
func (r *reader) threadStaticsBase(t *Type, thread Thread) uint64 {
	if r.layout.isNet8() {
		return r.threadStaticsBase8(t, thread)
	}
	local := r.word(thread.address + r.layout.threadStatics)
	if local == 0 {
		return 0
	}
	const ordinary, collectible = 0, 1
	key := r.u32(r.word(t.Address+tableAuxiliary) - belowThreadStatics)
	var base uint64
	switch kind, index := key>>24, key&(1<<24-1); {
	case kind == ordinary && index < r.u32(local+ordinaryCount):
		base = r.element(r.word(local+ordinaryArray), index)
	case kind == collectible && index < r.u32(local+collectibleCount):
		base = r.target(r.element(r.word(local+collectibleArray), index))
	}
	// While a static constructor runs, its type's copies are in a list instead.
	const entryKey, entryHandle = 8, 16
	for entry := r.word(local + inFlightList); base == 0 && entry != 0; entry = r.word(entry) {
		if r.u32(entry+entryKey) == key {
			base = r.target(r.word(entry + entryHandle))
		}
	}
	return base
}

// target returns what a handle holds. The handle may be 0.
func (r *reader) target(handle uint64) uint64 {
	if handle == 0 {
		return 0
	}
	return r.word(handle)
}

// staticsArray returns the array of all a thread's statics, which no handle holds.
func (r *reader) staticsArray(thread uint64) uint64 {
	if r.layout.isNet8() {
		return 0
	}
	if local := r.word(thread + r.layout.threadStatics); local != 0 {
		return r.word(local + ordinaryArray)
	}
	return 0
}
