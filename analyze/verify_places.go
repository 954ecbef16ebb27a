package analyze

import (
	"fmt"
	"math"

	"github.com/heapsnap/heapsnap/snapshot"
)

// checkPlaces checks where blocks and objects lie. It compares distances, since
// the end of a bad one may lie past 2^64.
func (in *inspector) checkPlaces() {
	in.checkSizes()
	if !in.hasBlocks() {
		in.audit.gaps |= withoutBlocks
		return
	}
	guessed := false
	for i := range in.blocks {
		space, defined := in.names.spaces[in.blocks[i].Space]
		if guessed = guessed || space.Estimated; !defined {
			in.audit.gaps |= withoutSpaces
		}
	}
	var next object
	var previous *block
	for i := range in.blocks {
		b := &in.blocks[i]
		in.checkOutside(next, b.first, guessed)
		in.checkBlock(b, previous)
		in.checkInside(b)
		if next = b.end; b.Used > 0 {
			previous = b
		}
	}
	in.checkOutside(next, object(in.len()), guessed)
}

func (in *inspector) checkSizes() {
	for o := range object(in.len()) {
		switch size := in.size(o); {
		case size == 0:
			in.report(badSize, in.about(o), "has a size of 0")
		case size > math.MaxUint64-uint64(in.addresses[o]):
			in.report(badSize, in.about(o), "has a size of %d bytes, and runs past the end of memory", size)
		case int(o)+1 < in.len() && size > uint64(in.addresses[o+1]-in.addresses[o]):
			s := in.about(o)
			s.target, s.hasTarget = in.addressOf(o+1), true
			in.report(overlap, s, "has a size of %d bytes, and overlaps the object at %s", size, s.target)
		}
	}
}

func (in *inspector) checkOutside(first, end object, guessed bool) {
	for o := first; o < end; o++ {
		if !in.is(o, snapshot.Permanent) {
			in.report(outsideBlock.warningIf(guessed), in.about(o), "lies in no block")
		}
	}
}

func (in *inspector) checkBlock(b, previous *block) {
	s := sighting{sightingKey: sightingKey{address: b.Address}, inBlock: true, block: b.Address, space: b.Space}
	r := badBlock.warningIf(in.names.spaces[b.Space].Estimated)
	switch {
	case b.Used > math.MaxUint64-uint64(b.Address):
		in.report(r, s, "runs past the end of memory")
	case b.Reserved > 0 && b.Used > b.Reserved:
		in.report(r, s, "uses %d bytes, but has only %d", b.Used, b.Reserved)
	case previous != nil && b.Used > 0 && previous.Used > uint64(b.Address-previous.Address):
		in.report(r.warningIf(in.names.spaces[previous.Space].Estimated), s, "overlaps block %s", previous.Address)
	}
}

func (in *inspector) checkInside(b *block) {
	space := in.names.spaces[b.Space]
	alignment := snapshot.Address(max(space.Alignment, 1))
	for o := b.first; o < b.end; o++ {
		size, room := in.size(o), b.Used-uint64(in.addresses[o]-b.Address)
		if b.objectBytes += size; size > room {
			in.report(outsideBlock.warningIf(space.Estimated), in.about(o), "has a size of %d bytes, and runs %d past the end of its block", size, size-room)
		}
		if in.addresses[o]%alignment != 0 {
			in.report(misaligned, in.about(o), "is not aligned to %d bytes", space.Alignment)
		}
	}
}

// spaceTotals are what a Figure can count, by its kind.
type spaceTotals [snapshot.FigureObjects + 1]uint64

func (in *inspector) checkFigures() {
	if len(in.contents.figures) == 0 {
		in.audit.gaps |= withoutFigures
		return
	}
	totals := in.totalsBySpace()
	for _, figure := range in.contents.figures {
		needsBlocks := figure.Kind != snapshot.FigureObjects || figure.Space != 0
		if int(figure.Kind) >= len(spaceTotals{}) || needsBlocks && !in.hasBlocks() {
			continue
		}
		found := totals[figure.Space][figure.Kind]
		if max(found, figure.Value)-min(found, figure.Value) > figure.Slack {
			s := statement(0, fmt.Sprintf("the runtime's count of %s is %d, but the heap has %d", figure.Kind, figure.Value, found))
			s.space = figure.Space
			in.report(wrongFigure, s, "")
		}
	}
}

// totalsBySpace has those of the whole heap under 0.
func (in *inspector) totalsBySpace() map[snapshot.SpaceID]spaceTotals {
	totals := make(map[snapshot.SpaceID]spaceTotals)
	var whole spaceTotals
	for i := range in.blocks {
		b := &in.blocks[i]
		space := totals[b.Space]
		for _, t := range []*spaceTotals{&space, &whole} {
			t[snapshot.FigureFootprint] += b.Used
			t[snapshot.FigureFreeBytes] += b.free()
		}
		space[snapshot.FigureObjects] += in.countVisible(b.first, b.end)
		totals[b.Space] = space
	}
	whole[snapshot.FigureObjects] = in.countVisible(0, object(in.len()))
	totals[0] = whole
	return totals
}

func (in *inspector) countVisible(first, end object) (objects uint64) {
	for o := first; o < end; o++ {
		if !in.is(o, snapshot.Hidden) {
			objects++
		}
	}
	return objects
}
