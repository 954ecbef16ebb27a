package dumptest

// A Type is a class of the process's one assembly.
type Type struct {
	// Table is the address of its method table.
	Table uint64

	name    string
	size    uint64
	fields  []string
	statics bool
}

// A Static is a static field and its target.
type Static struct {
	Name   string
	Object uint64
}

const (
	hasElements, hasReferences, isArray, isValue = 1 << 31, 0x01000000, 0x80000, 0x40000
	referenceField                               = 0x12 << 27
)

// methodTable makes a table with one run of references, and a class of its own.
func (b *Builder) methodTable(flags, size, row uint64, run [2]uint64) (table, class uint64) {
	b.record(run[0], run[1], 1)
	table, class = b.native.take(56), b.native.take(b.fieldCounts+6)
	var parent uint64
	if b.object != nil {
		parent = b.object.Table
	}
	b.Set(table, flags|size<<32, row<<8, parent, b.module, 0, class)
	b.Set(class+16, table)
	return table, class
}

func (b *Builder) define(name string, flags, size uint64, fields []string, static bool) *Type {
	t := &Type{name: name, size: size, fields: fields, statics: static}
	firstField := uint64(1)
	for _, earlier := range b.types {
		firstField += uint64(len(earlier.fields))
	}
	b.types = append(b.types, t)
	count := uint64(len(fields))
	table, class := b.methodTable(flags, size, uint64(len(b.types)), [2]uint64{8*count - size, 8})
	list := b.native.take(16 * count)
	for i := range count {
		row := firstField + i
		if static {
			row |= 1 << 24
		}
		b.Set(list+16*i, table, row|(referenceField|8*i)<<32)
	}
	b.Set(class+24, list)
	countAt := class + b.fieldCounts
	if static {
		countAt += 4
	}
	b.Write(countAt, le.AppendUint16(nil, uint16(count)))
	t.Table = table
	return t
}

func (b *Builder) defineCoreTypes() {
	b.object = b.define("System.Object", 0, 24, nil, false)
	b.text = b.define("System.String", hasElements|2, 22, nil, false)
	octet := b.define("System.Byte", isValue, 24, nil, false)
	b.octets = &Type{Table: b.arrayOf(octet, 1)}
	b.array = b.arrayOf(b.object, hasReferences|8)
	b.free = b.record(hasElements | 1 | 24<<32)
}

func (b *Builder) arrayOf(element *Type, flags uint64) uint64 {
	const baseSize = 24
	table, _ := b.methodTable(hasElements|isArray|flags, baseSize, 0, [2]uint64{^uint64(baseSize - 1), 16})
	b.Set(table+48, element.Table)
	return table
}

// Class defines a class whose fields are all references.
func (b *Builder) Class(name string, fields ...string) *Type {
	if len(fields) == 0 {
		return b.define(name, 0, 24, nil, false)
	}
	return b.define(name, hasReferences, 16+8*uint64(len(fields)), fields, false)
}

// Statics defines a class that has only static fields.
func (b *Builder) Statics(name string, statics ...Static) {
	var names []string
	var objects []uint64
	for _, static := range statics {
		names, objects = append(names, static.Name), append(objects, static.Object)
	}
	t := b.define(name, 0, 24, names, true)
	slots := b.Array(objects...)
	b.Handle(Strong, slots)
	const hasStatics = 2
	auxiliary := b.record(slots+16, 0, t.Table, 0) + 24
	b.Set(t.Table+8, uint64(len(b.types))<<8|hasStatics)
	b.Set(t.Table+32, auxiliary)
}
