package spur

// findInstalled finds the classes and methods that are part of the system. A class
// is if a global names it or its superclass lists it, and a method if such a class
// has it in its dictionary. Any other lives only because something still uses it.
//
// Where even the kernel's classes have no globals, as in a stripped image, or the
// dictionaries are of an unknown shape, they all count as installed.
func (img *image) findInstalled() {
	installed, seen := img.newSet(), img.newSet()
	for binding, v := range img.variables {
		if c := img.field(binding, valueSlot); v.declared && img.isBehavior.has(c) {
			installed.add(c)
		}
	}
	foundClass := installed.has(img.arrayClass()) && installed.has(img.classObject(img.trueObject))
	foundMethod := false
	for _, c := range img.behaviors {
		for _, subclass := range img.elements(img.namedField(c, "subclasses"), seen) {
			installed.add(subclass)
		}
	}
	seen = img.newSet()
	for _, c := range img.behaviors {
		if instance := img.soleInstance(c); !foundClass || instance != none && installed.has(instance) {
			installed.add(c)
		}
		if !installed.has(c) {
			continue
		}
		for _, code := range img.elements(img.field(img.field(c, methodsSlot), methodArraySlot), seen) {
			installed.add(code)
			foundMethod = foundMethod || img.is(code, compiledCode)
		}
	}

	img.uninstalled = img.newSet()
	for _, c := range img.behaviors {
		if !installed.has(c) {
			img.uninstalled.add(c)
		}
	}
	for code, m := range img.methods {
		if foundMethod && !installed.has(m.home) {
			img.uninstalled.add(code)
		}
	}
	// The variables of a removed class go with it, and so does the binding that named it.
	for binding, v := range img.variables {
		value := img.field(binding, valueSlot)
		namesRemovedClass := !v.declared && img.isBehavior.has(value) && !installed.has(value)
		if namesRemovedClass || v.class != none && !installed.has(v.class) {
			img.uninstalled.add(binding)
		}
	}
}
