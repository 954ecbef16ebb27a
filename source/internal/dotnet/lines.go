package dotnet

import (
	"bytes"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/callsite"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
	"github.com/heapsnap/heapsnap/source/internal/framework"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// A lineTable gives the application's frames their source lines, and puts back the
// frames that the JIT has inlined. Only a live trace has one at work: the paths in
// a stored trace are never followed.
type lineTable struct {
	finder  *callsite.Finder
	callees map[uint64]uint64              // for each return address, the next one inward, or 0
	inlined map[uint64][]snapshot.SymbolID // by return address, innermost first
	pending []pendingStack                 // those that may yet gain frames
	// names has the runtime's own name for each method, which an inlined frame should share.
	names map[methodKey]string

	nextMap      ilMap
	nextMapOwner uint64 // a method id
}

type pendingStack struct {
	id        snapshot.StackID
	addresses []uint64
}

type methodKey struct {
	module callsite.Module
	token  metadata.Token
}

// An ilMap is the payload of the event that maps a method's code to its IL. It
// stays encoded, since few of them are ever needed.
type ilMap []byte

func newLineTable(process Process) lineTable {
	if process == nil {
		return lineTable{}
	}
	return lineTable{
		finder: callsite.NewFinder(process.Open, process.Executable()), callees: make(map[uint64]uint64),
		inlined: make(map[uint64][]snapshot.SymbolID), names: make(map[methodKey]string),
	}
}

func (lt *lineTable) stackDefined(id snapshot.StackID, addresses []uint64) {
	if lt.finder == nil {
		return
	}
	lt.pending = append(lt.pending, pendingStack{id, addresses})
	var callee uint64
	for _, address := range addresses {
		lt.callees[address], callee = callee, address
	}
}

// mapDefined keeps a map for the method's own event, which comes next. Only that
// order tells which of the method's compilations it belongs to.
func (lt *lineTable) mapDefined(f *fields) {
	if lt.finder != nil {
		lt.nextMapOwner = f.U64()
		lt.nextMap = bytes.Clone(f.Bytes(uint64(f.Len())))
	}
}

func (lt *lineTable) takeMap(method uint64) ilMap {
	taken := lt.nextMap
	lt.nextMap = nil
	if lt.nextMapOwner != method {
		return nil
	}
	return taken
}

// bounds decodes the map. One that the runtime has cut short is of no use, since it
// is not in the order of the machine code.
func (m ilMap) bounds() []metadata.Bound {
	const mostEntries = 7000
	f := nettrace.Fields(m, 8)
	f.Bytes(8 + 1) // the version of the code, and which part of it
	count := int(f.U16())
	if count >= mostEntries || f.Len() < 8*count {
		return nil
	}
	bounds := make([]metadata.Bound, count)
	for i := range bounds {
		bounds[i].IL = int32(f.U32())
	}
	for i := range bounds {
		bounds[i].Native = f.U32()
	}
	return bounds
}

// introduceModules tells the finder of the application's modules, and notes their methods' names.
func (t *Translator) introduceModules(bodies []*methodBody) {
	if t.lines.finder == nil {
		return
	}
	files := make(map[uint64]callsite.Module)
	for id, m := range t.modules.byID {
		if file, ok := t.modules.fileOf(id); ok {
			name, _, _ := strings.Cut(t.modules.assemblies[m.assembly], ",")
			t.lines.finder.Add(name, file)
			files[id] = file
		}
	}
	for _, body := range bodies {
		file, ok := files[body.module]
		if key := (methodKey{file, body.token}); ok && t.lines.names[key] == "" {
			t.lines.names[key] = body.name
		}
	}
}

// locate finds the place of the call that returns to an address, and notes the
// frames that were inlined there.
func (t *Translator) locate(bodies []*methodBody, body *methodBody, address uint64) metadata.Place {
	lt := &t.lines
	file, ok := t.modules.fileOf(body.module)
	if lt.finder == nil || !ok {
		return metadata.Place{}
	}
	frame := callsite.Frame{
		Module: file, Method: body.token, Name: body.name, Pins: lt.callees[address] == 0,
		Optimized: body.optimized, Precompiled: body.precompiled, Map: body.ilMap.bounds(),
		Return: uint32(address - body.start), JumpsTo: t.jumpAt(body, address),
	}
	if callee, known := bodyAt(bodies, lt.callees[address]); known {
		frame.Callee = callee.name
		frame.Pins = framework.Frame(callee.name, framework.Unknown).Plumbing && !strings.HasPrefix(callee.name, "dynamicClass.")
	}
	place, inlined := lt.finder.Locate(frame)
	for _, step := range slices.Backward(inlined) {
		symbol := snapshot.Symbol{Text: lt.names[methodKey{step.Module, step.Method}], File: step.Place.File, Line: step.Place.Line}
		if symbol.Text == "" {
			symbol.Text = step.Name
		}
		lt.inlined[address] = append(lt.inlined[address], t.out.Frame(symbol))
	}
	for _, name := range lt.finder.Stale() {
		t.Note(snapshot.TopicSites, "Some frames have no line: "+name+" is from another build than the code that runs.")
	}
	return place
}

// restoreInlinedFrames defines again the stacks that run through inlined methods. So
// a pin has the same stack before and after the JIT has optimized its code.
func (t *Translator) restoreInlinedFrames() {
	unnamed := make(map[uint64]bool)
	for _, address := range t.frames.unnamedCode {
		unnamed[address] = true
	}
	t.lines.pending = slices.DeleteFunc(t.lines.pending, func(stack pendingStack) bool {
		var frames []snapshot.SymbolID
		for _, address := range stack.addresses {
			frames = append(append(frames, t.lines.inlined[address]...), t.frames.code[address])
		}
		if len(frames) > len(stack.addresses) {
			t.out.DefineStack(snapshot.Stack{ID: stack.id, Frames: frames})
		}
		return !slices.ContainsFunc(stack.addresses, func(address uint64) bool { return unnamed[address] })
	})
}
