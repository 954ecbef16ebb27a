// Package dumptest builds small core dumps and minidumps of a .NET 10 process that never ran,
// so that the reader of dumps can be tested and fuzzed without .NET. Its offsets are its own,
// and share nothing with the reader's table.
package dumptest

import (
	"encoding/binary"
	"unicode/utf16"
)

var le = binary.LittleEndian

// Where the three parts of the process lie.
const (
	libraryStart = 0x7f10_0000_0000
	nativeStart  = 0x7f20_0000_0000
	// HeapStart is the address of the first object.
	HeapStart = 0x7f30_0000_0028
	heapPage  = HeapStart &^ 0xfff
	imageBase = 0x7f40_0000_0000
)

// The process's one thread, and its id.
const (
	PID    = 4711
	Thread = 4712
)

// A HandleKind is the runtime's number for a kind of handle.
type HandleKind byte

// The kinds of handle.
const (
	Weak   HandleKind = 0
	Strong HandleKind = 2
	Pinned HandleKind = 3
)

// An area is memory that grows as it is written to.
type area struct {
	start uint64
	bytes []byte
}

func (a *area) end() uint64 { return a.start + uint64(len(a.bytes)) }

// take returns the address of some new bytes, which are zero.
func (a *area) take(size uint64) uint64 {
	address := a.end()
	a.bytes = append(a.bytes, make([]byte, (size+7)&^7)...)
	return address
}

// A Builder describes a process. Objects lie in one region, in the order of the calls.
type Builder struct {
	Platform
	// Generation is that of the region: 2 at first.
	Generation int
	// The states of the collector.
	Collecting, Suspending, Sweeping, FailedAllocation bool
	// SharedContext has the thread allocate from the runtime's one global context, and
	// OnSignalStack puts its stack pointer outside its own stack.
	SharedContext, OnSignalStack bool
	// NoMetadata leaves the assembly out of the dump, as gcore does. Assembly returns it.
	NoMetadata bool
	// NoHeap leaves out the types and the objects, as a mini dump does.
	NoHeap bool
	// Version is the name of the runtime's folder, and Library that of its file.
	Version, Library string
	// Folder is that of the assembly.
	Folder string

	library, native, heap area

	module               uint64
	types                []*Type
	object, text, octets *Type
	array, free          uint64
	handles              map[HandleKind][]uint64
	stack                []uint64
	context              [2]uint64
}

// New returns a Linux process with an empty heap.
func New() *Builder { return NewOn(Linux) }

// NewOn is New for a platform.
func NewOn(platform Platform) *Builder {
	b := &Builder{
		Platform: platform, Generation: 2, Version: "10.0.3", Library: platform.runtimeLibrary, Folder: "/srv/private/app",
		handles: make(map[HandleKind][]uint64),
		library: area{start: libraryStart}, native: area{start: nativeStart}, heap: area{start: heapPage},
	}
	b.library.take(libraryHeaderBytes)
	b.native.take(handleSegmentBytes)
	b.heap.take(HeapStart - heapPage)
	b.module = b.native.take(848)
	b.defineCoreTypes()
	return b
}

// Write changes bytes that exist, as a stray write of the program would.
func (b *Builder) Write(address uint64, data []byte) {
	for _, a := range []*area{&b.library, &b.native, &b.heap} {
		if a.start <= address && address < a.end() {
			copy(a.bytes[address-a.start:], data)
		}
	}
}

// Set writes words.
func (b *Builder) Set(address uint64, words ...uint64) {
	for i, word := range words {
		b.Write(address+8*uint64(i), le.AppendUint64(nil, word))
	}
}

// record returns the address of some words in native memory.
func (b *Builder) record(words ...uint64) uint64 {
	address := b.native.take(8 * uint64(len(words)))
	b.Set(address, words...)
	return address
}

func (b *Builder) allocate(size uint64, words ...uint64) uint64 {
	address := b.heap.take(size)
	b.Set(address, words...)
	return address
}

// Object adds an object with the targets of its fields, and returns its address.
func (b *Builder) Object(t *Type, fields ...uint64) uint64 {
	return b.allocate(t.size, append([]uint64{t.Table}, fields...)...)
}

// Buffer adds a byte array.
func (b *Builder) Buffer(length uint64) uint64 { return b.allocate(24+length, b.octets.Table, length) }

// Array adds an Object[].
func (b *Builder) Array(elements ...uint64) uint64 {
	length := uint64(len(elements))
	return b.allocate(24+8*length, append([]uint64{b.array, length}, elements...)...)
}

// String adds a string.
func (b *Builder) String(text string) uint64 {
	units := utf16.Encode([]rune(text))
	address := b.allocate(22+2*uint64(len(units)), b.text.Table, uint64(len(units)))
	data, _ := binary.Append(nil, le, units)
	b.Write(address+12, data)
	return address
}

// Free adds a gap of at least 24 bytes.
func (b *Builder) Free(size uint64) uint64 { return b.allocate(size, b.free, size-24) }

// Context adds what the thread has yet to use of its allocation context.
func (b *Builder) Context(size uint64) {
	start := b.allocate(size + 24)
	b.context = [2]uint64{start, start + size}
}

// Handle adds a handle. There is room for 64 of each kind.
func (b *Builder) Handle(kind HandleKind, object uint64) {
	b.handles[kind] = append(b.handles[kind], object)
}

// Stack puts words on the thread's stack.
func (b *Builder) Stack(words ...uint64) { b.stack = append(b.stack, words...) }

// A Service is a small process with a holder of pinned buffers.
type Service struct {
	*Builder
	// The first connection's buffer is followed by the connection.
	Connections, Buffers []uint64
	// Garbage is dead, Local is held only by the stack, and Lent is a buffer that the
	// stack points into. Greeting is a pinned string, and Secret one that is not pinned.
	Garbage, Local, Lent, Greeting, Secret uint64
}

// NewService returns a process in which the static App.Server.connections holds some
// App.Connection objects. Each has a pinned _buffer of 64 bytes, above a gap of some size.
func NewService(connections int, gap uint64) *Service { return NewServiceOn(Linux, connections, gap) }

// NewServiceOn is NewService for a platform.
func NewServiceOn(platform Platform, connections int, gap uint64) *Service {
	s := &Service{Builder: NewOn(platform)}
	connection := s.Class("App.Connection", "_peer", "_buffer")
	for range connections {
		s.Free(gap)
		buffer := s.Buffer(64)
		s.Handle(Pinned, buffer)
		s.Buffers, s.Connections = append(s.Buffers, buffer), append(s.Connections, s.Object(connection, 0, buffer))
	}
	s.Greeting, s.Secret = s.String("hello"), s.String("hunter2")
	s.Handle(Pinned, s.Greeting)
	s.Garbage = s.Object(connection, s.Connections[0])
	s.Context(40)
	s.Local, s.Lent = s.Array(s.Secret), s.Buffer(32)
	s.Stack(1, s.Local, s.Lent+20, s.Connections[0], s.Secret+12)
	s.Handle(Weak, s.Garbage)
	s.Statics("App.Server", Static{"connections", s.Array(s.Connections...)}, Static{"greeting", s.Greeting}, Static{"unset", 0})
	return s
}
