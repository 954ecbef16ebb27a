package spur

import "fmt"

// check looks for the faults that the VM's own heap checks would find.
func (img *image) check() {
	img.checkFirstObjects()
	img.checkClassTable()
	img.checkFreeLists()
	for _, o := range img.objects {
		img.checkHeader(o)
		if !img.header(o).hidden() {
			img.checkAgainstClass(o)
			img.checkMethodHeader(o)
		}
		img.checkSlots(o)
	}
}

func (img *image) checkHeader(o object) {
	h := img.header(o)
	switch f, index := h.format(), h.classIndex(); {
	case f == 6 || f == 8:
		img.fault(badHeader, o, "an instance of %s has format %d, which does not exist", img.typeName(o), f)
	case h.has(unusedBits):
		img.fault(badHeader, o, "an instance of %s has unused header bits set", img.typeName(o))
	case img.isForwarder(o):
		img.fault(leftForwarder, o, "a forwarder was saved; the next collection removes it")
	case f == forwarder || index == forwarderIndex:
		img.fault(badForwarder, o, "an object has format %d and class index %d; a forwarder has 7 and 8, and nothing else has either", f, index)
	case index <= lastImmediateIndex:
		img.fault(badClassIndex, o, "an object has class index %d, which is kept for immediate values", index)
	}
	if img.segmentOf(o).permanent {
		return // it has remembered sets and marks of its own
	}
	if h.has(rememberedBit) {
		img.fault(badRemembered, o, "an instance of %s is flagged as remembered, but an image has no young objects", img.typeName(o))
	}
	if h.has(markedBit | greyBit) {
		img.fault(leftMark, o, "an instance of %s still carries a mark of the collector", img.typeName(o))
	}
}

func (img *image) checkAgainstClass(o object) {
	h, c := img.header(o), img.classOf(o)
	if c.object == none && img.classIsLost(h.classIndex()) {
		return
	}
	if c.object == none {
		img.fault(badClassIndex, o, "an object has class index %d, for which the class table has no class", h.classIndex())
		return
	}
	switch hash := img.header(c.object).hash(); {
	case hash == h.classIndex():
	case hash != 0 && hash <= lastHiddenIndex:
		img.fault(reservedHash, o, "an instance of %s has class index %d, but its class has hash %d; a collection that gives it that index wrecks the heap", c.name, h.classIndex(), hash)
	default:
		img.fault(otherIndex, o, "an instance of %s has class index %d, but its class has hash %d", c.name, h.classIndex(), hash)
	}
	switch f := h.format().family(); {
	case f != c.format:
		img.suspect = true
		img.fault(otherFormat, o, "an instance of %s has format %d, but its class says %d", c.name, f, c.format)
	case f <= namedSlots && img.slotCount(o) != c.named, f <= ephemeron && img.slotCount(o) < c.named:
		img.fault(badSlotCount, o, "an instance of %s has %d slots, but its class has %d instance variables", c.name, img.slotCount(o), c.named)
	}
}

// classIsLost reports whether a class, or its page of the table, lies in a gap.
func (img *image) classIsLost(index int) bool {
	page := index / classPageSlots
	return img.gapAt(img.word(img.hiddenRoots, page)) != nil || img.gapAt(img.word(img.pages[page], index%classPageSlots)) != nil
}

func (img *image) checkMethodHeader(o object) {
	if !img.is(o, compiledCode) {
		return
	}
	if _, ok := img.integer(o, 0); !ok {
		img.fault(badMethod, o, "the header of %s is not a SmallInteger", img.methodName(o))
	} else if claimed, present := img.literalCount(o); claimed > present {
		img.fault(badMethod, o, "%s claims %d literals, but has room for %d", img.methodName(o), claimed, present)
	}
}

func (img *image) checkSlots(o object) {
	ordinary := !img.header(o).hidden()
	for slot, end := img.pointerSlots(o); slot < end; slot++ {
		p := img.word(o, slot)
		if tag := p & 7; img.wordSize == 8 && tag&(tag-1) != 0 {
			img.fault(badTag, o, "%s holds %#x, which is neither a pointer nor an immediate value", img.describeSlot(o, slot), p)
		}
		if !ordinary || img.isImmediate(p) {
			continue
		}
		_, target := img.follow(p)
		img.suspect = img.suspect || target == none
		if target != none && target != img.specialObjects && img.header(target).hidden() {
			img.fault(hiddenTarget, o, "%s refers to the VM's own %s at %#x", img.describeSlot(o, slot), img.typeName(target), p)
		}
	}
}

func (img *image) describeSlot(o object, slot int) string {
	if img.is(o, compiledCode) {
		return fmt.Sprintf("literal %d of %s", slot, img.methodName(o))
	}
	names := img.fieldNames(o)
	if slot < len(names) {
		return fmt.Sprintf("field %s of an instance of %s", fieldName(names, slot), img.typeName(o))
	}
	return fmt.Sprintf("element %d of an instance of %s", slot-len(names)+1, img.typeName(o))
}
