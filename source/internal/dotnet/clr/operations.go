package clr

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// On Windows, an I/O operation that has not completed pins its buffer with an ordinary
// handle. Its object keeps that handle as a number, in a MemoryHandle, so no reference
// tells of it. The fields are found by their names, which .NET 8 to 10 share.

// An Operation is what an object of the framework has pinned buffers for.
type Operation struct {
	Kind    snapshot.Operation
	Handles []uint64
	// Awaiter is the method that waits for it. It has no text if none does.
	Awaiter snapshot.Symbol
}

const (
	socketOperation = "System.Net.Sockets.SocketAsyncEventArgs"
	pipeOperation   = "System.IO.Pipes.PipeStream+ReadWriteValueTaskSource"
	fileOperation   = "Microsoft.Win32.SafeHandles.SafeFileHandle+OverlappedValueTaskSource"
)

// DoesIO reports whether Operation can tell something of the type's objects.
func (t *Type) DoesIO() bool { return t.runtime.reader().operationClass(t) != "" }

func (r *reader) operationClass(t *Type) string {
	for depth := 0; depth < maxDepth && t.parent != 0 && r.ok(); depth++ {
		if name := t.Name(); name == socketOperation || name == pipeOperation || name == fileOperation {
			return name
		}
		t = r.typeAt(t.parent)
	}
	return ""
}

// Operation reads an object whose type DoesIO. What cannot be read is left out.
func (c *Cursor) Operation(o Object) (op Operation) {
	r := c.runtime.reader()
	single := "_memoryHandle"
	switch r.operationClass(o.Type) {
	case socketOperation:
		op.Kind, single = r.socketOperation(o), "_singleBufferHandle"
		op.Handles = r.handlesIn(c, r.reference(o, "_multipleBufferMemoryHandles"))
	case pipeOperation:
		op.Kind = snapshot.OperationRead
		if address, found := r.fieldAddress(o, "_isWrite"); found && r.u8(address) != 0 {
			op.Kind = snapshot.OperationWrite
		}
	case fileOperation:
		op.Kind = snapshot.OperationReadOrWrite
	}
	if address, found := r.fieldAddress(o, single, "_handle", "_handle"); found {
		op.Handles = appendHandle(op.Handles, r.word(address))
	}
	if len(op.Handles) > 0 && op.Kind != snapshot.OperationIdle {
		op.Awaiter = r.awaiter(c, o)
	}
	if !r.ok() {
		return Operation{}
	}
	return op
}

func (r *reader) socketOperation(o Object) snapshot.Operation {
	const inProgress = 1
	state, hasState := r.fieldAddress(o, "_operating")
	kind, hasKind := r.fieldAddress(o, "_completedOperation")
	if !hasState || !hasKind {
		return snapshot.OperationUnknown
	}
	if r.u8(state) != inProgress {
		return snapshot.OperationIdle
	}
	switch r.u8(kind) { // a SocketAsyncOperation
	case 1:
		return snapshot.OperationAccept
	case 4, 5, 6:
		return snapshot.OperationRead
	case 2, 7, 8, 9: // a connect pins only what it is to send
		return snapshot.OperationWrite
	}
	return snapshot.OperationReadOrWrite
}

// appendHandle takes the value of a GCHandle, whose lowest bit says that it pins.
func appendHandle(handles []uint64, value uint64) []uint64 {
	if value&1 == 0 {
		return handles
	}
	return append(handles, value-1)
}

// handlesIn reads an array of MemoryHandle, which may be null.
func (r *reader) handlesIn(c *Cursor, address uint64) (handles []uint64) {
	array, err := c.Object(address)
	if err != nil || !array.Type.IsArray() {
		return nil
	}
	offset, found := r.fieldOffset(r.typeAt(r.word(array.Type.Address+tableArguments)), "_handle", "_handle")
	for i := uint64(0); found && i < array.Length && r.ok(); i++ {
		handles = appendHandle(handles, r.word(address+array.Type.DataOffset()+i*array.Type.ElementSize+offset))
	}
	return handles
}

// continuations lead from something that will complete to what then goes on.
var continuations = [][]string{
	{"_mrvtsc", "_continuationState"}, {"_source", "_continuationState"}, {"_valueTaskSource", "_continuationState"},
	{"m_continuationObject"}, // of a task
	{"m_action"},             // of a continuation that must run in some context
	{"_target"},              // of a delegate
	{"_userToken"},           // where Kestrel keeps it
}

// awaiter follows the chain of asynchronous methods outward, to the first that is the
// application's. If there is none, it returns the innermost.
func (r *reader) awaiter(c *Cursor, o Object) (innermost snapshot.Symbol) {
	const longestChain = 32
	for range longestChain {
		if machine := r.stateMachine(c, o); machine != nil {
			home := framework.Application
			if machine.Definition().Framework {
				home = framework.Libraries
			}
			method := framework.Frame(machine.Name()+".MoveNext", home)
			if !method.Framework {
				return method
			}
			if innermost.Text == "" {
				innermost = method
			}
		}
		var next uint64
		for i := 0; i < len(continuations) && next == 0; i++ {
			next = r.reference(o, continuations[i]...)
		}
		var err error
		if o, err = c.Object(next); err != nil {
			break
		}
	}
	return innermost
}

// stateMachine returns the type that the compiler made of an asynchronous method, if an
// object is the box of one. It is a struct, or in a debug build a class.
func (r *reader) stateMachine(c *Cursor, box Object) *Type {
	field, found := r.fieldNamed(box.Type, "StateMachine")
	if !found {
		return nil
	}
	if field.Kind == metadata.ValueType {
		return r.structOf(field)
	}
	machine, _ := c.Object(r.reference(box, "StateMachine")) // it has no type if it is null
	return machine.Type
}

// reference returns what a field refers to, or 0 if the object has no such field.
func (r *reader) reference(o Object, path ...string) uint64 {
	if address, found := r.fieldAddress(o, path...); found {
		return r.word(address)
	}
	return 0
}

func (r *reader) fieldAddress(o Object, path ...string) (uint64, bool) {
	offset, found := r.fieldOffset(o.Type, path...)
	return o.Address + wordBytes + offset, found
}

// fieldOffset follows a path of names through structs.
func (r *reader) fieldOffset(t *Type, path ...string) (offset uint64, found bool) {
	for i, name := range path {
		field, found := r.fieldNamed(t, name)
		if !found {
			return 0, false
		}
		offset += field.Offset
		if i < len(path)-1 {
			if field.Kind != metadata.ValueType {
				return 0, false
			}
			t = r.structOf(field)
		}
	}
	return offset, true
}

// fieldNamed searches the instance fields of a type, which may be nil, and of its ancestors.
func (r *reader) fieldNamed(t *Type, name string) (Field, bool) {
	for depth := 0; t != nil && t.parent != 0 && !t.IsArray() && depth < maxDepth && r.ok(); depth++ {
		fields := r.fieldsOf(t)
		r.spend(uint64(len(fields)))
		if i := slices.IndexFunc(fields, func(f Field) bool { return !f.static && f.Name() == name }); i >= 0 {
			return fields[i], true
		}
		t = r.typeAt(t.parent)
	}
	return Field{}, false
}
