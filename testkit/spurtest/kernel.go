package spurtest

import (
	"slices"
	"strings"
)

// A Dialect decides the shape of classes, and where the globals are.
type Dialect string

// The dialects.
const (
	Cuis    Dialect = "Cuis"
	Squeak  Dialect = "Squeak"
	Pharo   Dialect = "Pharo"    // 8, 10, 12 and 13
	Pharo11 Dialect = "Pharo 11" // whose classes have one more slot before their name
)

// Dialects lists them all.
var Dialects = []Dialect{Cuis, Squeak, Pharo, Pharo11}

func (d Dialect) hasLayouts() bool { return d == Pharo || d == Pharo11 }

func (d Dialect) descriptionFields() string {
	switch d {
	case Pharo:
		return "layout protocols"
	case Pharo11:
		return "layout organization commentSourcePointer"
	}
	return "instanceVariables organization"
}

type kernelClass struct {
	name, super string
	format      Format
	fields      string
	index       int // if the VM fixes it
}

func (d Dialect) kernelClasses() []kernelClass {
	return []kernelClass{
		{"Object", "", Named, "", 0},
		{"Behavior", "Object", Named, "superclass methodDict format", 0},
		{"ClassDescription", "Behavior", Named, d.descriptionFields(), 0},
		{"Class", "ClassDescription", Named, "subclasses name classPool sharedPools", 0},
		{"Metaclass", "ClassDescription", Named, "thisClass", 0},
		{"UndefinedObject", "Object", Named, "", 0},
		{"False", "Object", Named, "", 0},
		{"True", "Object", Named, "", 0},
		{"LargeNegativeInteger", "Object", Bytes, "", 32},
		{"LargePositiveInteger", "Object", Bytes, "", 33},
		{"BoxedFloat64", "Object", Words32, "", 34},
		{"Context", "Object", Mixed, "sender pc stackp method closureOrNil receiver", 36},
		{"BlockClosure", "Object", Mixed, "outerContext compiledBlock numArgs", 37},
		{"CleanBlockClosure", "BlockClosure", Mixed, "", 0},
		{"ConstantBlockClosure", "BlockClosure", Mixed, "literal", 0},
		{"ByteArray", "Object", Bytes, "", 50},
		{"Array", "Object", Indexed, "", 51},
		{"WeakArray", "Object", Weak, "", 0},
		{"String", "Object", Named, "", 0},
		{"ByteString", "String", Bytes, "", 52},
		{"WideString", "String", Words32, "", 0},
		{"ByteSymbol", "String", Bytes, "", 0},
		{"Association", "Object", Named, "key value", 0},
		{"Ephemeron", "Association", Ephemeron, "container", 0},
		{"Dictionary", "Object", Named, "tally array", 0},
		{"MethodDictionary", "Dictionary", Mixed, "", 0},
		{"CompiledMethod", "Object", Code, "", 0},
		{"CompiledBlock", "Object", Code, "", 0},
		{"AdditionalMethodState", "Object", Mixed, "method selector", 0},
		{"Pragma", "Object", Named, "method keyword arguments", 0},
		{"Process", "Object", Named, "nextLink suspendedContext priority myList name", 0},
		{"ProcessorScheduler", "Object", Named, "quiescentProcessLists activeProcess", 0},
		{"SmalltalkImage", "Object", Named, "globals", 0},
		{"Environment", "Object", Named, "info declarations bindings undeclared", 0},
		{"FixedLayout", "Object", Named, "host slotScope", 0},
		{"LayoutClassScope", "Object", Mixed, "parentScope", 0},
		{"InstanceVariableSlot", "Object", Named, "name owningClass definingClass index", 0},
	}
}

// Kernel returns one of the classes that every built image has.
func (b *Builder) Kernel(name string) *Class {
	c := b.kernel[name]
	if c == nil {
		panic("spurtest: no kernel class " + name)
	}
	return c
}

// New starts an image of 32 or 64 bits with the objects that every image has.
func New(dialect Dialect, bits int) *Builder {
	b := &Builder{
		dialect: dialect, wordSize: bits / 8, nextIndex: 1024,
		kernel: make(map[string]*Class), symbols: make(map[string]*Object),
	}
	b.Segment(0)
	b.Nil, b.False, b.True = b.add(&Object{}), b.add(&Object{}), b.add(&Object{})
	b.addHiddenObjects()

	classes := dialect.kernelClasses()
	for _, k := range classes {
		b.kernel[k.name] = b.declare(k.name, b.kernel[k.super], k.format, strings.Fields(k.fields))
	}
	b.Nil.Class, b.False.Class, b.True.Class = b.Kernel("UndefinedObject"), b.Kernel("False"), b.Kernel("True")
	b.globals = b.Dictionary()
	for _, k := range classes {
		b.define(b.kernel[k.name])
		if k.index != 0 {
			b.enter(b.kernel[k.name], k.index)
		}
	}
	if dialect.hasLayouts() {
		// Object's metaclass inherits from Class, which was defined after it.
		b.Kernel("Object").Meta.scope.(*Object).Set("parentScope", b.Kernel("Class").scope)
	}
	b.addSpecialObjects()
	return b
}

func (b *Builder) addHiddenObjects() {
	pointers := func(count int) *Object {
		return b.add(&Object{ClassIndex: 16, Format: Indexed, Slots: make([]Value, count)})
	}
	words := func(count int) *Object {
		o := b.add(&Object{ClassIndex: 19, Format: Words64, Slots: slices.Repeat([]Value{Raw(0)}, count)})
		if b.wordSize == 4 {
			o.ClassIndex, o.Format = 18, Words32
		}
		return o
	}
	b.FreeLists, b.HiddenRoots = words(8*b.wordSize), pointers(4104)
	b.classPages = []*Object{pointers(1024), pointers(1024)}
	b.MournQueue = words(4092)
	b.MournQueue.Slots[1] = Raw(4098)
	roots := b.HiddenRoots.Slots
	roots[0], roots[1], roots[4098], roots[4099] = b.classPages[0], b.classPages[1], b.MournQueue, words(128).Pin()
}

func (b *Builder) addSpecialObjects() {
	smalltalk := b.globals
	switch b.dialect {
	case Cuis:
		b.Class("CuisSourceFileArray", b.Kernel("Object"))
	case Squeak:
		smalltalk = b.New(b.Kernel("SmalltalkImage"), b.New(b.Kernel("Environment"), nil, b.globals, b.Dictionary(), b.Dictionary()))
	default:
		smalltalk = b.New(b.Kernel("SmalltalkImage"), b.globals)
	}
	b.Global("Smalltalk", smalltalk)
	b.ActiveProcess = b.New(b.Kernel("Process"), nil, nil, Int(40))
	scheduler := b.Global("Processor", b.New(b.Kernel("ProcessorScheduler"), nil, b.ActiveProcess))

	b.SpecialObjects = b.Array(make([]Value, 60)...)
	s := b.SpecialObjects.Slots
	s[1], s[2], s[3], s[6], s[7], s[8] = b.False, b.True, scheduler, b.Kernel("ByteString"), b.Kernel("Array"), smalltalk
	s[23], s[27] = b.Array(b.Symbol("+"), Int(1)), b.Kernel("Process")
}

// enter puts a class into the class table, which has room for 1,024 beyond the fixed ones.
func (b *Builder) enter(c *Class, index int) {
	c.Hash = index
	b.classPages[index/1024].Slots[index%1024] = c
}
