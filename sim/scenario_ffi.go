package sim

import (
	"fmt"
	"time"
)

// A binding is a method that passes a literal to a foreign function.
type binding struct{ method, literal, function string }

var bindings = []binding{
	{"Settings class>>homeFolder", "HOME", "getenv"},
	{"LogFile>>open", "a+", "fopen"},
	{"Database>>begin", "BEGIN IMMEDIATE", "sqlite3_exec"},
	{"Canvas>>useDefaultFont", "Source Sans Pro", "cairo_select_font_face"},
	{"Repository>>head", "refs/heads/main", "git_reference_lookup"},
	{"Window>>enableVSync", "SDL_RENDER_VSYNC", "SDL_SetHint"},
}

const methodsPerPackage = 200

// An imageBuild loads packages into a Smalltalk image. Each needs its syntax
// trees until it is loaded, and has a method that calls out: once while it is
// loading, and again whenever the image starts.
type imageBuild struct {
	*Machine
	packages, scratch int
	unpins            bool

	array, class, node, source, buffer Type
	classes                            Object
}

func ffiLiterals(f *form) func(*Machine) {
	settings := imageBuild{
		packages: f.count("packages", len(bindings), 1, 100_000, "packages to load; each passes one literal to a call"),
		scratch:  f.length("scratch", 12<<20, 0, "syntax trees that are alive while a package loads"),
		unpins:   f.choice("unpin", "never", "when arguments are unpinned", "never", "after-call") == "after-call",
	}
	snapshots := f.snapshots()
	return func(m *Machine) {
		b := settings
		b.Machine = m
		b.array, b.class, b.node = m.Type("Array"), m.Type("Class", "methods"), m.Type("SyntaxNode", "source", "next")
		b.source, b.buffer = m.Type("WideString"), m.Type("ByteArray")
		m.In("ImageBuilder>>start", func() {
			b.classes = m.NewArray(b.array, b.packages)
			m.SetStatic("Smalltalk", b.classes)
		})
		if snapshots > 1 {
			b.save("before loading")
		}
		for i := range b.packages {
			m.In("PackageLoader>>load:", func() { b.load(i) })
		}
		b.save("loaded")
		for start := range snapshots - 2 {
			for i := range b.packages {
				m.In("SessionManager>>startUp", func() { b.runBinding(i) })
			}
			b.save(fmt.Sprintf("after start %d", start+1))
		}
	}
}

func (b *imageBuild) save(label string) {
	b.Collect()
	b.Snapshot(label)
	b.Sleep(time.Minute)
}

func (b *imageBuild) load(i int) {
	b.Keep(b.parse())
	class, methods := b.New(b.class), b.NewArray(b.array, methodsPerPackage)
	b.Set(class, 0, methods)
	b.Set(b.classes, i, class)
	for slot := 1; slot < methodsPerPackage; slot++ {
		b.Set(methods, slot, b.Compile(fmt.Sprintf("Package%d>>method%d", i+1, slot), fmt.Sprint("message ", slot)))
	}
	call := bindingOf(i)
	b.Set(methods, 0, b.Compile(call.method, call.literal))
	b.runBinding(i)
	b.Sleep(2 * time.Second)
}

func bindingOf(i int) binding {
	call := bindings[i%len(bindings)]
	if i >= len(bindings) {
		call.method = fmt.Sprint(call.method, i/len(bindings)+1)
	}
	return call
}

// runBinding passes a package's literal, and a new buffer for the result.
func (b *imageBuild) runBinding(i int) {
	call, method := bindingOf(i), b.Get(b.Get(b.Get(b.classes, i), 0), 0)
	b.In(call.method, func() {
		b.In("FFILibrary>>call:", func() { b.callOut(call.function, b.Get(method, 0), b.NewBytes(b.buffer, 256)) })
	})
}

// parse returns a list of nodes, of half to all of the scratch size.
func (b *imageBuild) parse() (tree Object) {
	b.In("Parser>>parsePackage", func() {
		for left := b.scratch/2 + b.Rand().IntN(b.scratch/2+1); left > 0; {
			length := 256 + b.Rand().IntN(2048)
			node := b.New(b.node)
			b.Set(node, 0, b.NewBytes(b.source, length))
			b.Set(node, 1, tree)
			tree, left = node, left-length
		}
		if tree == (Object{}) {
			tree = b.New(b.node)
		}
	})
	return tree
}

func (b *imageBuild) callOut(function string, arguments ...Object) {
	b.Through("FFICallout>>invokeWithArguments:", func() {
		var pins []*Pin
		for _, argument := range arguments {
			pins = append(pins, b.Pin(argument))
		}
		call := b.Call(function, arguments...)
		b.Sleep(20 * time.Microsecond)
		call.Return()
		if b.unpins {
			for _, pin := range pins {
				pin.Release()
			}
		}
	})
}
