package spur

import "cmp"

// A method says where compiled code belongs. Either part may be none.
type method struct{ class, selector object }

// A placedCode is compiled code with its method. home is the code of that method:
// for a block, the outermost code around it.
type placedCode struct {
	method
	home object
}

// The slots of a MethodDictionary.
const methodArraySlot, firstSelectorSlot = 1, 2

// nameMethods finds the method of all compiled code. A method's last two
// literals name it, but the dictionary that holds it knows better: small images
// strip those literals, and a method can be installed under another name.
func (img *image) nameMethods() {
	img.methods = make(map[object]placedCode)
	seen := img.newSet()
	for _, c := range img.behaviors {
		if dictionary := img.field(c, methodsSlot); dictionary != none && seen.add(dictionary) {
			img.nameInstalled(c, dictionary)
		}
	}
	seen = img.newSet()
	var blocks []object
	for _, code := range img.objects {
		if !img.is(code, compiledCode) {
			continue
		}
		for blocks = blocks[:0]; img.isBlock(code) && seen.add(code); code = img.lastLiteral(code, 0) {
			blocks = append(blocks, code)
		}
		if _, known := img.methods[code]; !known {
			img.methods[code] = placedCode{img.claimedMethod(code), code}
		}
		for _, block := range blocks {
			img.methods[block] = img.methods[code]
		}
	}
}

func (img *image) nameInstalled(c, dictionary object) {
	methods := img.field(dictionary, methodArraySlot)
	for slot := firstSelectorSlot; slot < img.slotCount(dictionary); slot++ {
		code, installed := img.field(methods, slot-firstSelectorSlot), method{c, img.field(dictionary, slot)}
		if !img.is(code, compiledCode) || installed.selector == none {
			continue
		}
		if _, known := img.methods[code]; !known || installed == img.claimedMethod(code) {
			img.methods[code] = placedCode{installed, code}
		}
	}
}

// claimedMethod reads a method's own idea of its class and selector.
func (img *image) claimedMethod(code object) method {
	claimed := method{img.field(img.lastLiteral(code, 0), valueSlot), img.lastLiteral(code, 1)}
	if state := img.methodState(code); state != none {
		claimed.selector = img.field(state, stateSelectorSlot)
	}
	if !img.looksLikeClass(claimed.class) {
		claimed.class = none
	}
	return claimed
}

// lastLiteral counts literals from the end.
func (img *image) lastLiteral(code object, back int) object {
	if _, count := img.literalCount(code); back < count {
		return img.field(code, count-back)
	}
	return none
}

// isBlock reports whether code lies inside other code, which its last literal then is.
func (img *image) isBlock(o object) bool {
	return img.is(o, compiledCode) && img.is(img.lastLiteral(o, 0), compiledCode)
}

// The slots of an AdditionalMethodState. Its indexed ones hold pragmas and properties.
const (
	stateSelectorSlot = 1
	stateFields       = 2
)

// methodState returns the object that takes the selector's place in a method with pragmas.
func (img *image) methodState(code object) object {
	state := img.lastLiteral(code, 1)
	if img.isBlock(code) || !img.is(state, mixedSlots) || !img.isString(img.field(state, stateSelectorSlot)) {
		return none
	}
	return state
}

// methodName returns "Class>>selector". A block has the name of its method.
func (img *image) methodName(code object) string {
	m := img.methods[code]
	className, selector := "(no class)", ""
	if m.class != none {
		className = img.class(m.class).name
	}
	if img.isString(m.selector) {
		selector = img.name(m.selector)
	}
	return className + ">>" + cmp.Or(selector, "(no selector)")
}
