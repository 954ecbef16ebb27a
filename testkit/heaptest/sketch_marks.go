package heaptest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// sketchMarks holds what a sketch's type and frame lines say, by name.
type sketchMarks struct {
	types  map[string]snapshot.Type
	frames map[string]snapshot.Symbol
}

// isMark tells a type or frame line from an object of that name, whose third word is a size.
func isMark(fields []string) bool {
	hasSize := len(fields) > 2 && strings.ContainsAny(fields[2][:1], "0123456789")
	return len(fields) > 1 && (fields[0] == "type" || fields[0] == "frame") && !hasSize
}

func (s *sketcher) readMarks(text string) {
	s.marks = sketchMarks{make(map[string]snapshot.Type), make(map[string]snapshot.Symbol)}
	for line := range strings.Lines(text) {
		f := wordsOf(line)
		if !isMark(f) {
			continue
		}
		name, framework := decoded(f[1]), slices.Contains(f[2:], "framework")
		if f[0] == "frame" {
			s.marks.frames[name] = snapshot.Symbol{Framework: framework, Plumbing: slices.Contains(f[2:], "plumbing")}
			continue
		}
		typ := snapshot.Type{Framework: framework}
		for _, word := range f[2:] {
			if word != "framework" {
				typ.Role = named[snapshot.Role](word)
			}
		}
		s.marks.types[name] = typ
	}
}

func (s *sketcher) newType(name string) snapshot.TypeID {
	typ := s.marks.types[name]
	typ.ID, typ.Name = s.rec.Type(""), name
	if name != "" {
		s.rec.DefineType(typ)
	}
	return typ.ID
}

// stack makes a stack of a pin's site options.
func (s *sketcher) stack(options []string) snapshot.StackID {
	var frames []snapshot.SymbolID
	for _, word := range options {
		site, isSite := strings.CutPrefix(word, "site=")
		if !isSite {
			continue
		}
		name, place, hasPlace := strings.Cut(site, "@")
		frame := s.marks.frames[decoded(name)]
		frame.Text = decoded(name)
		if hasPlace {
			file, line, _ := strings.Cut(place, ":")
			frame.File, frame.Line = decoded(file), uint32(must(strconv.ParseUint(line, 10, 32)))
		}
		frames = append(frames, s.rec.Frame(frame))
	}
	return s.rec.Stack(frames...)
}
