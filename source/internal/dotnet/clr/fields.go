package clr

import (
	"cmp"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// A Field is one that a type declares itself.
type Field struct {
	// Offset counts from the end of an object's first word, from the start of a
	// struct, or from the base of a type's statics.
	Offset uint64
	// Kind is Class for any reference, ValueType for a struct, or a primitive. An
	// enum has the kind of its integer.
	Kind metadata.ElementType

	declarer             *Type
	row                  uint32
	static, threadStatic bool
	inImage              bool // a constant, whose bytes lie in the assembly
}

// Name returns the field's name, or "" without metadata.
func (f Field) Name() string {
	if f.declarer.module.metadata == nil {
		return ""
	}
	return f.declarer.module.metadata.Field(f.row).Name
}

// fieldsOf returns the instance fields that a type declares, by offset, and then its statics.
func (r *reader) fieldsOf(t *Type) []Field {
	if t.fields != nil {
		return t.fields
	}
	const entryBytes, rowOffset, placeOffset = 16, 8, 12
	instance, static := r.fieldCounts(t)
	if t.parent != 0 {
		inherited, _ := r.fieldCounts(r.typeAt(t.parent))
		r.require(inherited <= instance, "a type has fewer fields than its parent")
		instance -= inherited
	}
	fields, list := []Field{}, r.word(t.class+classFieldList)
	for i := uint64(0); i < instance+static && r.ok(); i++ {
		row, place := r.u32(list+entryBytes*i+rowOffset), r.u32(list+entryBytes*i+placeOffset)
		fields = append(fields, Field{
			Offset: place & (1<<27 - 1), Kind: metadata.ElementType(place >> 27), declarer: t, row: uint32(row & (1<<24 - 1)),
			static: row&(1<<24) != 0, threadStatic: row&(1<<25) != 0, inImage: row&(1<<26) != 0,
		})
	}
	if !r.ok() {
		return nil
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return cmp.Compare(a.order(), b.order()) })
	t.fields = fields
	return fields
}

func (f Field) order() uint64 {
	if f.static {
		return 1 << 32
	}
	return f.Offset
}

// fieldCounts counts the instance fields with the inherited ones, and the statics without.
func (r *reader) fieldCounts(t *Type) (instance, static uint64) {
	counts := t.class + r.layout.classCounts
	if r.layout.isNet8() {
		counts = t.class + r.u8(counts)
		return r.u32(counts), r.u32(counts + 8)
	}
	return r.u16(counts), r.u16(counts + 4)
}

// slotName names the reference at an offset of the type's objects, or for an array
// at an offset of its first element. A name leads through structs, as in
// "_state._source". It is "" where metadata is missing, and for an element that is
// itself a reference. It needs LoadTypes.
func (t *Type) slotName(offset uint64) string {
	r := t.runtime.reader()
	if !t.IsArray() {
		return r.nameAt(t, offset-wordBytes, 0)
	}
	if element := r.typeAt(r.word(t.Address + tableArguments)); element.isValue() {
		return r.nameAt(element, offset-t.DataOffset(), 0)
	}
	return ""
}

// HoldsReferences reports whether the type is an array whose elements are references.
func (t *Type) HoldsReferences() bool {
	if !t.IsArray() || !t.HasReferences() {
		return false
	}
	r := t.runtime.reader()
	return !r.typeAt(r.word(t.Address + tableArguments)).isValue()
}

// nameAt searches a type and then its ancestors.
func (r *reader) nameAt(t *Type, offset uint64, depth int) string {
	for ; depth < maxDepth && r.ok(); depth++ {
		if name := r.declaredNameAt(t, offset, depth); name != "" {
			return name
		}
		if t.parent == 0 || t.isValue() {
			break
		}
		t = r.typeAt(t.parent)
	}
	return ""
}

func (r *reader) declaredNameAt(t *Type, offset uint64, depth int) string {
	if t.module.metadata == nil {
		return ""
	}
	fields := r.fieldsOf(t)
	// An inline array declares one field, which repeats to fill it.
	isInline := r.u32(t.class+r.layout.classFlags)&inlineArrayFlag != 0
	above := sort.Search(len(fields), func(i int) bool { return fields[i].order() > offset })
	// Only an explicit layout lets fields overlap, so the nearest is nearly always the one.
	for _, f := range slices.Backward(fields[:above]) {
		r.spend(1)
		inside := offset - f.Offset
		if f.Kind == metadata.Class && (inside == 0 || isInline) {
			return f.Name()
		}
		if f.Kind != metadata.ValueType || !r.ok() {
			continue
		}
		inner := r.structOf(f)
		if inner == nil || inner.BaseSize <= objectHeaderBytes {
			continue
		}
		size := inner.BaseSize - objectHeaderBytes
		if isInline {
			inside %= size
		}
		if inside >= size {
			continue
		}
		if name := r.nameAt(inner, inside, depth+1); name != "" {
			return f.Name() + "." + name
		}
	}
	return ""
}
