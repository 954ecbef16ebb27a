package dotnet

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
	"github.com/heapsnap/heapsnap/source/internal/framework"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// A frameTable turns code addresses and method ids into symbols. Their names
// come with the rundown, long after their use.
type frameTable struct {
	stacks         map[string]snapshot.StackID // by the bytes of their addresses
	code, methods  map[uint64]snapshot.SymbolID
	unnamedCode    []uint64
	unnamedMethods []uint64
	asked          int // how many symbols there were at the last rundown

	byMethod map[uint64]*methodBody // by method id
	bodies   map[uint64]*methodBody // by start
}

// A methodBody is one compilation of a method.
type methodBody struct {
	start, size uint64
	name        string
	module      uint64
	token       metadata.Token
	optimized   bool
	precompiled bool  // and not generic, so that its token leads to its code
	ilMap       ilMap // only in a live trace, and only of code that the JIT made
}

func newFrameTable() frameTable {
	return frameTable{
		stacks: make(map[string]snapshot.StackID),
		code:   make(map[uint64]snapshot.SymbolID), methods: make(map[uint64]snapshot.SymbolID),
		byMethod: make(map[uint64]*methodBody), bodies: make(map[uint64]*methodBody),
	}
}

func (t *Translator) stack(addresses []byte) snapshot.StackID {
	size := t.header.PointerSize
	addresses = addresses[:min(len(addresses), limit.StackDepth*size)]
	id, known := t.frames.stacks[string(addresses)]
	if known {
		return id
	}
	var returns []uint64
	var frames []snapshot.SymbolID
	for f := nettrace.Fields(addresses, size); f.Len() >= size; {
		address := f.Pointer()
		returns, frames = append(returns, address), append(frames, t.symbol(address, t.frames.code, &t.frames.unnamedCode))
	}
	id = t.out.Stack(frames...)
	t.lines.stackDefined(id, returns)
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
	body := &methodBody{module: f.U64(), start: f.U64(), size: uint64(f.U32())}
	body.token, body.ilMap = metadata.Token(f.U32()), t.lines.takeMap(id)
	const isGeneric, isJitted = 0x2, 0x8
	flags := f.U32()
	body.optimized, body.precompiled = isOptimized(flags), flags&(isGeneric|isJitted) == 0
	body.name = f.String() + "." + f.String()
	if f.OK() {
		t.frames.byMethod[id], t.frames.bodies[body.start] = body, body
	}
}

// isOptimized reads the tier from a method's flags.
func isOptimized(flags uint32) bool {
	const unoptimized, quick, quickInstrumented = 1, 3, 6
	tier := flags >> 7 & 7
	return tier != unoptimized && tier != quick && tier != quickInstrumented
}

// applyRundown completes the definitions that have waited for a rundown.
func (t *Translator) applyRundown() {
	t.nameFrames()
	t.restoreInlinedFrames()
	t.markTypesByModule()
}

// nameFrames names the symbols whose methods have been defined by now.
func (t *Translator) nameFrames() {
	ft := &t.frames
	ft.unnamedMethods = slices.DeleteFunc(ft.unnamedMethods, func(id uint64) bool {
		body, known := ft.byMethod[id]
		if known {
			frame := t.frameIn(body, ft.methods[id])
			frame.Plumbing = false // it is all that is known of a stack pin's stack
			t.out.NameSymbol(frame)
		}
		return known
	})
	if len(ft.unnamedCode) == 0 {
		return
	}
	bodies := ft.sortedBodies()
	t.introduceModules(bodies)
	ft.unnamedCode = slices.DeleteFunc(ft.unnamedCode, func(address uint64) bool {
		body, known := bodyAt(bodies, address)
		if known {
			frame := t.frameIn(body, ft.code[address])
			place := t.locate(bodies, body, address)
			frame.Address, frame.File, frame.Line = snapshot.Address(address), place.File, place.Line
			t.out.NameSymbol(frame)
		}
		return known
	})
}

func (t *Translator) frameIn(body *methodBody, id snapshot.SymbolID) snapshot.Symbol {
	frame := framework.Frame(body.name, t.modules.home(body.module))
	frame.ID = id
	return frame
}

// lacksMethods reports whether some symbols belong to no method that has been defined.
func (ft *frameTable) lacksMethods() bool {
	if slices.ContainsFunc(ft.unnamedMethods, func(id uint64) bool { return ft.byMethod[id] == nil }) {
		return true
	}
	bodies := ft.sortedBodies()
	return slices.ContainsFunc(ft.unnamedCode, func(address uint64) bool {
		_, known := bodyAt(bodies, address)
		return !known
	})
}

func (ft *frameTable) sortedBodies() []*methodBody {
	return slices.SortedFunc(maps.Values(ft.bodies), func(a, b *methodBody) int { return cmp.Compare(a.start, b.start) })
}

// bodyAt finds the code of a return address, which may lie just past its method's last call.
func bodyAt(bodies []*methodBody, address uint64) (*methodBody, bool) {
	i := sort.Search(len(bodies), func(i int) bool { return bodies[i].start >= address }) - 1
	if i >= 0 && address-bodies[i].start <= bodies[i].size {
		return bodies[i], true
	}
	return nil, false
}
