package callsite

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/source/internal/framework"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

const (
	// maxInlining and maxInlineeBytes are beyond what the JIT does unless it is forced to.
	maxInlining     = 6
	maxInlineeBytes = 1024
	// maxVisits bounds the calls that are looked at for one frame.
	maxVisits = 20_000
)

// A route is a way from a frame's method to the next frame.
type route struct {
	offset uint32 // of its first call
	steps  []Step // the frame's own method, and then those that it inlines
}

type search struct {
	finder     *Finder
	frame      Frame
	calleeType string
	calleeName string
	visits     int
	routes     []route
}

// routesFrom returns no routes if it cannot be sure of having found them all.
func (f *Finder) routesFrom(a *assembly, frame Frame) []route {
	s := search{finder: f, frame: frame}
	s.calleeType, s.calleeName = splitName(frame.Callee)
	if !a.defines(frame.Method, frame.Name) {
		return nil
	}
	s.visit(a, frame.Method, route{})
	if s.visits > maxVisits {
		return nil
	}
	return s.routes
}

// visit looks through the calls of a method, to which a route has led.
func (s *search) visit(a *assembly, method metadata.Token, before route) {
	for _, call := range a.body(method).Calls {
		s.visits++
		if s.visits > maxVisits {
			return
		}
		target := a.metadata.MethodName(call.Target)
		if s.isCallee(target, call.Virtual) {
			s.routes = append(s.routes, before.extended(a, method, call))
			continue
		}
		if !s.frame.Optimized || len(before.steps) == maxInlining {
			continue
		}
		home, inlinees := s.finder.resolve(a, call.Target, target)
		for _, inlinee := range inlinees {
			body := home.body(inlinee)
			if body.Inlineable && body.Size <= maxInlineeBytes && !before.passes(home, inlinee) && (home != a || inlinee != method) {
				s.visit(home, inlinee, before.extended(a, method, call))
			}
		}
	}
}

func (r route) extended(a *assembly, method metadata.Token, call metadata.Call) route {
	if len(r.steps) == 0 {
		r.offset = call.Offset
	}
	name := a.metadata.MethodName(method)
	r.steps = append(slices.Clip(r.steps), Step{a.module, method, name.Type + "." + name.Name, a.placeOf(method, call.Offset)})
	return r
}

func (r route) passes(a *assembly, method metadata.Token) bool {
	return slices.ContainsFunc(r.steps, func(s Step) bool { return s.Module == a.module && s.Method == method })
}

// pinningWords are in the names of those methods of the plumbing that make a pin.
var pinningWords = []string{"Alloc", "Pack", "Create", ".ctor", "set_Target"}

func (s *search) isCallee(target metadata.MethodName, virtual bool) bool {
	if s.frame.Pins {
		makesPin := target.Name == "Pin" || slices.ContainsFunc(pinningWords, func(word string) bool { return strings.Contains(target.Name, word) })
		return makesPin && framework.Frame(target.Type+"."+target.Name, framework.Unknown).Plumbing
	}
	// An async method starts its state machine through a builder, which is always inlined.
	isBuilder := strings.HasPrefix(target.Type, "System.Runtime.CompilerServices.") && strings.HasPrefix(s.calleeType, "System.Runtime.CompilerServices.")
	return target.Name == s.calleeName && (virtual || isBuilder || target.Type == s.calleeType)
}

// splitName takes the runtime's Shop.Cache`1[System.__Canon].Get apart into Shop.Cache`1 and Get.
func splitName(name string) (typ, method string) {
	dot := strings.LastIndex(name, ".")
	if dot > 0 && name[dot-1] == '.' { // .ctor
		dot--
	}
	typ, _, _ = strings.Cut(name[:max(dot, 0)], "[")
	return typ, name[dot+1:]
}
