package metadata

import "fmt"

// A Body is what a method's IL shows of the calls that it makes.
type Body struct {
	Size       uint32 // of its IL
	Inlineable bool   // as far as its attributes say
	Calls      []Call
}

// A Call is a call, or the making of an object, in a method's IL.
type Call struct {
	Offset  uint32
	Target  Token // see [Metadata.MethodName]
	Virtual bool
}

// Body reads the IL of a row of the MethodDef table, given the image's own metadata.
// A method that has no IL has an empty body.
func (im *Image) Body(m *Metadata, row uint32) (Body, error) {
	const noInlining, noOptimization, codeType = 0x8, 0x40, 0x3
	rva, flags := m.cell(MethodDefTable, row, 0), m.cell(MethodDefTable, row, 1)
	if rva == 0 || flags&codeType != 0 {
		return Body{}, nil
	}
	code, err := im.readIL(rva)
	if err != nil {
		return Body{}, fmt.Errorf("reading the IL of method %d: %w", row, err)
	}
	return Body{Size: uint32(len(code)), Inlineable: flags&(noInlining|noOptimization) == 0, Calls: callsIn(code)}, nil
}

// readIL passes over a method's header, which is tiny or fat (II.25.4).
func (im *Image) readIL(rva uint32) ([]byte, error) {
	const tiny, fatBytes, longest = 2, 12, 1 << 20
	header, err := im.read(extent{rva, 1})
	if err != nil {
		return nil, err
	}
	if header[0]&3 == tiny {
		return im.read(extent{rva + 1, uint32(header[0] >> 2)})
	}
	header, err = im.read(extent{rva, fatBytes})
	if err != nil {
		return nil, err
	}
	size := (&cursor{data: header[4:]}).u32()
	if size > longest {
		return nil, fmt.Errorf("its %d bytes are over the limit of %d", size, longest)
	}
	return im.read(extent{rva + 4*uint32(header[1]>>4), size})
}

// The opcodes that need more than their operand's size (III.1.2.1).
const (
	opCall      = 0x28
	opSwitch    = 0x45
	opCallVirt  = 0x6f
	opNewObject = 0x73
	opPrefix    = 0xfe
)

func callsIn(code []byte) (calls []Call) {
	for c := (cursor{data: code}); len(c.data) > 0; {
		offset := uint32(len(code) - len(c.data))
		switch op := uint16(c.u8()); op {
		case opCall, opCallVirt, opNewObject:
			calls = append(calls, Call{offset, Token(c.u32()), op == opCallVirt})
		case opSwitch:
			c.bytes(4 * min(c.u32(), uint32(len(code))))
		case opPrefix:
			c.bytes(operandBytes(op<<8 | uint16(c.u8())))
		default:
			c.bytes(operandBytes(op))
		}
	}
	return calls
}

// operands lists the runs of opcodes that have an operand, with its size.
var operands = []struct {
	first, last uint16
	bytes       uint32
}{
	{0x0e, 0x13, 1}, {0x1f, 0x1f, 1}, {0x20, 0x20, 4}, {0x21, 0x21, 8}, {0x22, 0x22, 4}, {0x23, 0x23, 8},
	{0x27, 0x29, 4}, {0x2b, 0x37, 1}, {0x38, 0x44, 4}, {0x70, 0x75, 4}, {0x79, 0x79, 4}, {0x7b, 0x81, 4},
	{0x8c, 0x8d, 4}, {0x8f, 0x8f, 4}, {0xa3, 0xa5, 4}, {0xc2, 0xc2, 4}, {0xc6, 0xc6, 4}, {0xd0, 0xd0, 4},
	{0xdd, 0xdd, 4}, {0xde, 0xde, 1},
	{0xfe06, 0xfe07, 4}, {0xfe09, 0xfe0e, 2}, {0xfe12, 0xfe12, 1}, {0xfe15, 0xfe16, 4}, {0xfe19, 0xfe19, 1}, {0xfe1c, 0xfe1c, 4},
}

func operandBytes(op uint16) uint32 {
	for _, run := range operands {
		if op >= run.first && op <= run.last {
			return run.bytes
		}
	}
	return 0
}

// A MethodName names a method, without generic arguments. Overloads have the same name.
type MethodName struct {
	Assembly string // empty for the module's own methods
	Type     string // as TypeName spells it
	Name     string
}

// MethodName names the method that a call refers to.
func (m *Metadata) MethodName(method Token) MethodName {
	if method.Table() == methodSpecTable {
		method = m.tokenCell(methodSpecTable, method.Row(), 0)
	}
	var name MethodName
	switch method.Table() {
	case MethodDefTable:
		name.Name = m.Method(method.Row()).Name
	case memberRefTable:
		name.Name = m.text(m.cell(memberRefTable, method.Row(), 1))
	default:
		return name
	}
	typ := m.declaringType(method)
	if typ.Table() == TypeSpecTable {
		p := signatureParser{cursor: cursor{data: m.blob(m.cell(TypeSpecTable, typ.Row(), 0))}}
		typ = p.parse(0).Type
	}
	name.Type = m.TypeName(typ)
	for depth := 0; typ.Table() == TypeRefTable && depth < maxNesting; depth++ {
		typ = m.tokenCell(TypeRefTable, typ.Row(), 0)
	}
	if typ.Table() == AssemblyRefTable {
		name.Assembly = m.text(m.cell(AssemblyRefTable, typ.Row(), 6))
	}
	return name
}
