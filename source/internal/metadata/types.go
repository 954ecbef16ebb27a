package metadata

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// maxNesting bounds how deep types may nest, in declarations and in signatures.
const maxNesting = 64

// A TypeDef is a type that the module defines.
type TypeDef struct {
	Namespace string // empty for a nested type
	Name      string // with the count of a generic type's parameters, as in List`1
	Extends   Token
	Enclosing uint32 // the TypeDef row that it is nested in, or 0
}

// TypeDef returns a row of the TypeDef table.
func (m *Metadata) TypeDef(row uint32) TypeDef {
	return TypeDef{
		Name: m.text(m.cell(TypeDefTable, row, 1)), Namespace: m.text(m.cell(TypeDefTable, row, 2)),
		Extends: m.tokenCell(TypeDefTable, row, 3), Enclosing: entry(m.enclosing, row),
	}
}

// A TypeRef is a type that the module uses.
type TypeRef struct {
	Namespace, Name string
	Scope           Token // the module or assembly that defines it, or the TypeRef that it is nested in
}

// TypeRef returns a row of the TypeRef table.
func (m *Metadata) TypeRef(row uint32) TypeRef {
	return TypeRef{
		Scope: m.tokenCell(TypeRefTable, row, 0),
		Name:  m.text(m.cell(TypeRefTable, row, 1)), Namespace: m.text(m.cell(TypeRefTable, row, 2)),
	}
}

// TypeName spells a TypeDef or a TypeRef as the runtime does, such as
// System.Collections.Generic.List`1+Enumerator. Any other token gives "".
func (m *Metadata) TypeName(token Token) string {
	name, token := m.ownName(token)
	for depth := 0; token.Row() != 0 && depth < maxNesting && len(name) < limit.NameBytes; depth++ {
		var outer string
		outer, token = m.ownName(token)
		name = outer + "+" + name
	}
	return name
}

// ownName names a type apart from the type that encloses it.
func (m *Metadata) ownName(token Token) (name string, enclosing Token) {
	var namespace string
	switch token.Table() {
	case TypeDefTable:
		def := m.TypeDef(token.Row())
		namespace, name, enclosing = def.Namespace, def.Name, tokenOf(TypeDefTable, def.Enclosing)
	case TypeRefTable:
		ref := m.TypeRef(token.Row())
		namespace, name = ref.Namespace, ref.Name
		if ref.Scope.Table() == TypeRefTable {
			enclosing = ref.Scope
		}
	}
	if namespace != "" {
		name = namespace + "." + name
	}
	return name, enclosing
}

// A Member is a field or a method.
type Member struct {
	Name   string
	Owner  uint32 // the TypeDef row that declares it
	Static bool
}

const memberIsStatic = 0x10

// Field returns a row of the Field table.
func (m *Metadata) Field(row uint32) Member {
	return Member{m.text(m.cell(FieldTable, row, 1)), entry(m.fieldOwners, row), m.cell(FieldTable, row, 0)&memberIsStatic != 0}
}

// Method returns a row of the MethodDef table.
func (m *Metadata) Method(row uint32) Member {
	return Member{m.text(m.cell(MethodDefTable, row, 3)), entry(m.methodOwners, row), m.cell(MethodDefTable, row, 2)&memberIsStatic != 0}
}

// ModuleID returns the GUID that the compiler gave this build of the module.
func (m *Metadata) ModuleID() GUID { return m.guid(m.cell(ModuleTable, 1, 2)) }

// An Assembly is the identity of a library or program.
type Assembly struct {
	Name    string // such as System.Private.CoreLib
	Version string // four numbers
}

// Assembly returns the assembly that the module heads, if it heads one.
func (m *Metadata) Assembly() Assembly {
	if m.Rows(assemblyTable) == 0 {
		return Assembly{}
	}
	cell := func(column int) uint32 { return m.cell(assemblyTable, 1, column) }
	return Assembly{m.text(cell(7)), fmt.Sprintf("%d.%d.%d.%d", cell(1), cell(2), cell(3), cell(4))}
}

// KeyToken returns the short form of the key that the assembly is signed with, as
// its name in full gives it after "PublicKeyToken=". Without a key that is "null".
func (m *Metadata) KeyToken() string {
	key := m.blob(m.cell(assemblyTable, 1, 6))
	if len(key) == 0 {
		return "null"
	}
	sum := sha1.Sum(key)
	slices.Reverse(sum[:])
	return hex.EncodeToString(sum[:8])
}

// AssemblyAttribute returns the text of the assembly's attribute of some type, such
// as System.Reflection.AssemblyInformationalVersionAttribute. The attribute's first
// argument must be a string.
func (m *Metadata) AssemblyAttribute(typeName string) (text string, found bool) {
	const mostAttributes, prolog = 1 << 12, 1
	seen := 0
	for row := uint32(1); row <= m.Rows(customAttributeTable) && seen < mostAttributes; row++ {
		if m.tokenCell(customAttributeTable, row, 0).Table() != assemblyTable {
			continue
		}
		seen++
		if m.TypeName(m.declaringType(m.tokenCell(customAttributeTable, row, 1))) == typeName {
			value := cursor{data: m.blob(m.cell(customAttributeTable, row, 2))}
			wellFormed := value.u16() == prolog
			text = string(value.bytes(value.compressed()))
			return text, wellFormed && !value.failed
		}
	}
	return "", false
}

func (m *Metadata) declaringType(method Token) Token {
	if method.Table() == memberRefTable {
		return m.tokenCell(memberRefTable, method.Row(), 0)
	}
	return tokenOf(TypeDefTable, entry(m.methodOwners, method.Row()))
}

// linkTypes turns round the relations that the tables give in one direction only.
func (m *Metadata) linkTypes() {
	m.enclosing = make([]uint32, m.Rows(TypeDefTable)+1)
	for row := uint32(1); row <= m.Rows(nestedClassTable); row++ {
		if nested := m.cell(nestedClassTable, row, 0); nested > 0 && nested <= m.Rows(TypeDefTable) {
			m.enclosing[nested] = m.cell(nestedClassTable, row, 1)
		}
	}
	m.fieldOwners = m.owners(4, FieldTable, fieldPtrTable)
	m.methodOwners = m.owners(5, MethodDefTable, methodPtrTable)
}

// owners gives each member its type. A type's members run from the one that its
// column names up to those of the next type. In metadata that was emitted at run
// time, these runs go through a table of pointers.
func (m *Metadata) owners(column int, members, pointers Table) []uint32 {
	owners := make([]uint32, m.Rows(members)+1)
	end := max(m.Rows(members), m.Rows(pointers)) + 1
	for typ := m.Rows(TypeDefTable); typ > 0; typ-- {
		start := m.cell(TypeDefTable, typ, column)
		if start == 0 || start > end {
			continue
		}
		for position := start; position < end; position++ {
			member := position
			if m.Rows(pointers) > 0 {
				member = m.cell(pointers, position, 0)
			}
			if member > 0 && member <= m.Rows(members) {
				owners[member] = typ
			}
		}
		end = start
	}
	return owners
}

func entry(byRow []uint32, row uint32) uint32 {
	if uint64(row) < uint64(len(byRow)) {
		return byRow[row]
	}
	return 0
}
