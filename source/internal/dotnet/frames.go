package dotnet

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
)

// A frameTable turns code addresses and method ids into symbols. Their names
// come with the rundown, long after their use.
type frameTable struct {
	stacks         map[string]snapshot.StackID // by the bytes of their addresses
	code, methods  map[uint64]snapshot.SymbolID
	unnamedCode    []uint64
	unnamedMethods []uint64
	asked          int // how many symbols there were at the last rundown

	methodNames map[uint64]string     // by method id
	bodies      map[uint64]methodBody // by start
}

// A methodBody is one compilation of a method.
type methodBody struct {
	start, size uint64
	name        string
}

func newFrameTable() frameTable {
	return frameTable{
		stacks: make(map[string]snapshot.StackID),
		code:   make(map[uint64]snapshot.SymbolID), methods: make(map[uint64]snapshot.SymbolID),
		methodNames: make(map[uint64]string), bodies: make(map[uint64]methodBody),
	}
}

func (t *Translator) stack(addresses []byte) snapshot.StackID {
	size := t.header.PointerSize
	addresses = addresses[:min(len(addresses), limit.StackDepth*size)]
	id, known := t.frames.stacks[string(addresses)]
	if known {
		return id
	}
	var frames []snapshot.SymbolID
	for f := nettrace.Fields(addresses, size); f.Len() >= size; {
		frames = append(frames, t.symbol(f.Pointer(), t.frames.code, &t.frames.unnamedCode))
	}
	id = t.out.Stack(frames...)
	t.frames.stacks[string(addresses)] = id
	return id
}

// method returns the symbol of the method that has this id, or 0 for id 0.
func (t *Translator) method(id uint64) snapshot.SymbolID {
	if id == 0 {
		return 0
	}
	return t.symbol(id, t.frames.methods, &t.frames.unnamedMethods)
}

func (t *Translator) symbol(address uint64, known map[uint64]snapshot.SymbolID, unnamed *[]uint64) snapshot.SymbolID {
	id, ok := known[address]
	if !ok {
		id = t.out.Frame(snapshot.Symbol{Address: snapshot.Address(address)})
		known[address], *unnamed = id, append(*unnamed, address)
	}
	return id
}

func (t *Translator) methodDefined(f *fields) {
	id := f.U64()
	f.U64() // module
	body := methodBody{start: f.U64(), size: uint64(f.U32())}
	f.Bytes(4 + 4) // token and flags
	body.name = f.String() + "." + f.String()
	if f.OK() {
		t.frames.methodNames[id], t.frames.bodies[body.start] = body.name, body
	}
}

// nameFrames names the symbols whose methods have been defined by now.
func (t *Translator) nameFrames() {
	ft := &t.frames
	ft.unnamedMethods = slices.DeleteFunc(ft.unnamedMethods, func(id uint64) bool {
		name, known := ft.methodNames[id]
		if known {
			t.out.NameSymbol(snapshot.Symbol{ID: ft.methods[id], Text: name})
		}
		return known
	})
	if len(ft.unnamedCode) == 0 {
		return
	}
	bodies := slices.SortedFunc(maps.Values(ft.bodies), func(a, b methodBody) int { return cmp.Compare(a.start, b.start) })
	ft.unnamedCode = slices.DeleteFunc(ft.unnamedCode, func(address uint64) bool {
		name, known := nameAt(bodies, address)
		if known {
			t.out.NameSymbol(snapshot.Symbol{ID: ft.code[address], Text: name, Address: snapshot.Address(address), Plumbing: isPlumbing(name)})
		}
		return known
	})
}

// nameAt names a return address, which may lie just past its method's last call.
func nameAt(bodies []methodBody, address uint64) (string, bool) {
	i := sort.Search(len(bodies), func(i int) bool { return bodies[i].start >= address }) - 1
	if i >= 0 && address-bodies[i].start <= bodies[i].size {
		return bodies[i].name, true
	}
	return "", false
}

// isPlumbing reports whether a method only pins on its caller's behalf.
func isPlumbing(method string) bool {
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(method, prefix) })
	}
	const interop = "System.Runtime.InteropServices."
	return hasPrefix(interop+"GCHandle.", interop+"GCHandle`1", interop+"PinnedGCHandle`1", "dynamicClass.IL_STUB_") ||
		hasPrefix("System.Memory`1", "System.ReadOnlyMemory`1") && strings.HasSuffix(method, ".Pin")
}
