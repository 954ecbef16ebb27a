package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Names is a Sink that keeps a stream's names, and gives them as every report
// does. A name may come after its first use, so ask only when the stream has ended.
type Names struct{ table *names.Table }

// NewNames returns an empty Names.
func NewNames() Names { return Names{names.NewTable()} }

// Write takes in the names that a record defines.
func (n Names) Write(record snapshot.Record) error {
	n.table.Add(record)
	return nil
}

// Type returns a type's name, or its number if it has none.
func (n Names) Type(id snapshot.TypeID) string { return n.table.Type(id) }

// Symbol returns a symbol's text, its address if it never got one, or "".
func (n Names) Symbol(id snapshot.SymbolID) string { return n.table.Symbol(id) }

// Frames returns a stack from its site outwards.
func (n Names) Frames(id snapshot.StackID) []string { return n.table.Frames(id) }

// Thread returns a thread's name, its number if it has none, or "" if unknown.
func (n Names) Thread(id snapshot.ThreadID) string { return n.table.Thread(id) }

// Space returns a space, and whether the stream defines it.
func (n Names) Space(id snapshot.SpaceID) (snapshot.Space, bool) { return n.table.Space(id) }
