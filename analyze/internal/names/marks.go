package names

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Marked reports whether the producer tells the framework from the application,
// and containers from other types. Without that, holders are unknown.
func (n *Table) Marked() bool { return n.marked }

// Role returns what the objects of a type do for those that they hold.
func (n *Table) Role(id snapshot.TypeID) snapshot.Role {
	if !n.KnowsType(id) {
		return snapshot.RoleNone
	}
	return n.types[id].Role
}

// IsFramework reports whether a type is of the runtime's own libraries.
func (n *Table) IsFramework(id snapshot.TypeID) bool { return n.KnowsType(id) && n.types[id].Framework }

// IsLibrary reports whether the user calls a type a library's.
func (n *Table) IsLibrary(id snapshot.TypeID) bool {
	return n.KnowsType(id) && n.inLibrary(n.types[id].Name)
}

// IsFrameworkSymbol reports whether a frame or a static field is known to be the
// framework's or a library's.
func (n *Table) IsFrameworkSymbol(id snapshot.SymbolID) bool {
	symbol := n.symbols[id]
	return symbol.Framework || n.inLibrary(symbol.Text)
}

func (n *Table) inLibrary(name string) bool {
	return slices.ContainsFunc(n.libraries, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// TypesWith returns the names of the types that have a role.
func (n *Table) TypesWith(role snapshot.Role) (types []string) {
	for _, typ := range n.types {
		if typ.Role == role {
			types = append(types, typ.Name)
		}
	}
	return types
}
