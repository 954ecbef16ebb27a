package analyze

import (
	"fmt"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// names holds a stream's name tables. A name may come after its first use, so
// look ids up only when the stream has ended.
type names struct {
	types   []string // by TypeID
	symbols map[snapshot.SymbolID]snapshot.Symbol
	stacks  map[snapshot.StackID][]snapshot.SymbolID
	threads map[snapshot.ThreadID]string
	spaces  map[snapshot.SpaceID]snapshot.Space
}

func newNames() *names {
	return &names{
		symbols: make(map[snapshot.SymbolID]snapshot.Symbol),
		stacks:  make(map[snapshot.StackID][]snapshot.SymbolID),
		threads: make(map[snapshot.ThreadID]string),
		spaces:  make(map[snapshot.SpaceID]snapshot.Space),
	}
}

// add takes in a record if it defines names, and ignores it otherwise.
func (n *names) add(record snapshot.Record) {
	switch r := record.(type) {
	case snapshot.Space:
		n.spaces[r.ID] = r
	case snapshot.Types:
		for _, typ := range r {
			if missing := int(typ.ID) + 1 - len(n.types); missing > 0 {
				n.types = append(n.types, make([]string, missing)...)
			}
			n.types[typ.ID] = typ.Name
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

func (n *names) knowsType(id snapshot.TypeID) bool {
	return int(id) < len(n.types) && n.types[id] != ""
}

func (n *names) typeName(id snapshot.TypeID) string {
	if n.knowsType(id) {
		return n.types[id]
	}
	return fmt.Sprintf("(type %d)", id)
}

// symbol returns a symbol's text, its address if it never got one, or "".
func (n *names) symbol(id snapshot.SymbolID) string {
	symbol := n.symbols[id]
	if symbol.Text == "" && symbol.Address != 0 {
		return symbol.Address.String()
	}
	return symbol.Text
}

// frames returns a stack, innermost first, from its site outwards.
func (n *names) frames(id snapshot.StackID) []string {
	frames := []string{}
	for _, frame := range n.pastPlumbing(id) {
		frames = append(frames, n.symbol(frame))
	}
	return frames
}

// site returns the innermost frame that is not plumbing, or "".
func (n *names) site(id snapshot.StackID) string {
	if frames := n.pastPlumbing(id); len(frames) > 0 {
		return n.symbol(frames[0])
	}
	return ""
}

func (n *names) pastPlumbing(id snapshot.StackID) []snapshot.SymbolID {
	frames := n.stacks[id]
	for len(frames) > 0 && n.symbols[frames[0]].Plumbing {
		frames = frames[1:]
	}
	return frames
}

// thread returns a thread's name, its number if it has none, or "" if unknown.
func (n *names) thread(id snapshot.ThreadID) string {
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

func (n *names) spaceName(id snapshot.SpaceID) string {
	if space, ok := n.spaces[id]; ok {
		return space.Name
	}
	return fmt.Sprintf("(space %d)", id)
}

// label describes where a reference sits: "next", "+16", "[3]" or "".
func (n *names) label(label snapshot.Label) string {
	if field, ok := label.Field(); ok {
		return n.symbol(field)
	}
	if offset, ok := label.Offset(); ok {
		return fmt.Sprintf("+%d", offset)
	}
	if index, ok := label.Index(); ok {
		return fmt.Sprintf("[%d]", index)
	}
	return ""
}

// timeOf returns a time, or nil if the stream has no clock.
func timeOf(origin snapshot.Origin, t time.Duration) *time.Duration {
	if !origin.Traits.Has(snapshot.HasClock) {
		return nil
	}
	return &t
}
