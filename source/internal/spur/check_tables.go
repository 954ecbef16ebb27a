package spur

func (img *image) checkFirstObjects() {
	if !img.hasPointers(img.specialObjects) && (img.specialObjects != none || img.isImmediate(pointer(img.specials))) {
		img.problems.add(badRoots, img.specials, "the special objects array is not an array")
	}
	for i, name := range []string{"nil", "false", "true"} {
		o := img.objects[i]
		switch {
		case int(o) != img.segments[0].start+i*2*unit || img.slotCount(o) != 0:
			img.fault(badRoots, o, "object %d of the heap should be %s, which has no slots and follows without a gap", i+1, name)
		case img.hasPointers(img.specialObjects) && img.ref(img.specialObjects, i) != o:
			img.fault(badRoots, img.specialObjects, "element %d of the special objects array is not %s", i+1, name)
		case img.header(o).has(pinnedBit):
			img.fault(pinnedConstant, o, "%s is pinned, which can crash the VM", name)
		}
	}
	if count := img.slotCount(img.hiddenRoots); count != hiddenRootSlots {
		img.fault(badRoots, img.hiddenRoots, "the hidden roots have %d slots, not %d", count, hiddenRootSlots)
	}
	for slot, end := img.pointerSlots(img.hiddenRoots); slot < min(end, rememberedSetRoot+1); slot++ {
		if p := img.word(img.hiddenRoots, slot); img.isImmediate(p) {
			img.fault(badRoots, img.hiddenRoots, "hidden root %d holds %#x, which is not an object", slot, p)
		}
	}
	for _, page := range img.mournPages {
		for entry := range int(img.word(page, stackCount)) {
			if p := img.word(page, stackEntries+entry); img.isImmediate(p) {
				img.fault(badStack, page, "entry %d of the mourn queue holds %#x, which is not an object", entry+1, p)
			}
		}
	}
}

func (img *image) checkClassTable() {
	ended := false
	for number, page := range img.pages {
		switch {
		case img.ref(img.hiddenRoots, number) == img.nilObject:
			ended = true
		case page == none && img.field(img.hiddenRoots, number) != none:
			img.fault(badClassTable, img.hiddenRoots, "hidden root %d is not a further page of the class table", number)
		case page == none: // a dangling pointer
		case img.slotCount(page) != classPageSlots:
			img.fault(badClassTable, page, "page %d of the class table has %d slots, not %d", number, img.slotCount(page), classPageSlots)
		case ended:
			img.fault(badClassTable, page, "page %d of the class table follows an unused one", number)
		}
	}
	for index, entry := range img.tableEntries() {
		img.checkClassEntry(index, entry)
	}
}

func (img *image) checkClassEntry(index int, entry object) {
	// Asking for its hash enters any Behavior, also a trait that has no format.
	if !img.is(entry, namedSlots) && !img.looksLikeClass(entry) || img.slotCount(entry) <= formatSlot {
		img.fault(badClassTable, entry, "entry %d of the class table is an instance of %s, not a class", index, img.typeName(entry))
		return
	}
	switch hash, name := img.header(entry).hash(), img.class(entry).name; {
	case hash == 0 || img.tableEntry(hash) != entry:
		img.fault(badClassTable, entry, "%s is entry %d of the class table, but not entry %d, which its hash names", name, index, hash)
	case hash != index && index > lastHiddenIndex:
		img.fault(duplicateClass, entry, "%s is both entry %d and entry %d of the class table", name, hash, index)
	}
}

// checkFreeLists checks that the lists hold each free chunk once. List i links
// the chunks of i units, and list 0 is a tree of lists of the larger ones.
func (img *image) checkFreeLists() {
	lists := 8 * img.wordSize
	if !img.header(img.freeLists).hidden() || img.slotCount(img.freeLists) != lists {
		img.fault(badFreeList, img.freeLists, "the fourth object of the heap is not a table of %d free lists", lists)
		return
	}
	listed := img.newSet()
	broken := false
	for list := range lists {
		broken = img.walkFreeList(list, listed) || broken
	}
	if broken {
		return
	}
	for _, chunk := range img.chunks {
		if !listed.has(chunk) && !img.segmentOf(chunk).permanent {
			img.fault(badFreeList, chunk, "a free chunk of %d bytes is on no free list", img.size(chunk))
		}
	}
}

// walkFreeList reports whether the list leads into a gap, beyond which its chunks are not listed.
func (img *image) walkFreeList(list int, listed objectSet) (broken bool) {
	const nextSlot, smallerSlot, largerSlot = 0, 3, 4
	type link struct {
		from object
		slot int
	}
	for links := []link{{img.freeLists, list}}; len(links) > 0; {
		l := links[len(links)-1]
		links = links[:len(links)-1]
		p := img.word(l.from, l.slot)
		if p == 0 {
			continue
		}
		chunk := img.at(p)
		switch units := img.size(chunk) / unit; {
		case img.gapAt(p) != nil:
			broken = true
		case chunk == none || img.header(chunk).classIndex() != freeChunkIndex:
			img.fault(badFreeList, l.from, "free list %d leads to %#x, which is not a free chunk", list, p)
		case !listed.add(chunk):
			img.fault(badFreeList, chunk, "free list %d reaches a chunk that is listed already", list)
		case list != units && (list != 0 || units < 8*img.wordSize):
			img.fault(badFreeList, chunk, "a free chunk of %d bytes is on free list %d, which is for another size", units*unit, list)
		case list == 0 && (l.from == img.freeLists || l.slot != nextSlot):
			links = append(links, link{chunk, nextSlot}, link{chunk, smallerSlot}, link{chunk, largerSlot})
		default:
			links = append(links, link{chunk, nextSlot})
		}
	}
	return broken
}
