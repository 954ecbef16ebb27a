package snapshot

import "time"

// An OwnerKind is the sort of thing that a root or a named object is.
type OwnerKind uint8

// The kinds of owner.
const (
	OwnerRuntime   OwnerKind = iota // the runtime's own slots and tables
	OwnerStatic                     // a static field or class variable
	OwnerGlobal                     // a global variable
	OwnerMethod                     // a method's literal frame
	OwnerClass                      // a class's own variables
	OwnerThread                     // a thread's stack or its statics
	OwnerHandle                     // a strong handle that does not pin
	OwnerFinalizer                  // a finalizer queue
)

func (k OwnerKind) String() string {
	return enumName([]string{"runtime", "static", "global", "method", "class", "thread", "handle", "finalizer"}, k)
}

// A Root keeps an object alive from outside the heap. Handle and stack pins are
// roots already, and are not listed again. Weak and null roots are left out.
type Root struct {
	Object   Address
	Kind     OwnerKind
	Interior bool // Object may point into the object, not at its start
	Name     SymbolID
	Thread   ThreadID
	// Conservative marks what may be no root at all, such as a stack word that only
	// looks like a reference. A path starts here only where no other root leads.
	Conservative bool
	// MayPin says that the thread may also pin the object, which the producer cannot
	// prove. Such a possible pin is no [Pin], and counts in no total.
	MayPin bool
}

// Roots is a batch of a snapshot's roots.
type Roots []Root

// A PinKind says what pins an object.
type PinKind uint8

// The kinds of pin.
const (
	PinHandle PinKind = iota // a pinned handle; also a root
	PinStack                 // a stack slot, which may point into the object; also a root
	PinFlag                  // a bit in the object's header
	PinHeap                  // living in a heap where everything is pinned
)

func (k PinKind) String() string {
	return enumName([]string{"handle", "stack", "flag", "pinned-heap"}, k)
}

// IsRoot reports whether a pin of this kind also keeps its object alive.
func (k PinKind) IsRoot() bool { return k == PinHandle || k == PinStack }

// A PinID tells pins apart for a whole stream, where handles are reused. Zero
// means that the pin's start was not recorded.
type PinID uint64

// Timing says how well a pin's start is known.
type Timing uint8

// The timings.
const (
	StartUnknown Timing = iota
	StartExact          // the pin began at Since
	StartBefore         // the pin is older than the recording: it began by Since
)

// A Pin is one reason why an object cannot move.
type Pin struct {
	Object  Address
	Kind    PinKind
	Runtime bool // the runtime's own, not the application's
	Timing  Timing
	// Stack is where the pin was made; for a stack pin, the method that holds it.
	Stack  StackID
	Since  time.Duration
	ID     PinID
	Handle uint64 // the runtime's value for the handle, or 0
	Thread ThreadID
	// Operation is the I/O that the object is a buffer of, and Awaiter the frame of the
	// method that waits for it.
	Operation Operation
	Awaiter   SymbolID
}

// An Operation is the I/O for which a buffer is pinned.
type Operation uint8

// The operations. All but the first two are pending.
const (
	OperationUnknown Operation = iota // not recorded, or the pin is not for I/O
	OperationIdle                     // the buffer is set up for I/O, and none is under way
	OperationRead
	OperationWrite
	OperationReadOrWrite
	OperationAccept
)

func (o Operation) String() string {
	return enumName([]string{"unknown", "idle", "read", "write", "read-or-write", "accept"}, o)
}

// Pins is a batch of a snapshot's pins.
type Pins []Pin
