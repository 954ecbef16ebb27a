package spur

import (
	"fmt"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The slots of a binding.
const (
	keySlot = iota
	valueSlot
)

// A variable is what a binding stands for: a global, or a variable of a class or pool.
type variable struct {
	scope    string // empty for a global
	class    object // of a class variable
	declared bool   // a known dictionary holds it
}

// isBinding goes by shape, since each dialect has several classes of binding.
// The binding of a metaclass has no name.
func (img *image) isBinding(o object) bool {
	if !img.is(o, namedSlots) || img.slotCount(o) <= valueSlot {
		return false
	}
	key := img.ref(o, keySlot)
	return img.isString(key) || key == img.nilObject && img.isBehavior.has(img.ref(o, valueSlot))
}

// nameVariables finds the bindings of globals, class variables and pool variables.
func (img *image) nameVariables() {
	img.variables = make(map[object]variable)
	seen := img.newSet()
	globalNames := make(map[object]object)
	for _, dictionary := range img.globalDictionaries() {
		for _, binding := range img.declare(dictionary, variable{}, seen) {
			globalNames[img.field(binding, valueSlot)] = img.field(binding, keySlot)
		}
	}
	for _, c := range img.behaviors {
		if img.soleInstance(c) == none {
			img.declare(img.classPool(c), variable{scope: img.class(c).name, class: c}, seen)
		}
	}
	// A pool is a class, whose variables now have names, or a dictionary in a global.
	for _, c := range img.behaviors {
		for _, pool := range img.elements(img.namedField(c, "sharedPools"), seen) {
			img.declare(pool, variable{scope: img.name(globalNames[pool])}, seen)
		}
	}
	img.nameLooseVariables()
}

// globalDictionaries looks in Smalltalk itself (Cuis), in its first slot
// (Pharo), and in the environment that is there (Squeak).
func (img *image) globalDictionaries() []object {
	smalltalk := img.special(specialSmalltalk)
	globals := img.field(smalltalk, 0)
	for _, o := range []object{smalltalk, globals} {
		if img.isDictionary(o) {
			return []object{o}
		}
	}
	return []object{img.namedField(globals, "declarations"), img.namedField(globals, "undeclared")}
}

func (img *image) classPool(c object) object {
	for _, pool := range []object{img.namedField(c, "classPool"), img.namedField(c, "classVariables")} {
		if pool != none {
			return pool
		}
	}
	return img.field(c, img.nameSlot+1)
}

// isDictionary recognises a tally followed by an array.
func (img *image) isDictionary(o object) bool {
	_, hasTally := img.integer(o, 0)
	return hasTally && img.is(o, namedSlots) && img.isArray(img.field(o, 1))
}

func (img *image) isArray(o object) bool { return img.is(o, indexedSlots) || img.is(o, weakSlots) }

// elements returns what an array holds, or a collection around one, unless it was seen before.
func (img *image) elements(collection object, seen objectSet) (elements []object) {
	for _, array := range []object{collection, img.field(collection, 0), img.field(collection, 1)} {
		if !img.isArray(array) {
			continue
		}
		if !seen.add(array) {
			break
		}
		for slot := range img.slotCount(array) {
			if element := img.field(array, slot); element != none {
				elements = append(elements, element)
			}
		}
		break
	}
	return elements
}

// declare names the bindings in a dictionary, and returns those that had no name.
func (img *image) declare(dictionary object, v variable, seen objectSet) (bindings []object) {
	if !img.isDictionary(dictionary) {
		return nil
	}
	v.declared = true
	for _, binding := range img.elements(dictionary, seen) {
		if img.declareBinding(binding, v) {
			bindings = append(bindings, binding)
		}
	}
	return bindings
}

func (img *image) declareBinding(o object, v variable) bool {
	if _, known := img.variables[o]; known || !img.isBinding(o) || img.field(o, keySlot) == none {
		return false
	}
	img.variables[o] = v
	return true
}

// nameLooseVariables treats as globals the bindings that code uses and no known
// dictionary holds: undeclared and removed variables, and those of workspaces
// and of other environments.
func (img *image) nameLooseVariables() {
	for _, code := range img.objects {
		if img.is(code, compiledCode) {
			_, last := img.literalCount(code)
			for slot := 1; slot < last; slot++ {
				img.declareBinding(img.ref(code, slot), variable{})
			}
		}
	}
}

func (img *image) hasGlobal(name string) bool {
	for binding, v := range img.variables {
		if v.scope == "" && img.name(img.field(binding, keySlot)) == name {
			return true
		}
	}
	return false
}

// owner returns the name under which an object keeps others alive, if it has one.
func (img *image) owner(o object) (string, snapshot.OwnerKind) {
	switch {
	case img.is(o, compiledCode):
		return img.methodName(o), snapshot.OwnerMethod
	case !img.hasPointers(o):
		return "", 0
	case img.isBehavior.has(o):
		return img.class(o).name, snapshot.OwnerClass
	case img.classOf(o).isProcess:
		return img.processName(o), snapshot.OwnerThread
	}
	v, ok := img.variables[o]
	switch {
	case !ok:
		return "", 0
	case v.scope == "":
		return img.name(img.field(o, keySlot)), snapshot.OwnerGlobal
	}
	return v.scope + "." + img.name(img.field(o, keySlot)), snapshot.OwnerStatic
}

func (img *image) processName(process object) string {
	const prioritySlot = 2
	if name := img.namedField(process, "name"); img.isString(name) && img.name(name) != "" {
		return img.name(name)
	}
	if process == img.activeProcess() {
		return "active process"
	}
	if priority, ok := img.integer(process, prioritySlot); ok {
		return fmt.Sprintf("process at priority %d", priority)
	}
	return "process"
}
