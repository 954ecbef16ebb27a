package clr

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// The places in a method table, which is the runtime's record of a type.
const (
	tableBaseSize   = 4
	tableFlags2     = 8
	tableParent     = 16
	tableModule     = 24
	tableAuxiliary  = 32
	tableClass      = 40 // or, plus 1, the canonical table, which has the class
	tableArguments  = 48 // for an array, its element type
	classCanonical  = 16
	classFieldList  = 24
	inlineArrayFlag = 0x10000 // of a class
)

// The flags of a method table.
const (
	flagHasElements   = 1 << 31 // the low 16 bits are then their size, and no flags
	flagHasReferences = 0x01000000
	categoryMask      = 0xc0000
	categoryArray     = 0x80000
	categoryValue     = 0x40000
	genericMask       = 0x30
	genericShared     = 0x20 // the code that all instantiations over reference types share
	genericOpen       = 0x30
)

const (
	minObjectBytes = 24
	// objectHeaderBytes is what an object's size counts beside its fields: its
	// method table, and the header word of the object that follows it.
	objectHeaderBytes = 16
)

// A Type is a loaded type.
type Type struct {
	// Address is that of its method table, and also its id in a trace.
	Address uint64
	// An object's size is BaseSize, and ElementSize for each element or character.
	BaseSize, ElementSize uint64

	runtime   *Runtime
	flags     uint32
	parent    uint64
	canonical uint64
	class     uint64
	module    *module // that defines it
	row       uint32  // in that module's TypeDef table
	slots     slotMap

	name   string
	key    structKey
	fields []Field // once they are read, never nil
}

// IsArray reports whether the type is an array, of any rank.
func (t *Type) IsArray() bool { return t.flags&categoryMask == categoryArray }

// IsString reports whether the type is System.String.
func (t *Type) IsString() bool { return t == t.runtime.text }

// IsBareObject reports whether the type is System.Object itself.
func (t *Type) IsBareObject() bool { return t == t.runtime.object }

// IsBuffer reports whether the type is a string, or an array without references:
// what native code is given to read and write.
func (t *Type) IsBuffer() bool { return t.IsString() || t.IsArray() && !t.HasReferences() }

// HasReferences reports whether its objects have slots for references.
func (t *Type) HasReferences() bool { return t.flags&flagHasReferences != 0 }

func (t *Type) isValue() bool { return t.flags&categoryMask == categoryValue }

// Collectible reports whether the type can be unloaded.
func (t *Type) Collectible() bool { return t.flags&t.runtime.layout.collectibleFlag != 0 }

// genericKind returns the flags under genericMask, which are 0 for a plain type.
func (t *Type) genericKind() uint32 {
	if t.flags&flagHasElements != 0 {
		return 0
	}
	return t.flags & genericMask
}

// DataOffset returns where the elements of an array or a string start.
func (t *Type) DataOffset() uint64 {
	if t.IsString() {
		return textOffset
	}
	return t.BaseSize - wordBytes
}

var errNoType = errors.New("a type's method table is not one")

// Type returns the type that has its method table at an address.
func (rt *Runtime) Type(address uint64) (*Type, error) {
	if t := rt.recentType(address); t != nil {
		return t, nil
	}
	rt.typeLock.Lock()
	defer rt.typeLock.Unlock()
	r := rt.reader()
	t := r.typeAt(address)
	if !r.ok() {
		return nil, r.err
	}
	rt.recentSlot(address).Store(t)
	return t, nil
}

// recentType returns nil unless the type was used lately.
func (rt *Runtime) recentType(address uint64) *Type {
	if t := rt.recentSlot(address).Load(); t != nil && t.Address == address {
		return t
	}
	return nil
}

func (rt *Runtime) recentSlot(address uint64) *atomic.Pointer[Type] {
	return &rt.recent[address*0x9e3779b97f4a7c15>>54]
}

// typeAt never returns nil, so that a caller can go on to its next check.
func (r *reader) typeAt(address uint64) *Type {
	if t := r.types[address]; t != nil {
		return t
	}
	t := r.typeHeader(address)
	t.parent, t.canonical, t.class = r.word(address+tableParent), address, r.word(address+tableClass)
	if t.class&1 != 0 {
		t.canonical = t.class - 1
		t.class = r.word(t.canonical + tableClass)
	}
	// Few words that are no method table pass this.
	if address%wordBytes != 0 || r.word(t.class+classCanonical) != t.canonical {
		r.fail(errNoType)
	}
	moduleAddress, row := r.word(address+tableModule), r.u32(address+tableFlags2)>>8
	if r.layout.isNet8() {
		moduleAddress, row = r.definition8(t)
	}
	t.row = uint32(row)
	if t.HasReferences() && t.genericKind() != genericOpen {
		t.slots = r.slotMap(t)
	}
	if !r.ok() {
		return &Type{runtime: r.Runtime, module: new(module)}
	}
	t.module = r.moduleAt(moduleAddress)
	r.types[address] = t
	return t
}

func (r *reader) typeHeader(address uint64) *Type {
	t := &Type{Address: address, runtime: r.Runtime, flags: uint32(r.u32(address)), BaseSize: r.u32(address + tableBaseSize)}
	if t.flags&flagHasElements != 0 {
		t.ElementSize = uint64(t.flags & 0xffff)
	}
	return t
}

// freeSpaceType reads the type of the gaps between objects, which has no class.
func (r *reader) freeSpaceType(address uint64) *Type {
	t := r.typeHeader(address)
	t.flags, t.module = flagHasElements, new(module)
	r.types[address] = t
	return t
}

// arguments returns the handles of a generic type's arguments. A handle is the
// address of a method table, or with bit 1 set that of a descriptor, plus 2.
func (r *reader) arguments(t *Type) []uint64 {
	if t.genericKind() == 0 {
		return nil
	}
	// The dictionaries of the base classes come first.
	dictionaries := r.word(t.Address + tableArguments)
	last, count := r.element(dictionaries, r.u16(dictionaries-4)-1), r.u16(dictionaries-2)
	var handles []uint64
	for i := uint64(0); i < count && r.ok(); i++ {
		handles = append(handles, r.element(last, i))
	}
	return handles
}

func isDescriptor(handle uint64) bool { return handle&2 != 0 }

// allocatorObject returns the managed object of a collectible type's loader
// allocator, which every object of the type keeps alive.
func (r *reader) allocatorObject(t *Type) uint64 {
	const auxiliaryModule = 8
	loader := r.word(t.Address + tableModule)
	if !r.layout.isNet8() {
		loader = r.word(r.word(t.Address+tableAuxiliary) + auxiliaryModule)
	}
	return r.target(r.word(r.word(loader+r.layout.moduleAllocator) + r.layout.allocatorHandle))
}

// Keeper returns the object that each object of a collectible type keeps alive, so
// that the type stays loaded. For any other type it returns 0.
func (t *Type) Keeper() uint64 {
	if !t.Collectible() {
		return 0
	}
	return t.runtime.reader().allocatorObject(t)
}

func unnamed(address uint64) string { return fmt.Sprintf("(type %#x)", address) }
