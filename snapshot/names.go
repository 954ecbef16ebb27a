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
	// Framework marks a type of the runtime's own libraries. For a generic type
	// its definition decides, not its arguments, and every array is marked.
	Framework bool
	Role      Role
}

// A Role says what the objects of a type do for the objects that they hold. A
// role from a later release is read as RoleNone.
type Role uint8

// The roles.
const (
	// RoleNone is the role of an ordinary type.
	RoleNone Role = iota
	// RoleContainer says nothing of what its contents are for: an array, a
	// collection or its insides, a tuple or box, a delegate, a closure, an async
	// state machine, a task, an execution context.
	RoleContainer
	// RolePendingIO stands for an I/O operation that has not completed.
	RolePendingIO
	// RolePool is a framework's pool of buffers.
	RolePool
)

var roleNames = []string{"none", "container", "pending-io", "pool"}

func (r Role) String() string { return enumName(roleNames, r) }

// A Symbol is a name: of a field, a root, a mark or a stack frame.
type Symbol struct {
	ID      SymbolID
	Text    string
	Address Address // of a frame's code; shown if the frame never gets a Text
	// Plumbing marks a frame of the runtime's pinning machinery. A pin's site is
	// its innermost frame that is not plumbing.
	Plumbing bool
	// Framework marks a frame, or a static field, of the runtime's own libraries.
	Framework bool
	// File and Line place a frame in its source. File is a name without folders,
	// and Line counts from 1; each is zero if unknown. Frames at different lines
	// of one method are different symbols with the same Text.
	File string
	Line uint32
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
