package spur

import "fmt"

// The hidden roots hold the pages of the class table, and then these.
const (
	classPages     = 4096
	classPageSlots = 1024

	markStackRoot     = 4096
	weakStackRoot     = 4097
	mournQueueRoot    = 4098
	rememberedSetRoot = 4099 // the Pharo VM keeps two more after it
	hiddenRootSlots   = 4104
)

// The slots of a page of an object stack.
const (
	stackCount = iota
	stackRoot
	stackFree
	stackNext
	stackEntries
	stackPageSlots = 4092
)

var stackNames = map[int]string{markStackRoot: "mark stack", weakStackRoot: "weak-object stack", mournQueueRoot: "mourn queue"}

// hiddenObjects are the VM's own.
type hiddenObjects struct {
	freeLists, hiddenRoots object
	pages                  []object // of the class table; none where there is no page
	mournPages             []object
	roles                  map[object]string
}

func (img *image) findHiddenObjects() {
	img.roles = map[object]string{img.freeLists: "free-list table", img.hiddenRoots: "hidden roots"}
	img.pages = make([]object, classPages)
	for i := range img.pages {
		if page := img.field(img.hiddenRoots, i); img.hasPointers(page) && img.claim(page, "class table page") {
			img.pages[i] = page
		}
	}
	img.walkStack(markStackRoot)
	img.walkStack(weakStackRoot)
	img.mournPages = img.walkStack(mournQueueRoot)
	for root := rememberedSetRoot; root < rememberedSetRoot+3; root++ {
		img.claim(img.field(img.hiddenRoots, root), "remembered set")
	}
}

// claim gives a hidden object its role, unless it has one.
func (img *image) claim(o object, role string) bool {
	if o == none || !img.header(o).hidden() || img.roles[o] != "" {
		return false
	}
	img.roles[o] = role
	return true
}

// walkStack returns the pages that an object stack uses, and checks them and its spare ones.
func (img *image) walkStack(root int) []object {
	first := img.field(img.hiddenRoots, root)
	if first == none {
		return nil
	}
	used := img.walkStackPages(root, img.hiddenRoots, pointer(img.address(first)), stackNext)
	if len(used) > 0 {
		img.walkStackPages(root, first, img.word(first, stackFree), stackFree)
	}
	return used
}

func (img *image) walkStackPages(root int, from object, link pointer, linkSlot int) (pages []object) {
	name := stackNames[root]
	for link != 0 {
		page := img.at(link)
		if !img.isStackPage(page) || !img.claim(page, name+" page") {
			img.problems.add(badStack, img.address(from), "the %s leads to %#x, which is not a further page of it", name, link)
			break
		}
		switch count := img.word(page, stackCount); {
		case img.word(page, stackRoot) != pointer(root):
			img.problems.add(badStack, uint64(link), "a page of the %s says that it belongs to root %d, not %d", name, img.word(page, stackRoot), root)
		case linkSlot == stackFree:
		case count > stackPageSlots-stackEntries:
			img.problems.add(badStack, uint64(link), "a page of the %s claims %d entries, more than it has room for", name, count)
		case count > 0 && root != mournQueueRoot:
			img.problems.add(badStack, uint64(link), "the %s holds %d entries, but is empty between collections", name, count)
		default:
			pages = append(pages, page)
		}
		from, link = page, img.word(page, linkSlot)
	}
	return pages
}

func (img *image) isStackPage(o object) bool {
	index, f := 18, words32
	if img.wordSize == 8 {
		index, f = 19, words64
	}
	h := img.header(o)
	return h.classIndex() == index && h.format() == f && img.slotCount(o) == stackPageSlots
}

// typeName names the class of any object. Those of hidden objects are in
// parentheses, which the name of a class cannot be.
func (img *image) typeName(o object) string {
	switch {
	case !img.header(o).hidden():
		return img.classOf(o).name
	case img.roles[o] != "":
		return "(" + img.roles[o] + ")"
	case img.isForwarder(o):
		return "(forwarder)"
	case o == img.specialObjects:
		return "(special objects array)"
	}
	return fmt.Sprintf("(hidden, class index %d)", img.header(o).classIndex())
}
