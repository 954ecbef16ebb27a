package pins

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Call is a stack that made some pins. Pins with the same stack, type and kind
// share one.
type Call struct {
	// Path is the site, and the application's frames that called it. A frame that the
	// JIT has inlined since earlier pins were made is put back.
	Path []names.Frame
	// Caller is the frame at which the stacks of this site part ways. If they do not,
	// it is the first frame outside the site's own type. It is empty if there is none.
	Caller string
	// Forked means that other pins of the site have another caller.
	Forked bool

	stack  *stack
	site   selector.Property
	source *Source // of those of its pins that are named by their site
}

// A stack is a recorded stack, with what is worked out from it alone.
type stack struct {
	frames []names.Frame
	site   int
	// path is the site, and the application's frames that called it.
	path    []names.Frame
	methods selector.Property
}

// A stackReader reads each stack once.
type stackReader struct {
	names   *names.Table
	stacks  map[snapshot.StackID]*stack
	spelled map[string]string
	method  func(string) selector.Property
}

func newStackReader(table *names.Table) *stackReader {
	return &stackReader{
		names: table, stacks: make(map[snapshot.StackID]*stack), spelled: make(map[string]string),
		method: selector.Remembering(selector.MethodName),
	}
}

// read returns nil for a stack that has no site.
func (r *stackReader) read(id snapshot.StackID) *stack {
	s, seen := r.stacks[id]
	if seen {
		return s
	}
	if r.names.Site(id) != "" {
		s = new(stack)
		s.frames, s.site = r.names.Stack(id)
		s.path = r.callPath(s.frames[s.site:])
		all := lists.Map(s.frames, func(f names.Frame) selector.Property { return r.method(f.Method) })
		s.methods = selector.AnyOf(all[s.site], all...)
	}
	r.stacks[id] = s
	return s
}

// longestPath is how many frames tell one caller from another.
const longestPath = 32

// callPath keeps the site and the application's frames above it, each method once.
//
// It ends where the framework called the application. What lies beyond is no caller:
// an async method is resumed by whichever code completed its task. The exception is
// an async method's first step, which the framework runs for the method itself.
func (r *stackReader) callPath(frames []names.Frame) []names.Frame {
	path := []names.Frame{frames[0]}
	calledByFramework := false
	for _, frame := range frames[1:] {
		last := path[len(path)-1]
		switch {
		case frame.Framework:
			calledByFramework = !last.Framework
		case r.spell(frame.Method) == r.spell(last.Method):
			calledByFramework = false
		case calledByFramework, len(path) == longestPath:
			return path
		default:
			path = append(path, frame)
		}
	}
	return path
}

func (r *stackReader) spell(method string) string {
	if _, seen := r.spelled[method]; !seen {
		r.spelled[method] = spelling.Method(method)
	}
	return r.spelled[method]
}

// ApplicationFrames returns the site, and the application's frames above it, also
// those beyond the framework's. A method that calls itself is there once.
func (c *Call) ApplicationFrames() []names.Frame {
	recorded := c.stack.frames[c.stack.site:]
	frames := slices.Clone(c.Path)
	// The rest begins after the last frame of the recorded path.
	last := c.stack.path[len(c.stack.path)-1]
	for _, frame := range recorded[slices.Index(recorded, last)+1:] {
		before := frames[len(frames)-1].Method
		if frame.Framework || frame.Method == before || len(frames) >= longestPath {
			continue
		}
		if spelling.Method(frame.Method) != spelling.Method(before) {
			frames = append(frames, frame)
		}
	}
	return frames
}

// findCalls gives each pin that has a site its Call.
func findCalls(all List, reader *stackReader) {
	var samples recent.Table[callKey, sample]
	var order []*sample
	for _, p := range all {
		key := callKey{p.Stack, p.On.TypeID(), p.Kind}
		s, isNew := samples.At(key)
		if isNew && reader.read(p.Stack) != nil {
			s.callKey, s.call = key, &Call{stack: reader.read(p.Stack)}
			order = append(order, s)
		}
		if s.call != nil {
			s.add(p.Pin, p.On.Size())
			p.Call = s.call
		}
	}
	for i, path := range restoreInlined(order, reader) {
		call := order[i].call
		call.Path, call.site = path, siteNames(call.stack, path[0].Method, reader)
	}
	type siteKey struct {
		method string
		kind   snapshot.PinKind
	}
	_, sites := group.By(order, func(s *sample) siteKey { return siteKey{s.call.Path[0].Method, s.kind} })
	for _, site := range sites {
		findCallers(lists.Map(site, func(s *sample) *Call { return s.call }))
	}
}

// siteNames lets a selector name a site as it was recorded too. That includes the
// methods of Overlapped, which were sites in release 1.0 and may stand in budgets.
func siteNames(s *stack, site string, reader *stackReader) selector.Property {
	others := []selector.Property{reader.method(s.frames[s.site].Method)}
	if i := slices.IndexFunc(s.frames[:s.site], func(f names.Frame) bool { return strings.Contains(f.Method, "Overlapped") }); i >= 0 {
		others = append(others, reader.method(s.frames[i].Method))
	}
	return selector.AnyOf(reader.method(site), others...)
}

// findCallers reads the calls of one site outward, until they part ways. A path that
// merely ends sooner than the others does not part from them.
func findCallers(calls []*Call) {
	longest := slices.MaxFunc(calls, func(a, b *Call) int { return cmp.Compare(len(a.Path), len(b.Path)) }).Path
	for depth := 1; depth < len(longest); depth++ {
		differs := func(c *Call) bool { return depth < len(c.Path) && c.Path[depth].Method != longest[depth].Method }
		if !slices.ContainsFunc(calls, differs) {
			continue
		}
		for _, c := range calls {
			c.Forked = true
			if depth < len(c.Path) {
				c.Caller = c.Path[depth].Method
			} else {
				c.Caller = firstOutsider(c.Path)
			}
		}
		return
	}
	caller := firstOutsider(longest)
	for _, c := range calls {
		c.Caller = caller
	}
}

// firstOutsider returns the first method of a path that is outside its site's type.
func firstOutsider(path []names.Frame) string {
	own := spelling.DeclaringType(path[0].Method)
	for _, frame := range path[1:] {
		if own == "" || spelling.DeclaringType(frame.Method) != own {
			return frame.Method
		}
	}
	return ""
}
