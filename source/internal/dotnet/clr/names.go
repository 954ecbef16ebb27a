package clr

import (
	"strings"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// Name spells the type as Type.ToString does. It needs LoadTypes. A part that has
// no metadata is spelled by its address, as in "(type 0x7f10)[]".
func (t *Type) Name() string {
	if t.name == "" {
		t.name = t.runtime.reader().spell(t.Address, 0)
	}
	return t.name
}

// IsNamed reports whether the metadata named every part of the type.
func (t *Type) IsNamed() bool { return !strings.Contains(t.Name(), "(type 0x") }

func (r *reader) spell(handle uint64, depth int) string {
	if known := r.types[handle]; known != nil && known.name != "" {
		return known.name
	}
	if depth > maxDepth {
		return unnamed(handle)
	}
	var name string
	if isDescriptor(handle) {
		name = r.spellDescriptor(handle-2, depth)
	} else {
		name = r.spellType(r.typeAt(handle), depth)
	}
	// Types can share their arguments, so a name can double with each level.
	name = strings.Clone(name[:min(len(name), limit.NameBytes+1)])
	r.spend(uint64(len(name)) / wordBytes)
	if !r.ok() || name == "" {
		return unnamed(handle)
	}
	if t := r.types[handle]; t != nil {
		t.name = name
	}
	return name
}

func (r *reader) spellType(t *Type, depth int) string {
	switch {
	case !r.ok():
		return ""
	case t == r.object:
		return "System.Object"
	case t == r.text:
		return "System.String"
	case t.IsArray():
		return r.spell(r.word(t.Address+tableArguments), depth+1) + brackets(t)
	}
	name := t.module.typeName(t.row)
	if name == "" || t.genericKind() == 0 || t.genericKind() == genericOpen {
		return name
	}
	return name + "[" + r.spellAll(r.arguments(t), ",", depth) + "]"
}

// brackets tells an array's rank from its size: each dimension has a length and a
// lower bound before the elements, except in an ordinary array.
func brackets(array *Type) string {
	const maxRank = 32
	switch rank := min((array.BaseSize-minObjectBytes)/wordBytes, maxRank); rank {
	case 0:
		return "[]"
	case 1:
		return "[*]"
	default:
		return "[" + strings.Repeat(",", int(rank)-1) + "]"
	}
}

func (r *reader) spellAll(handles []uint64, separator string, depth int) string {
	var list strings.Builder
	for i := 0; i < len(handles) && list.Len() <= limit.NameBytes && r.ok(); i++ {
		if i > 0 {
			list.WriteString(separator)
		}
		list.WriteString(r.spell(handles[i], depth+1))
	}
	return list.String()
}

// spellDescriptor spells the types that have no method table: the two kinds of pointer.
func (r *reader) spellDescriptor(descriptor uint64, depth int) string {
	switch metadata.ElementType(r.u8(descriptor)) {
	case metadata.Pointer:
		return r.spell(r.word(descriptor+r.layout.pointerTarget), depth+1) + "*"
	case metadata.FunctionPointer:
		counted := descriptor + r.layout.functionArguments
		result := counted + wordBytes
		var arguments []uint64
		for i, count := uint64(0), r.u32(counted); i < count && r.ok(); i++ {
			arguments = append(arguments, r.element(result, 1+i))
		}
		return r.spell(r.word(result), depth+1) + "(" + r.spellAll(arguments, ", ", depth) + ")"
	}
	return ""
}
