// Package names turns a stream's ids into text: its types, symbols, stacks,
// threads and spaces, and the owners that are named through them.
//
// A name may come after its first use. So code that runs while the stream is
// being read keeps ids, and looks them up once the stream has ended. From then on
// a Table does not change, and any number of goroutines may read it.
package names

import (
	"fmt"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Table holds the names that a stream has defined so far.
type Table struct {
	types   []snapshot.Type // by TypeID
	symbols map[snapshot.SymbolID]snapshot.Symbol
	stacks  map[snapshot.StackID][]snapshot.SymbolID
	threads map[snapshot.ThreadID]string
	spaces  map[snapshot.SpaceID]snapshot.Space

	// libraries are the prefixes of the names that the user calls a library's.
	libraries []string
	marked    bool
}

// NewTable returns an empty table. Types and methods whose names start with one of
// the prefixes count as a library's, and not as the application's.
func NewTable(libraries ...string) *Table {
	return &Table{
		libraries: libraries,
		symbols:   make(map[snapshot.SymbolID]snapshot.Symbol),
		stacks:    make(map[snapshot.StackID][]snapshot.SymbolID),
		threads:   make(map[snapshot.ThreadID]string),
		spaces:    make(map[snapshot.SpaceID]snapshot.Space),
	}
}

// Add takes in a record if it defines names, and ignores it otherwise.
func (n *Table) Add(record snapshot.Record) {
	switch r := record.(type) {
	case snapshot.Origin:
		n.marked = n.marked || r.Traits.Has(snapshot.MarksFramework)
	case snapshot.Space:
		n.spaces[r.ID] = r
	case snapshot.Types:
		for _, typ := range r {
			if missing := int(typ.ID) + 1 - len(n.types); missing > 0 {
				n.types = append(n.types, make([]snapshot.Type, missing)...)
			}
			n.types[typ.ID] = typ
		}
	case snapshot.Symbols:
		for _, symbol := range r {
			n.symbols[symbol.ID] = symbol
		}
	case snapshot.Stacks:
		for _, stack := range r {
			n.stacks[stack.ID] = append([]snapshot.SymbolID(nil), stack.Frames...)
		}
	case snapshot.Threads:
		for _, thread := range r {
			n.threads[thread.ID] = thread.Name
		}
	}
}

// Types returns one more than the highest type id that is defined.
func (n *Table) Types() int { return len(n.types) }

// KnowsType reports whether a type has a name.
func (n *Table) KnowsType(id snapshot.TypeID) bool {
	return int(id) < len(n.types) && n.types[id].Name != ""
}

// Type returns a type's name, or its number if it has none.
func (n *Table) Type(id snapshot.TypeID) string {
	if n.KnowsType(id) {
		return n.types[id].Name
	}
	return fmt.Sprintf("(type %d)", id)
}

// Symbol returns a symbol's text, its address if it never got one, or "".
func (n *Table) Symbol(id snapshot.SymbolID) string {
	symbol := n.symbols[id]
	if symbol.Text == "" && symbol.Address != 0 {
		return symbol.Address.String()
	}
	return symbol.Text
}

// Thread returns a thread's name, its number if it has none, or "" if unknown.
func (n *Table) Thread(id snapshot.ThreadID) string {
	switch {
	case n.threads[id] != "":
		return n.threads[id]
	case id == 0:
		return ""
	case id > 1<<32: // a pointer, as pthread ids are
		return fmt.Sprintf("thread %#x", uint64(id))
	}
	return fmt.Sprintf("thread %d", id)
}

// Space returns a space, and whether it is defined.
func (n *Table) Space(id snapshot.SpaceID) (snapshot.Space, bool) {
	space, ok := n.spaces[id]
	return space, ok
}

// SpaceName returns a space's name, or its number if it is not defined.
func (n *Table) SpaceName(id snapshot.SpaceID) string {
	if space, ok := n.spaces[id]; ok {
		return space.Name
	}
	return fmt.Sprintf("(space %d)", id)
}

// Label describes where a reference sits: "next", "+16", "[3]" or "".
func (n *Table) Label(label snapshot.Label) string {
	if field, ok := label.Field(); ok {
		return n.Symbol(field)
	}
	if offset, ok := label.Offset(); ok {
		return fmt.Sprintf("+%d", offset)
	}
	if index, ok := label.Index(); ok {
		return fmt.Sprintf("[%d]", index)
	}
	return ""
}
