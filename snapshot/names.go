package snapshot

// A TypeID numbers a stream's types from 1, densely. Zero means none. A later
// definition of an id replaces an earlier one.
type TypeID uint32

// A SymbolID numbers symbols, by the rules of a [TypeID].
type SymbolID uint32

// A StackID numbers stacks, by the rules of a [TypeID].
type StackID uint32

// ThreadID is the runtime's own number for a thread. Zero means unknown.
type ThreadID uint64

// A Type is a class of objects. Names are not unique.
type Type struct {
	ID   TypeID
	Name string
}

// A Symbol is a name: of a field, a root, a mark or a stack frame.
type Symbol struct {
	ID      SymbolID
	Text    string
	Address Address // of a frame's code; shown if the frame never gets a Text
	// Plumbing marks a frame of the runtime's pinning machinery. A pin's site is
	// its innermost frame that is not plumbing.
	Plumbing bool
}

// A Stack is a call stack, innermost frame first.
type Stack struct {
	ID     StackID
	Frames []SymbolID
}

// A Thread gives a thread its name.
type Thread struct {
	ID   ThreadID
	Name string
}

// Types is a batch of types.
type Types []Type

// Symbols is a batch of symbols.
type Symbols []Symbol

// Stacks is a batch of stacks.
type Stacks []Stack

// Threads is a batch of threads.
type Threads []Thread
