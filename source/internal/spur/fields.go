package spur

import (
	"slices"
	"strconv"
)

// fieldNames returns the names of an object's instance variables, with "" for
// each that the image does not name. An object that is too small for its class
// has none, which also keeps the work in proportion to the image.
func (img *image) fieldNames(o object) []string {
	c := img.classOf(o)
	if c.named > img.slotCount(o) {
		return nil
	}
	if c.fieldNames == nil {
		c.fieldNames = make([]string, c.named)
		if layout := img.layoutOf(c.object); layout != none {
			img.namesFromLayout(c.fieldNames, layout)
		} else {
			img.namesFromArrays(c.fieldNames, c.object)
		}
	}
	return c.fieldNames
}

// fieldName returns the name of a slot of an object, as a path shows it.
func fieldName(names []string, slot int) string {
	if names[slot] != "" {
		return names[slot]
	}
	return "slot" + strconv.Itoa(slot+1)
}

// namedField returns the value of an instance variable. It looks only where
// the system's own classes keep theirs.
func (img *image) namedField(o object, name string) object {
	const maxFields = 32
	names := img.fieldNames(o)
	return img.field(o, slices.Index(names[:min(len(names), maxFields)], name))
}

// namesFromArrays reads Squeak's and Cuis's lists: each class has an Array of
// the variables that it adds.
func (img *image) namesFromArrays(names []string, c object) {
	end := len(names)
	for ancestor := range img.lineage(c) {
		inherited, _ := img.instanceShape(img.field(ancestor, superclassSlot))
		if inherited >= end {
			continue
		}
		for slot := firstDialectSlot; slot <= firstDialectSlot+1; slot++ {
			if list := img.field(ancestor, slot); img.is(list, indexedSlots) && img.slotCount(list) == end-inherited {
				for i := range end - inherited {
					names[inherited+i] = img.name(img.ref(list, i))
				}
				break
			}
		}
		end = inherited
	}
}

// layoutOf returns the object in which Pharo describes a class's instances.
func (img *image) layoutOf(c object) object {
	const hostSlot = 0
	if layout := img.field(c, firstDialectSlot); img.is(layout, namedSlots) && img.ref(layout, hostSlot) == c {
		return layout
	}
	return none
}

// namesFromLayout reads Pharo's chain of scopes, each of which holds its parent
// and then Slot objects. Slots that are computed have no index.
func (img *image) namesFromLayout(names []string, layout object) {
	const scopeSlot, parentSlot, nameSlot, indexSlot = 1, 0, 0, 3
	budget := len(names) + 2*maxAncestors // scopes may be shared or circular
	for scope := img.field(layout, scopeSlot); scope != none && budget > 0; scope = img.field(scope, parentSlot) {
		for i := 1; i < img.slotCount(scope) && budget > 0; i++ {
			budget--
			slot := img.field(scope, i)
			if index, ok := img.integer(slot, indexSlot); ok && index >= 1 && index <= int64(len(names)) && names[index-1] == "" {
				names[index-1] = img.name(img.field(slot, nameSlot))
			}
		}
		budget--
	}
}
