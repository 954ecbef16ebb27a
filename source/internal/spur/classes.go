package spur

import (
	"fmt"
	"iter"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The slots that every class has.
const (
	superclassSlot = iota
	methodsSlot
	formatSlot
	firstDialectSlot
)

const (
	// maxDialectSlot bounds the search for the slots that differ by dialect.
	maxDialectSlot = 16
	// maxAncestors ends a walk up a hierarchy that a corrupt heap made circular.
	maxAncestors = 256
)

// A class describes the instances of one class object.
type class struct {
	object object // none if the class table has no class for them
	name   string
	named  int // slots that are instance variables
	format format

	isString, isProcess, isClosure bool

	// These are set when the first instance needs them.
	typeID     snapshot.TypeID
	fieldNames []string
	labels     []snapshot.Label
}

// Classes are cached in pages, since a corrupt header may hold any 22-bit index.
const classesPerPage = 256

type classTable struct {
	nameSlot, thisClassSlot int
	behaviors               []object // every class and metaclass
	isBehavior              objectSet
	byIndex                 [1 << 22 / classesPerPage]*[classesPerPage]*class
	byObject                map[object]*class
	symbolClass             object
	processClass            object
}

func (img *image) findClasses() {
	img.byObject = make(map[object]*class)
	img.discoverSlots()
	img.symbolClass = img.classObject(img.field(img.special(specialSelectors), 0))
	if img.processClass = img.special(specialProcess); !img.looksLikeClass(img.processClass) {
		img.processClass = img.classObject(img.activeProcess())
	}

	img.isBehavior = img.newSet()
	add := func(o object) {
		if img.looksLikeClass(o) && img.isBehavior.add(o) {
			img.behaviors = append(img.behaviors, o)
		}
	}
	for _, entry := range img.tableEntries() {
		add(entry)
	}
	// A class enters the table only with its first instance.
	for _, o := range img.objects {
		if img.looksLikeClass(o) && img.soleInstance(img.classObject(o)) == o {
			add(o)
		}
	}
}

// discoverSlots learns from class Array where this dialect keeps the name of a
// class, and the class of a metaclass.
func (img *image) discoverSlots() {
	img.nameSlot, img.thisClassSlot = 6, 5
	array := img.arrayClass()
	if array == none {
		return
	}
	for slot := maxDialectSlot; slot >= firstDialectSlot; slot-- {
		if strings.HasSuffix(img.name(img.ref(array, slot)), "Array") {
			img.nameSlot = slot
		}
		if img.ref(img.classObject(array), slot) == array {
			img.thisClassSlot = slot
		}
	}
}

func (img *image) arrayClass() object {
	if array := img.special(specialArray); img.looksLikeClass(array) {
		return array
	}
	return img.tableEntry(arrayIndex)
}

func (img *image) activeProcess() object {
	return img.field(img.field(img.special(specialScheduler), valueSlot), 1)
}

func (img *image) tableEntry(index int) object {
	return img.field(img.pages[index/classPageSlots], index%classPageSlots)
}

// tableEntries yields the objects in the class table with their indices.
func (img *image) tableEntries() iter.Seq2[int, object] {
	return func(yield func(int, object) bool) {
		for number, page := range img.pages {
			for slot := range min(img.slotCount(page), classPageSlots) {
				if entry := img.field(page, slot); entry != none && !yield(number*classPageSlots+slot, entry) {
					return
				}
			}
		}
	}
}

func (img *image) classObject(o object) object {
	if o == none {
		return none
	}
	return img.tableEntry(img.header(o).classIndex())
}

func (img *image) looksLikeClass(o object) bool {
	_, hasFormat := img.integer(o, formatSlot)
	return hasFormat && img.hasPointers(o) && !img.is(o, indexedSlots) && !img.header(o).hidden()
}

// soleInstance returns the class that a metaclass describes, or none for any other object.
func (img *image) soleInstance(metaclass object) object {
	if c := img.field(metaclass, img.thisClassSlot); img.looksLikeClass(c) && img.classObject(c) == metaclass {
		return c
	}
	return none
}

// lineage yields a class and then its superclasses.
func (img *image) lineage(c object) iter.Seq[object] {
	return func(yield func(object) bool) {
		for range maxAncestors {
			if !img.looksLikeClass(c) || !yield(c) {
				return
			}
			c = img.field(c, superclassSlot)
		}
	}
}

func (img *image) classOf(o object) *class {
	index := img.header(o).classIndex()
	page := img.byIndex[index/classesPerPage]
	if page == nil {
		page = new([classesPerPage]*class)
		img.byIndex[index/classesPerPage] = page
	}
	c := page[index%classesPerPage]
	if c == nil {
		if entry := img.tableEntry(index); img.looksLikeClass(entry) {
			c = img.class(entry)
		} else {
			c = &class{name: fmt.Sprintf("(unknown class %d)", index)}
		}
		page[index%classesPerPage] = c
	}
	return c
}

// class describes a class object, which may have several entries in the table.
func (img *image) class(o object) *class {
	c := img.byObject[o]
	if c != nil {
		return c
	}
	c = &class{object: o, name: img.className(o)}
	c.named, c.format = img.instanceShape(o)
	holdsText := c.format == bytes8 || c.format == words32
	for ancestor := range img.lineage(o) {
		c.isProcess = c.isProcess || ancestor == img.processClass
		c.isClosure = c.isClosure || string(img.bytes(img.field(ancestor, img.nameSlot))) == "BlockClosure"
		c.isString = c.isString || holdsText && img.isStringClass(ancestor)
	}
	img.byObject[o] = c
	return c
}

func (img *image) instanceShape(c object) (named int, f format) {
	value, ok := img.integer(c, formatSlot)
	if !ok {
		return 0, noSlots
	}
	return int(value & 0xffff), format(value >> 16 & 31).family()
}

func (img *image) isStringClass(c object) bool {
	if c == img.symbolClass || c == img.special(specialString) || c == img.tableEntry(byteStringIndex) {
		return true
	}
	name := img.bytes(img.field(c, img.nameSlot))
	return string(name) == "String" || string(name) == "Symbol"
}

func (img *image) className(c object) string {
	suffix := ""
	if instance := img.soleInstance(c); instance != none {
		c, suffix = instance, " class"
	}
	prefix := ""
	for ancestor := range img.lineage(c) {
		if name := img.name(img.field(ancestor, img.nameSlot)); name != "" {
			return prefix + name + suffix
		}
		prefix = "a subclass of "
	}
	return "(unnamed)" + suffix
}
