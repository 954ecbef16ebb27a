package spur

// findLiterals marks the constants of all code, and their parts.
func (img *image) findLiterals() {
	img.literals, img.containers = img.newSet(), img.newSet()
	var waiting []object
	open := func(o object) {
		if o != none && img.containers.add(o) {
			waiting = append(waiting, o)
		}
	}
	for _, o := range img.objects {
		if !img.is(o, compiledCode) {
			continue
		}
		open(o)
		if state := img.methodState(o); state != none && !img.containers.has(state) {
			open(state)
			for slot := stateFields; slot < img.slotCount(state); slot++ {
				if pragma := img.field(state, slot); img.is(pragma, namedSlots) && img.canBeLiteral(pragma) {
					open(pragma)
				}
			}
		}
	}
	for len(waiting) > 0 {
		o := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		for slot, end := img.pointerSlots(o); slot < end; slot++ {
			part := img.ref(o, slot)
			if img.holdsAsLiteral(o, slot, part) && img.literals.add(part) && (img.is(part, indexedSlots) || img.isCleanClosure(part)) {
				open(part)
			}
		}
	}
}

// holdsAsLiteral reports whether the part in a slot is a literal of the object.
// The slots that only say which method or pragma this is hold none.
func (img *image) holdsAsLiteral(o object, slot int, part object) bool {
	if !img.containers.has(o) || !img.canBeLiteral(part) {
		return false
	}
	if img.is(o, compiledCode) {
		_, last := img.literalCount(o)
		if img.isBlock(o) {
			return slot != last
		}
		return slot != last-1 || part != img.methods[o].selector
	}
	return img.is(o, indexedSlots) || img.isCleanClosure(o) || slot >= stateFields
}

// canBeLiteral leaves out what code only refers to, and what lives whether or
// not any code does. A symbol counts: it is shared, but code is what holds it.
func (img *image) canBeLiteral(o object) bool {
	h := img.header(o)
	switch {
	case h.hidden(), h.classIndex() == contextIndex, img.isNilOrBoolean(o), o == img.specialObjects:
		return false
	case img.is(o, compiledCode):
		return img.isBlock(o)
	}
	return !img.isBehavior.has(o) && !img.isBinding(o)
}

// isCleanClosure reports whether a closure was made by the compiler: it has
// code, but no outer context.
func (img *image) isCleanClosure(o object) bool {
	const outerContextSlot, codeSlot = 0, 1
	return img.hasPointers(o) && img.ref(o, outerContextSlot) == img.nilObject && img.isBlock(img.ref(o, codeSlot))
}
