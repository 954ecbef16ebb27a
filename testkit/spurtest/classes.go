package spurtest

import "slices"

// A Class is a class or a metaclass.
type Class struct {
	*Object
	Meta *Class // nil for a metaclass

	name    string
	super   *Class
	fields  []string // inherited ones first
	format  Format
	scope   Value // Pharo's list of the variables
	binding *Object
}

// Class makes a class and the global that names it. Its superclass may be nil.
func (b *Builder) Class(name string, super *Class, fields ...string) *Class {
	return b.ClassOfFormat(name, super, Named, fields...)
}

// ClassOfFormat is Class for instances that have more than named slots.
func (b *Builder) ClassOfFormat(name string, super *Class, format Format, fields ...string) *Class {
	c := b.declare(name, super, format, fields)
	b.define(c)
	return c
}

// declare makes a class that can have instances, but is still blank itself.
func (b *Builder) declare(name string, super *Class, format Format, fields []string) *Class {
	if super != nil {
		fields = slices.Concat(super.fields, fields)
	}
	if format == Named && len(fields) == 0 {
		format = Empty
	}
	c := &Class{name: name, super: super, fields: fields, format: format, Meta: &Class{format: Named}}
	c.Object = b.add(&Object{Class: c.Meta, Format: Named})
	c.Meta.Object = b.add(&Object{Format: Named})
	return c
}

func (b *Builder) define(c *Class) {
	meta := c.Meta
	meta.Class, meta.fields, meta.super = b.Kernel("Metaclass"), b.Kernel("Class").fields, b.Kernel("Class")
	if c.super != nil {
		meta.super = c.super.Meta
	}
	b.defineBehavior(c)
	b.defineBehavior(meta)
	c.Set("name", b.Symbol(c.name))
	meta.Set("thisClass", c)
	c.binding = b.Global(c.name, c)
}

func (b *Builder) defineBehavior(c *Class) {
	c.Slots = make([]Value, len(c.Class.fields))
	own, parentScope := c.fields, Value(nil)
	if c.super != nil {
		c.Set("superclass", c.super)
		own, parentScope = c.fields[len(c.super.fields):], c.super.scope
	}
	c.Set("methodDict", b.New(b.Kernel("MethodDictionary"), Int(0), b.Array()))
	c.Set("format", Int(int(c.format)<<16|len(c.fields)))

	var variables []Value
	for i, name := range own {
		var variable Value = b.Symbol(name)
		if b.dialect.hasLayouts() {
			variable = b.New(b.Kernel("InstanceVariableSlot"), variable, c, c, Int(len(c.fields)-len(own)+i+1))
		}
		variables = append(variables, variable)
	}
	if b.dialect.hasLayouts() {
		c.scope = b.New(b.Kernel("LayoutClassScope"), append([]Value{parentScope}, variables...)...)
		c.Set("layout", b.New(b.Kernel("FixedLayout"), c, c.scope))
	} else if len(variables) > 0 {
		c.Set("instanceVariables", b.Array(variables...))
	}
}

// Set changes an instance variable.
func (o *Object) Set(field string, value Value) { o.Slots[slices.Index(o.Class.fields, field)] = value }

// Get returns an instance variable.
func (o *Object) Get(field string) Value { return o.Slots[slices.Index(o.Class.fields, field)] }

// ClassVariable makes a class variable, and returns its binding.
func (b *Builder) ClassVariable(c *Class, name string, value Value) *Object {
	if c.Get("classPool") == nil {
		c.Set("classPool", b.Dictionary())
	}
	return b.Bind(c.Get("classPool").(*Object), name, value)
}

func (b *Builder) code(class string, literals []Value) *Object {
	o := b.New(b.Kernel(class), append([]Value{Int(len(literals))}, literals...)...)
	o.Data = []byte{0x58, 0, 0, 0, 0} // return self, and a trailer
	return o
}

// LooseMethod makes a method that no class holds.
func (b *Builder) LooseMethod(c *Class, selector string, literals ...Value) *Object {
	if c.binding == nil {
		c.binding = b.New(b.Kernel("Association"), nil, c)
	}
	return b.code("CompiledMethod", slices.Concat(literals, []Value{b.Symbol(selector), c.binding}))
}

// Method makes a method and installs it. It becomes the outer code of the
// blocks among its literals.
func (b *Builder) Method(c *Class, selector string, literals ...Value) *Object {
	method := b.LooseMethod(c, selector, literals...)
	b.enclose(method, literals)
	b.Install(c, selector, method)
	return method
}

// Install puts a method into a class under a selector.
func (b *Builder) Install(c *Class, selector string, method *Object) {
	dictionary := c.Get("methodDict").(*Object)
	methods := dictionary.Slots[1].(*Object)
	methods.Slots, dictionary.Slots = append(methods.Slots, method), append(dictionary.Slots, b.Symbol(selector))
	dictionary.Slots[0] = Int(len(methods.Slots))
}

// Block makes a CompiledBlock, to be a literal of a method or of another block.
func (b *Builder) Block(literals ...Value) *Object {
	block := b.code("CompiledBlock", slices.Concat(literals, []Value{nil}))
	b.enclose(block, literals)
	return block
}

// CleanClosure makes the literal closure of a block that uses no variables.
func (b *Builder) CleanClosure(block *Object) *Object {
	return b.New(b.Kernel("CleanBlockClosure"), nil, block, Int(0))
}

// ConstantClosure makes the literal closure of a block that only answers a literal.
func (b *Builder) ConstantClosure(value Value) *Object {
	return b.New(b.Kernel("ConstantBlockClosure"), nil, b.Block(), Int(0), value)
}

func (b *Builder) enclose(outer *Object, literals []Value) {
	for _, literal := range literals {
		o, ok := literal.(*Object)
		if ok && o.Class != nil && o.Class.super == b.Kernel("BlockClosure") {
			o = o.Slots[1].(*Object)
		}
		if ok && o.Class == b.Kernel("CompiledBlock") {
			o.Slots[len(o.Slots)-1] = outer
		}
	}
}

// Pragma adds a pragma to a method, whose selector then moves into an
// AdditionalMethodState.
func (b *Builder) Pragma(method *Object, keyword string, arguments ...Value) *Object {
	slot := len(method.Slots) - 2
	state := method.Slots[slot].(*Object)
	if state.Format != Mixed {
		state = b.New(b.Kernel("AdditionalMethodState"), method, state)
		method.Slots[slot] = state
	}
	pragma := b.New(b.Kernel("Pragma"), method, b.Symbol(keyword), b.Array(arguments...))
	state.Slots = append(state.Slots, pragma)
	return pragma
}

// RemoveGlobal takes a class out of the globals, so that only its instances keep it alive.
func (b *Builder) RemoveGlobal(c *Class) {
	array := b.globals.Slots[1].(*Object)
	array.Slots[slices.Index(array.Slots, Value(c.binding))] = nil
}
