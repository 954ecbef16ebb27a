package verify

import (
	"fmt"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/snapshot"
)

// checkPlaces checks where blocks and objects lie. It compares distances, since
// the end of a bad one may lie past 2^64.
func (c *snapshotChecker) checkPlaces() {
	c.checkSizes()
	if !c.HasBlocks() {
		c.result.skipped |= withoutBlocks
		return
	}
	guessed := false
	for _, b := range c.blocks {
		guessed = guessed || c.spaceOf(&b).Estimated
		if _, defined := c.names.Space(b.Space); !defined {
			c.result.skipped |= withoutSpaces
			c.result.spaceless = append(c.result.spaceless, b.Block)
		}
	}
	var next graph.Object
	var previous *space.Extent
	for i := range c.blocks {
		b := &c.blocks[i]
		c.checkOutside(next, b.First, guessed)
		c.checkBlock(b, previous)
		c.checkInside(b)
		next = b.End
		if b.Used > 0 {
			previous = b
		}
	}
	c.checkOutside(next, c.Graph.Objects(), guessed)
}

func (c *snapshotChecker) checkSizes() {
	for o := range c.Graph.Objects() {
		switch size := c.Graph.Size(o); {
		case size == 0:
			c.report(badSize, c.about(o), "has a size of 0")
		case size > math.MaxUint64-uint64(c.Graph.Start(o)):
			c.report(badSize, c.about(o), "has a size of %d bytes, and runs past the end of memory", size)
		case int(o)+1 < c.Graph.Len() && size > uint64(c.Graph.Start(o+1)-c.Graph.Start(o)):
			fault := c.about(o)
			fault.Target, fault.HasTarget = c.Graph.Address(o+1), true
			c.report(overlap, fault, "has a size of %d bytes, and overlaps the object at %s", size, fault.Target)
		}
	}
}

func (c *snapshotChecker) checkOutside(first, end graph.Object, guessed bool) {
	for o := first; o < end; o++ {
		if !c.Graph.Is(o, snapshot.Permanent) {
			c.report(outsideBlock.warningIf(guessed), c.about(o), "lies in no block")
		}
	}
}

func (c *snapshotChecker) checkBlock(b, previous *space.Extent) {
	fault := Fault{faultKey: faultKey{Address: b.Address}, InBlock: true, Block: b.Address, Space: b.Space}
	r := badBlock.warningIf(c.spaceOf(b).Estimated)
	switch {
	case b.Used > math.MaxUint64-uint64(b.Address):
		c.report(r, fault, "runs past the end of memory")
	case b.Reserved > 0 && b.Used > b.Reserved:
		c.report(r, fault, "uses %d bytes, but has only %d", b.Used, b.Reserved)
	case previous != nil && b.Used > 0 && previous.Used > uint64(b.Address-previous.Address):
		c.report(r.warningIf(c.spaceOf(previous).Estimated), fault, "overlaps block %s", previous.Address)
	}
}

func (c *snapshotChecker) checkInside(b *space.Extent) {
	space := c.spaceOf(b)
	alignment := snapshot.Address(max(space.Alignment, 1))
	for o := b.First; o < b.End; o++ {
		size, room := c.Graph.Size(o), b.Used-uint64(c.Graph.Start(o)-b.Address)
		if size > room {
			c.report(outsideBlock.warningIf(space.Estimated), c.about(o), "has a size of %d bytes, and runs %d past the end of its block", size, size-room)
		}
		if c.Graph.Start(o)%alignment != 0 {
			c.report(misaligned, c.about(o), "is not aligned to %d bytes", space.Alignment)
		}
	}
}

// spaceTotals are what a Figure can count, by its kind.
type spaceTotals [snapshot.FigureObjects + 1]uint64

func (c *snapshotChecker) checkFigures() {
	if !slices.ContainsFunc(c.Figures, func(f snapshot.Figure) bool { return f.Kind <= snapshot.FigureObjects }) {
		c.result.skipped |= withoutFigures
		return
	}
	totals := c.totalsBySpace()
	for _, figure := range c.Figures {
		needsBlocks := figure.Kind != snapshot.FigureObjects || figure.Space != 0
		if int(figure.Kind) >= len(spaceTotals{}) || needsBlocks && !c.HasBlocks() {
			continue
		}
		found := totals[figure.Space][figure.Kind]
		if max(found, figure.Value)-min(found, figure.Value) > figure.Slack {
			fault := statement(0, fmt.Sprintf("the runtime's count of %s is %d, but the heap has %d", figure.Kind, figure.Value, found))
			fault.Space = figure.Space
			c.report(wrongFigure, fault, "")
		}
	}
}

// totalsBySpace has those of the whole heap under 0.
func (c *snapshotChecker) totalsBySpace() map[snapshot.SpaceID]spaceTotals {
	totals := make(map[snapshot.SpaceID]spaceTotals)
	var whole spaceTotals
	for i := range c.blocks {
		b := &c.blocks[i]
		inSpace, free := totals[b.Space], c.freeIn(b)
		for _, t := range []*spaceTotals{&inSpace, &whole} {
			t[snapshot.FigureFootprint] += b.Used
			t[snapshot.FigureFreeBytes] += free
		}
		inSpace[snapshot.FigureObjects] += c.countVisible(b.First, b.End)
		totals[b.Space] = inSpace
	}
	whole[snapshot.FigureObjects] = c.countVisible(0, c.Graph.Objects())
	totals[0] = whole
	return totals
}

func (c *snapshotChecker) freeIn(b *space.Extent) uint64 {
	free := b.Used
	for o := b.First; o < b.End; o++ {
		free -= min(c.Graph.Size(o), free)
	}
	return free
}

func (c *snapshotChecker) countVisible(first, end graph.Object) (objects uint64) {
	for o := first; o < end; o++ {
		if !c.Graph.Is(o, snapshot.Hidden) {
			objects++
		}
	}
	return objects
}
