package metadata

// A Table is the number of a metadata table.
type Table uint8

// The tables that a [Token] from this package can name.
const (
	ModuleTable      Table = 0x00
	TypeRefTable     Table = 0x01
	TypeDefTable     Table = 0x02
	FieldTable       Table = 0x04
	MethodDefTable   Table = 0x06
	ModuleRefTable   Table = 0x1a
	TypeSpecTable    Table = 0x1b
	AssemblyRefTable Table = 0x23
)

// The other tables that are read, or that a column points at.
const (
	fieldPtrTable        Table = 0x03
	methodPtrTable       Table = 0x05
	paramTable           Table = 0x08
	memberRefTable       Table = 0x0a
	customAttributeTable Table = 0x0c
	eventTable           Table = 0x14
	propertyTable        Table = 0x17
	assemblyTable        Table = 0x20
	nestedClassTable     Table = 0x29
	genericParamTable    Table = 0x2a
	methodSpecTable      Table = 0x2b
	documentTable        Table = 0x30
	methodDebugTable     Table = 0x31
	unusedTag            Table = 0x3f

	tableCount = 64
)

// A Token names a row: its table is in the top byte, and its number in the others.
type Token uint32

func tokenOf(table Table, row uint32) Token { return Token(table)<<24 | Token(row&0xffffff) }

// Table returns the token's table.
func (t Token) Table() Table { return Table(t >> 24) }

// Row returns the token's row, or 0 if it names nothing.
func (t Token) Row() uint32 { return uint32(t & 0xffffff) }

// A column holds a number of fixed width, an offset into a heap, or a row of
// another table. With several tables to choose from, its low bits say which (II.24.2.6).
type column struct {
	fixed   int
	heap    uint8 // the bit of the header that makes this heap's offsets wide
	targets []Table
}

func rowOf(tables ...Table) column { return column{targets: tables} }

var (
	u16Cell, u32Cell               = column{fixed: 2}, column{fixed: 4}
	stringCell, guidCell, blobCell = column{heap: 1}, column{heap: 2}, column{heap: 4}

	typeDefOrRef    = rowOf(TypeDefTable, TypeRefTable, TypeSpecTable)
	resolutionScope = rowOf(ModuleTable, ModuleRefTable, AssemblyRefTable, TypeRefTable)
	memberRefParent = rowOf(TypeDefTable, TypeRefTable, ModuleRefTable, MethodDefTable, TypeSpecTable)
	methodDefOrRef  = rowOf(MethodDefTable, memberRefTable)
	implementation  = rowOf(0x26, AssemblyRefTable, 0x27)
	attributeType   = rowOf(unusedTag, unusedTag, MethodDefTable, memberRefTable, unusedTag)
	attributeParent = rowOf(0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14, 0x11, 0x1a, 0x1b,
		0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2c, 0x2b)
)

// schema gives the columns of each table (II.22). A table can be found only by
// adding up the sizes of those before it, so the unread ones are here too.
var schema = [tableCount][]column{
	ModuleTable:    {u16Cell, stringCell, guidCell, guidCell, guidCell},
	TypeRefTable:   {resolutionScope, stringCell, stringCell},
	TypeDefTable:   {u32Cell, stringCell, stringCell, typeDefOrRef, rowOf(FieldTable), rowOf(MethodDefTable)},
	fieldPtrTable:  {rowOf(FieldTable)},
	FieldTable:     {u16Cell, stringCell, blobCell},
	methodPtrTable: {rowOf(MethodDefTable)},
	MethodDefTable: {u32Cell, u16Cell, u16Cell, stringCell, blobCell, rowOf(paramTable)},
	0x07:           {rowOf(paramTable)}, // ParamPtr
	paramTable:     {u16Cell, u16Cell, stringCell},
	0x09:           {rowOf(TypeDefTable), typeDefOrRef}, // InterfaceImpl
	memberRefTable: {memberRefParent, stringCell, blobCell},
	0x0b:           {u16Cell, rowOf(FieldTable, paramTable, propertyTable), blobCell}, // Constant

	customAttributeTable: {attributeParent, attributeType, blobCell},

	0x0d:           {rowOf(FieldTable, paramTable), blobCell},                               // FieldMarshal
	0x0e:           {u16Cell, rowOf(TypeDefTable, MethodDefTable, assemblyTable), blobCell}, // DeclSecurity
	0x0f:           {u16Cell, u32Cell, rowOf(TypeDefTable)},                                 // ClassLayout
	0x10:           {u32Cell, rowOf(FieldTable)},                                            // FieldLayout
	0x11:           {blobCell},                                                              // StandAloneSig
	0x12:           {rowOf(TypeDefTable), rowOf(eventTable)},                                // EventMap
	0x13:           {rowOf(eventTable)},                                                     // EventPtr
	eventTable:     {u16Cell, stringCell, typeDefOrRef},
	0x15:           {rowOf(TypeDefTable), rowOf(propertyTable)}, // PropertyMap
	0x16:           {rowOf(propertyTable)},                      // PropertyPtr
	propertyTable:  {u16Cell, stringCell, blobCell},
	0x18:           {u16Cell, rowOf(MethodDefTable), rowOf(eventTable, propertyTable)}, // MethodSemantics
	0x19:           {rowOf(TypeDefTable), methodDefOrRef, methodDefOrRef},              // MethodImpl
	ModuleRefTable: {stringCell},
	TypeSpecTable:  {blobCell},
	0x1c:           {u16Cell, rowOf(FieldTable, MethodDefTable), stringCell, rowOf(ModuleRefTable)}, // ImplMap
	0x1d:           {u32Cell, rowOf(FieldTable)},                                                    // FieldRVA
	0x1e:           {u32Cell, u32Cell},                                                              // EncLog
	0x1f:           {u32Cell},                                                                       // EncMap
	assemblyTable:  {u32Cell, u16Cell, u16Cell, u16Cell, u16Cell, u32Cell, blobCell, stringCell, stringCell},
	0x21:           {u32Cell},                   // AssemblyProcessor
	0x22:           {u32Cell, u32Cell, u32Cell}, // AssemblyOS

	AssemblyRefTable: {u16Cell, u16Cell, u16Cell, u16Cell, u32Cell, blobCell, stringCell, stringCell, blobCell},

	0x24: {u32Cell, rowOf(AssemblyRefTable)},                         // AssemblyRefProcessor
	0x25: {u32Cell, u32Cell, u32Cell, rowOf(AssemblyRefTable)},       // AssemblyRefOS
	0x26: {u32Cell, stringCell, blobCell},                            // File
	0x27: {u32Cell, u32Cell, stringCell, stringCell, implementation}, // ExportedType
	0x28: {u32Cell, u32Cell, stringCell, implementation},             // ManifestResource

	nestedClassTable:  {rowOf(TypeDefTable), rowOf(TypeDefTable)},
	genericParamTable: {u16Cell, u16Cell, rowOf(TypeDefTable, MethodDefTable), stringCell},
	methodSpecTable:   {methodDefOrRef, blobCell},
	0x2c:              {rowOf(genericParamTable), typeDefOrRef}, // GenericParamConstraint

	documentTable:    {blobCell, guidCell, blobCell, guidCell},
	methodDebugTable: {rowOf(documentTable), blobCell},
}
