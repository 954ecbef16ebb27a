package mono

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
)

// A methodTable turns the log's stacks into the stream's.
type methodTable struct {
	out     *output
	classes *classTable
	methods map[uint64]*method
	frames  []snapshot.SymbolID
}

type method struct {
	name     string            // as the log has it; empty until its event comes
	symbol   snapshot.SymbolID // 0 until a stack needs it
	plumbing bool
	internal bool // an entry into the runtime's native code
}

// A caller is who made a pinned handle.
type caller struct {
	stack   snapshot.StackID
	hasSite bool
	runtime bool
}

func newMethodTable(out *output, classes *classTable) methodTable {
	return methodTable{out: out, classes: classes, methods: make(map[uint64]*method)}
}

func (t *methodTable) name(id uint64, name string) {
	if early := t.methods[id]; early != nil && early.name == "" && early.symbol != 0 {
		frame := t.frameOf(name)
		frame.ID = early.symbol
		t.out.NameSymbol(frame)
	}
	t.methods[id] = &method{name: name}
}

// caller reads a stack, given outermost frame first.
func (t *methodTable) caller(stack []uint64) caller {
	var who caller
	t.frames = t.frames[:0]
	for i, id := range slices.Backward(stack) {
		frame := t.use(id)
		t.frames = append(t.frames, frame.symbol)
		who.hasSite = who.hasSite || !frame.plumbing
		if i == len(stack)-1 {
			who.runtime = frame.internal
		}
	}
	who.stack = t.out.Stack(t.frames...)
	return who
}

func (t *methodTable) use(id uint64) *method {
	m := t.methods[id]
	if m == nil {
		m = new(method)
		t.methods[id] = m
	}
	if m.symbol == 0 {
		frame := snapshot.Symbol{Address: snapshot.Address(id)}
		if m.name != "" {
			frame = t.frameOf(m.name)
		}
		m.symbol, m.plumbing, m.internal = t.out.Frame(frame), frame.Plumbing, pinsForRuntime(m.name)
	}
	return m
}

const handleClass = "System.Runtime.InteropServices.GCHandle:"

// frameOf rewrites "Demo.Outer/Inner:Run (int)" as "Demo.Outer.Inner.Run".
func (t *methodTable) frameOf(name string) snapshot.Symbol {
	wrapper, method := splitWrapper(name)
	if arguments := strings.LastIndex(method, " ("); arguments >= 0 {
		method = method[:arguments]
	}
	return framework.Frame(wrapper+dots.Replace(method), t.classes.homeOf(method))
}

var dots = strings.NewReplacer("/", ".", ":", ".")

// splitWrapper takes the like of "(wrapper managed-to-native) " off a name.
func splitWrapper(name string) (wrapper, method string) {
	if end := strings.Index(name, ") "); end >= 0 && strings.HasPrefix(name, "(wrapper ") {
		return name[:end+2], name[end+2:]
	}
	return "", name
}

// pinsForRuntime reports whether a handle made with this method innermost is the
// runtime's own. The program's come through GCHandle, or from its own native code.
func pinsForRuntime(name string) bool {
	wrapper, method := splitWrapper(name)
	if strings.HasPrefix(method, handleClass) {
		return false
	}
	return strings.Contains(wrapper, "xdomain") || hasAnyPrefix(method, "System.", "Mono.Runtime", "object:", "string:")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
