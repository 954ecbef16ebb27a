package clr

import (
	"crypto/sha256"

	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// The runtime does not say which struct a field holds. Its signature in the metadata
// does, so both the loaded structs and the signature are reduced to a key.

// A structKey stands for all types that are laid out alike: it is a digest of a
// struct's definition and of the keys of its arguments. The zero key is unknown.
type structKey [sha256.Size]byte

// referenceKey is that of every reference type.
var referenceKey = structKey{1}

func makeKey(m *module, row uint32, arguments []structKey) structKey {
	data := le.AppendUint32(le.AppendUint64(nil, m.address), row)
	for _, argument := range arguments {
		if argument == (structKey{}) {
			return structKey{}
		}
		data = append(data, argument[:]...)
	}
	return sha256.Sum256(data)
}

func (r *reader) keyOfType(handle uint64, depth int) structKey {
	if isDescriptor(handle) || depth > maxDepth {
		return structKey{}
	}
	t := r.typeAt(handle)
	switch {
	case !r.ok():
		return structKey{}
	case !t.isValue():
		return referenceKey
	case t.key != structKey{}:
		return t.key
	}
	var arguments []structKey
	for _, argument := range r.arguments(t) {
		arguments = append(arguments, r.keyOfType(argument, depth+1))
	}
	t.key = makeKey(t.module, t.row, arguments)
	return t.key
}

// structOf returns the type of a struct field, or nil if that cannot be told.
func (r *reader) structOf(f Field) *Type {
	signature, ok := f.declarer.module.metadata.FieldType(f.row)
	if !ok {
		return nil
	}
	key := r.keyOfSignature(f.declarer, signature)
	if key == (structKey{}) {
		return nil
	}
	return r.structs[key]
}

func (r *reader) keyOfSignature(declarer *Type, s metadata.Signature) structKey {
	r.spend(1)
	switch s.Kind {
	case metadata.Class, metadata.Array, metadata.Vector, elementString, elementObject:
		return referenceKey
	case metadata.TypeParameter:
		if arguments := r.arguments(declarer); int(s.Index) < len(arguments) {
			return r.keyOfType(arguments[s.Index], 0)
		}
	case metadata.ValueType:
		var arguments []structKey
		for _, argument := range s.Arguments {
			arguments = append(arguments, r.keyOfSignature(declarer, argument))
		}
		if m, row := r.definitionOf(declarer.module, s.Type); m != nil {
			return makeKey(m, row, arguments)
		}
	default:
		if name, ok := primitiveNames[s.Kind]; ok {
			return r.keyOfNamed(name)
		}
	}
	return structKey{}
}

// definitionOf follows a token to the module and the row that define its type.
func (r *reader) definitionOf(from *module, token metadata.Token) (*module, uint32) {
	switch token.Table() {
	case metadata.TypeDefTable:
		return from, token.Row()
	case metadata.TypeRefTable:
		if table := r.lookUp(from.address+typeRefMap, token.Row()); table != 0 {
			t := r.typeAt(table)
			return t.module, t.row
		}
	}
	return nil, 0
}

// keyOfNamed returns the key of a primitive, which a signature gives by a number alone.
func (r *reader) keyOfNamed(name string) structKey {
	core := r.object.module
	if r.coreStructs == nil {
		r.coreStructs = make(map[string]uint32)
		for _, t := range r.loaded {
			if t.module == core && t.isValue() && t.genericKind() == 0 {
				r.coreStructs[core.typeName(t.row)] = t.row
			}
		}
	}
	if row, ok := r.coreStructs["System."+name]; ok {
		return makeKey(core, row, nil)
	}
	return structKey{}
}

const elementString, elementObject metadata.ElementType = 0x0e, 0x1c

var primitiveNames = map[metadata.ElementType]string{
	0x02: "Boolean", 0x03: "Char", 0x04: "SByte", 0x05: "Byte", 0x06: "Int16", 0x07: "UInt16", 0x08: "Int32", 0x09: "UInt32",
	0x0a: "Int64", 0x0b: "UInt64", 0x0c: "Single", 0x0d: "Double", 0x18: "IntPtr", 0x19: "UIntPtr",
}
