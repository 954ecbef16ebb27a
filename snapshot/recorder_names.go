package snapshot

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heapsnap/heapsnap/internal/limit"
)

type nameTable struct {
	lastType   TypeID
	lastSymbol SymbolID
	symbolIDs  map[Symbol]SymbolID
	stackIDs   map[string]StackID
	stackKey   []byte

	types   Types
	symbols Symbols
	stacks  Stacks
	threads Threads
}

// Type returns a new type id, also for a name that was used before. An empty
// name leaves the type undefined until NameType or DefineType.
func (r *Recorder) Type(name string) TypeID {
	if r.names.lastType == limit.Types {
		r.fail("more than 4,194,304 types")
		return 0
	}
	r.names.lastType++
	if name != "" {
		r.NameType(r.names.lastType, name)
	}
	return r.names.lastType
}

// NameType gives a type its name, and no marks.
func (r *Recorder) NameType(id TypeID, name string) { r.DefineType(Type{ID: id, Name: name}) }

// DefineType replaces the definition of the type with that ID: its name and its
// marks.
func (r *Recorder) DefineType(typ Type) {
	typ.Name = cleanText(typ.Name)
	addToBatch(r, &r.names.types, typ, textBatch)
}

// Symbol returns the id of a name. Equal names get the same id.
func (r *Recorder) Symbol(text string) SymbolID { return r.Frame(Symbol{Text: text}) }

// Frame returns the id of a stack frame, whose own ID is ignored. Equal frames
// get the same id. One that has only an Address can be named later.
func (r *Recorder) Frame(frame Symbol) SymbolID {
	frame.ID = 0
	if id, ok := r.names.symbolIDs[frame]; ok {
		return id
	}
	if r.names.lastSymbol == limit.Symbols {
		r.fail("more than 4,194,304 symbols")
		return 0
	}
	if r.names.symbolIDs == nil {
		r.names.symbolIDs = make(map[Symbol]SymbolID)
	}
	r.names.lastSymbol++
	r.names.symbolIDs[frame] = r.names.lastSymbol
	frame.ID = r.names.lastSymbol
	r.NameSymbol(frame)
	return frame.ID
}

// NameSymbol replaces the definition of the symbol with that ID.
func (r *Recorder) NameSymbol(symbol Symbol) {
	symbol.Text, symbol.File = cleanText(symbol.Text), cleanText(symbol.File)
	addToBatch(r, &r.names.symbols, symbol, textBatch)
}

// Stack returns the id of a stack, given innermost frame first. Equal stacks
// get the same id, and the empty one 0. Only the innermost 1,024 frames count.
func (r *Recorder) Stack(frames ...SymbolID) StackID {
	if len(frames) == 0 {
		return 0
	}
	frames = frames[:min(len(frames), limit.StackDepth)]
	names := &r.names
	names.stackKey = names.stackKey[:0]
	for _, frame := range frames {
		names.stackKey = binary.LittleEndian.AppendUint32(names.stackKey, uint32(frame))
	}
	if id, ok := names.stackIDs[string(names.stackKey)]; ok {
		return id
	}
	if len(names.stackIDs) == limit.Stacks {
		r.fail("more than 4,194,304 stacks")
		return 0
	}
	if names.stackIDs == nil {
		names.stackIDs = make(map[string]StackID)
	}
	id := StackID(len(names.stackIDs) + 1)
	names.stackIDs[string(names.stackKey)] = id
	addToBatch(r, &names.stacks, Stack{id, slices.Clone(frames)}, textBatch)
	return id
}

// DefineStack replaces the frames of the stack with that ID, for a producer that
// learns of inlined frames later. Only the innermost 1,024 frames count.
func (r *Recorder) DefineStack(stack Stack) {
	stack.Frames = slices.Clone(stack.Frames[:min(len(stack.Frames), limit.StackDepth)])
	addToBatch(r, &r.names.stacks, stack, textBatch)
}

// NameThread gives a thread its name.
func (r *Recorder) NameThread(id ThreadID, name string) {
	addToBatch(r, &r.names.threads, Thread{id, cleanText(name)}, textBatch)
}

func (r *Recorder) flushNames() {
	flushBatch(r, &r.names.types)
	flushBatch(r, &r.names.symbols)
	flushBatch(r, &r.names.stacks)
	flushBatch(r, &r.names.threads)
}

// cleanText makes text fit the format: valid UTF-8, and no longer than the limit.
func cleanText(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit.NameBytes {
		return text
	}
	const ellipsis = "…"
	end := limit.NameBytes - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

func cleanPreview(text string) string {
	runes := 0
	for offset := range text {
		runes++
		if runes > limit.PreviewRunes {
			return cleanText(text[:offset])
		}
	}
	return cleanText(text)
}
