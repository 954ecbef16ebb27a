// Package clr reads the data of a .NET runtime (CoreCLR) straight from its process's
// memory, with no help from the runtime's debugger library.
//
// Find locates the runtime's table of globals, and the layout that fits its version.
// Everything else hangs from those globals:
//
//   - the domain lists the modules, and each module its metadata and loaded types;
//   - the collector's variables lead to the regions, handles and finalizer queues;
//   - the thread store leads to the stacks, allocation contexts and thread statics.
//
// The memory may be hostile, or may change while it is read. So every structure is
// checked against the others, and all reading draws on one budget of work.
package clr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/heapsnap/heapsnap/source/internal/memory"
)

var le = binary.LittleEndian

const (
	wordBytes = 8
	// freeWork is the budget for a process with next to no memory. Each byte adds one step.
	freeWork = 1 << 21
	// maxDepth bounds the nesting of type arguments, of base classes and of structs.
	maxDepth = 256
)

// A Runtime is the runtime of one process. It is not safe for concurrent use, except
// that several goroutines may call Type while nothing else runs.
type Runtime struct {
	process *memory.Process
	layout  *layout
	library memory.Library
	globals uint64 // the table
	// images is the process's memory, with any copies of its files filled in.
	images memory.Memory
	work   uint64 // how many steps are left
	// foreignIDs says that the dump numbers the threads otherwise than the process did.
	foreignIDs bool

	object, text, free *Type

	typeLock sync.Mutex // held while Type reads a new one
	types    map[uint64]*Type
	recent   [1 << 10]atomic.Pointer[Type] // spares most objects the lock and the map
	modules  map[uint64]*module
	// loaded is every type that the modules list, and structs those of them that a field can have.
	loaded  []*Type
	structs map[structKey]*Type
	// coreStructs has the rows of the core library's plain structs, by name.
	coreStructs map[string]uint32
}

// ErrTooMuchWork says that the memory's lists are longer than it has room for.
var ErrTooMuchWork = errors.New("its lists loop, or are longer than it has room for")

// An absentError is a read of memory that is not there.
type absentError uint64

func (e absentError) Error() string { return fmt.Sprintf("it lacks the memory at %#x", uint64(e)) }

// Major returns the runtime's major version.
func (rt *Runtime) Major() int { return rt.layout.major }

// Renew gives the runtime of a live process a fresh view of it, and a fresh budget.
// It keeps the types that it knows, since only unloading ends those.
func (rt *Runtime) Renew(process *memory.Process) {
	rt.process, rt.images, rt.work = process, process.Memory, freeWork+process.Size
	clear(rt.recent[:])
	for address, t := range rt.types {
		if !t.Collectible() {
			continue
		}
		delete(rt.types, address)
		// An array or an instantiation may owe that to its parts, and be of a lasting module.
		if !t.IsArray() && t.genericKind() == 0 {
			delete(rt.modules, t.module.address)
		}
	}
	for _, m := range rt.modules {
		if m.emitted { // its metadata grows
			*m = module{address: m.address}
		}
	}
	rt.loaded, rt.structs, rt.coreStructs = nil, nil, nil
}

// A reader reads one structure. After a failure it gives zeros, which ends every
// list, and keeps the first error for its user to check once.
type reader struct {
	*Runtime
	err error
}

func (rt *Runtime) reader() *reader { return &reader{Runtime: rt} }

func (r *reader) ok() bool { return r.err == nil }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// require fails unless a self-check holds.
func (r *reader) require(holds bool, otherwise string) {
	if !holds && r.err == nil {
		r.err = errors.New(otherwise)
	}
}

// spend takes steps from the budget.
func (r *reader) spend(steps uint64) {
	if steps > r.work {
		r.fail(ErrTooMuchWork)
	}
	r.work -= min(steps, r.work)
}

var zeros [wordBytes]byte

func (r *reader) number(address, size uint64) []byte {
	r.spend(1)
	if r.ok() {
		if data, ok := memory.Read(r.process.Memory, address, size); ok {
			return data
		}
		r.fail(absentError(address))
	}
	return zeros[:size]
}

func (r *reader) u8(address uint64) uint64   { return uint64(r.number(address, 1)[0]) }
func (r *reader) u16(address uint64) uint64  { return uint64(le.Uint16(r.number(address, 2))) }
func (r *reader) u32(address uint64) uint64  { return uint64(le.Uint32(r.number(address, 4))) }
func (r *reader) i32(address uint64) int64   { return int64(int32(r.u32(address))) }
func (r *reader) word(address uint64) uint64 { return le.Uint64(r.number(address, wordBytes)) }

// element returns a word of an array.
func (r *reader) element(array, index uint64) uint64 { return r.word(array + wordBytes*index) }

// global returns the value of one of the runtime's global variables.
func (r *reader) global(index uint64) uint64 { return r.word(r.element(r.globals, index)) }

// A window reads words that mostly follow one another, with no search for each.
type window struct {
	memory memory.Memory
	start  uint64
	bytes  []byte
}

func (w *window) word(address uint64) (uint64, bool) {
	if value, ok := w.peek(address); ok {
		return value, true
	}
	return w.move(address)
}

// peek is word without moving the window. Unlike word it is inlined, so the loops over
// every object try it first.
func (w *window) peek(address uint64) (uint64, bool) {
	if offset := address - w.start; offset < uint64(len(w.bytes)) && uint64(len(w.bytes))-offset >= wordBytes {
		return le.Uint64(w.bytes[offset:]), true
	}
	return 0, false
}

func (w *window) move(address uint64) (uint64, bool) {
	w.start, w.bytes = address, w.memory.At(address)
	if len(w.bytes) >= wordBytes {
		return le.Uint64(w.bytes), true
	}
	data, ok := memory.Read(w.memory, address, wordBytes)
	if !ok {
		return 0, false
	}
	return le.Uint64(data), true
}
