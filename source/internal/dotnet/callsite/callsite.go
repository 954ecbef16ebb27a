// Package callsite finds the source line of a frame of a .NET stack, and the frames
// that the JIT has inlined into it.
//
// The JIT's map from machine code to IL does not settle the line. It has one entry
// for several statements that share a value on the IL stack, and none for the code
// that it moves out of a hot path, where a pin's slow path often lies. So the map
// only narrows the search, which has three steps:
//
//  1. Find the routes in the method's IL that lead to the next frame of the stack:
//     a call of that frame's method, or a call of a method that has such a route and
//     may have been inlined.
//  2. Keep the routes that start in the stretch of IL that the map gives, if it gives one.
//  3. Report what all those routes agree on. The portable PDB gives their lines.
package callsite

import (
	"slices"

	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// A Frame is a return address in a stack, with what the runtime says of its code.
type Frame struct {
	Module Module
	Method metadata.Token
	Name   string // the runtime's name for the method
	// Callee is the runtime's name for the method of the next frame inward. With
	// Pins, that frame is part of the runtime's pinning code, or there is none.
	Callee string
	Pins   bool

	Optimized   bool             // its code may hold inlined methods
	Precompiled bool             // its code, and so its map, lies in the assembly
	Map         []metadata.Bound // the JIT's, in any order
	Return      uint32           // from the start of the code
	// JumpsTo is where the code goes on, if a jump follows the call, and otherwise 0.
	JumpsTo uint32
}

// A Step is a method on the way to a call, and the place in it. The place may lack
// its line, or its file too.
type Step struct {
	Module Module
	Method metadata.Token
	Name   string // as the runtime names it, but without generic arguments
	Place  metadata.Place
}

// Locate returns the frame's own place, and the methods that were inlined there,
// outermost first.
func (f *Finder) Locate(frame Frame) (place metadata.Place, inlined []Step) {
	a := f.load(frame.Module)
	routes := f.routesFrom(a, frame)
	if frame.Precompiled {
		frame.Map = a.precompiled.Bounds(frame.Method)
	}
	stretch := stretchOf(frame)
	within := slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return !stretch.holds(r.offset) })
	switch {
	case len(within) > 0:
		routes = within
	case stretch.mapped || stretch.single && len(a.virtualCalls(frame.Method, stretch)) > 0:
		return a.placeOfHiddenCall(frame.Method, stretch), nil
	}
	if len(routes) == 0 {
		return a.fileOf(frame.Method), nil
	}
	steps := agreed(routes)
	return steps[0].Place, steps[1:]
}

// agreed returns the steps that all routes have in common. The last may have lost its line.
func agreed(routes []route) []Step {
	steps := slices.Clone(routes[0].steps)
	for _, other := range routes[1:] {
		steps = steps[:min(len(steps), len(other.steps))]
		for i := range steps {
			if steps[i].Module != other.steps[i].Module || steps[i].Method != other.steps[i].Method {
				steps = steps[:i]
				break
			}
			if steps[i].Place != other.steps[i].Place {
				steps[i].Place.Line = 0
			}
		}
	}
	return steps
}
