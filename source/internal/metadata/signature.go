package metadata

// An ElementType is the kind of a type in a signature (II.23.1.16). The values
// from 0x01 to 0x0e and from 0x16 to 0x1c that have no name here are primitives.
type ElementType uint8

// The kinds of type that have parts.
const (
	Pointer         ElementType = 0x0f
	ByRef           ElementType = 0x10
	ValueType       ElementType = 0x11
	Class           ElementType = 0x12
	TypeParameter   ElementType = 0x13
	Array           ElementType = 0x14 // with a rank
	FunctionPointer ElementType = 0x1b
	Vector          ElementType = 0x1d // an ordinary array
	MethodParameter ElementType = 0x1e

	genericInstance  ElementType = 0x15
	requiredModifier ElementType = 0x1f
	optionalModifier ElementType = 0x20
	sentinel         ElementType = 0x41
)

// A Signature describes a type. Modifiers such as volatile are left out.
type Signature struct {
	Kind  ElementType
	Type  Token  // of a ValueType or Class
	Index uint32 // of a TypeParameter or MethodParameter, from 0
	// Arguments holds the arguments of a generic ValueType or Class, or the one
	// element type of a Pointer, ByRef, Array or Vector.
	Arguments []Signature
}

// maxSignatureTypes bounds the types within one signature.
const maxSignatureTypes = 1 << 10

// FieldType returns the type of a row of the Field table, or false if it cannot be read.
func (m *Metadata) FieldType(row uint32) (Signature, bool) {
	const fieldSignature = 6
	p := signatureParser{cursor: cursor{data: m.blob(m.cell(FieldTable, row, 2))}}
	if p.u8() != fieldSignature {
		return Signature{}, false
	}
	signature := p.parse(0)
	return signature, !p.failed
}

type signatureParser struct {
	cursor
	types int
}

func (p *signatureParser) parse(depth int) Signature {
	p.types++
	if depth > maxNesting || p.types > maxSignatureTypes {
		p.data, p.failed = nil, true
		return Signature{}
	}
	s := Signature{Kind: ElementType(p.u8())}
	switch s.Kind {
	case requiredModifier, optionalModifier:
		p.compressed()
		return p.parse(depth + 1)
	case sentinel:
		return p.parse(depth + 1)
	case ValueType, Class:
		s.Type = typeDefOrRef.token(p.compressed())
	case TypeParameter, MethodParameter:
		s.Index = p.compressed()
	case Pointer, ByRef, Vector:
		s.Arguments = p.list(1, depth)
	case Array:
		s.Arguments = p.list(1, depth)
		p.compressed()  // the rank
		p.skipNumbers() // sizes
		p.skipNumbers() // lower bounds
	case genericInstance:
		s = p.parse(depth + 1)
		s.Arguments = p.list(p.compressed(), depth)
	case FunctionPointer:
		p.u8()                          // the calling convention
		p.list(1+p.compressed(), depth) // the result and the parameters
	default:
		isPrimitive := s.Kind > 0 && s.Kind <= 0x1c
		p.failed = p.failed || !isPrimitive
	}
	return s
}

func (p *signatureParser) list(count uint32, depth int) (types []Signature) {
	for ; count > 0 && !p.failed; count-- {
		types = append(types, p.parse(depth+1))
	}
	return types
}

func (p *signatureParser) skipNumbers() {
	for count := p.compressed(); count > 0 && !p.failed; count-- {
		p.compressed()
	}
}
