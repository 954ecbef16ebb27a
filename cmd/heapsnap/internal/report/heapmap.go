package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A BlockMapper is analyze.Heap.MapBlock.
type BlockMapper func(address snapshot.Address, detail int) []analyze.Region

const (
	barCells   = 40
	mapRows    = 16
	spaceWidth = 8
	mapLegend  = "# live   P pinned   x trapped   g garbage   . free"
)

type spaceBlock struct {
	space int
	analyze.BlockUsage
}

// heapMap draws a bar for each block. Where there are too many, it draws the
// most trapped, and one bar for the rest of each space.
func (p *page) heapMap(spaces []analyze.SpaceUsage, mapBlock BlockMapper) {
	var blocks []spaceBlock
	for i, space := range spaces {
		for _, b := range space.Blocks {
			if b.FootprintBytes > 0 {
				blocks = append(blocks, spaceBlock{i, b})
			}
		}
	}
	slices.SortStableFunc(blocks, func(a, b spaceBlock) int {
		return cmp.Or(cmp.Compare(b.TrappedBytes, a.TrappedBytes), cmp.Compare(b.PinnedBytes, a.PinnedBytes),
			cmp.Compare(b.FreeBytes, a.FreeBytes))
	})
	shown, leftOut := render.Top(p.out, blocks, mapRows)
	rest := blocks[len(shown):]
	slices.SortFunc(shown, func(a, b spaceBlock) int {
		return cmp.Or(cmp.Compare(a.space, b.space), cmp.Compare(a.Address, b.Address))
	})

	lines := []string{mapLine("SPACE", "BLOCK", "USED", "")}
	for i, space := range spaces {
		for ; len(shown) > 0 && shown[0].space == i; shown = shown[1:] {
			b := shown[0]
			lines = append(lines, mapLine(space.Name, b.Address.String(), phrase.Size(b.FootprintBytes),
				bar(mapBlock(b.Address, 4*barCells))))
		}
		if n, regions := sumBlocks(rest, i); n > 0 {
			lines = append(lines, mapLine(space.Name, phrase.Count(n)+" more", phrase.Size(totalLength(regions)), bar(regions)))
		}
	}
	p.Preformatted(append(lines, "", mapLegend))
	if leftOut > 0 {
		p.Note(fmt.Sprintf("%s are summed up by space, as proportions; --top 0 draws each.", phrase.Plural(leftOut, "block")))
	}
}

func mapLine(space, block, used, bar string) string {
	name, _ := render.Cut(render.Inert(space), spaceWidth)
	return fmt.Sprintf("%s  %-14s  %7s  %s", render.AlignLeft(name, spaceWidth), block, used, bar)
}

// sumBlocks lays the totals of a space's blocks side by side.
func sumBlocks(blocks []spaceBlock, space int) (n int, regions []analyze.Region) {
	var live, pinned, trapped, garbage, free uint64
	for _, b := range blocks {
		if b.space != space {
			continue
		}
		n++
		unused := min(b.FreeBytes+b.GarbageBytes, b.FootprintBytes)
		held := min(b.TrappedBytes, unused)
		loose := min(b.GarbageBytes, unused-held)
		live += b.FootprintBytes - min(unused+b.PinnedBytes, b.FootprintBytes)
		pinned, trapped, garbage, free = pinned+b.PinnedBytes, trapped+held, garbage+loose, free+unused-held-loose
	}
	return n, []analyze.Region{
		{LiveBytes: live},
		{PinnedBytes: pinned},
		{TrappedBytes: trapped},
		{GarbageBytes: garbage},
		{FreeBytes: free},
	}
}

func totalLength(regions []analyze.Region) (bytes uint64) {
	for _, r := range regions {
		bytes += r.Size()
	}
	return bytes
}

// The kinds of byte, in the order in which a mixed region is drawn.
const (
	cellLive = iota
	cellGarbage
	cellFree
	cellTrapped
	cellPinned
	cellKinds
)

const cellSymbols = "#g.xP"

// A barCell holds the share of its bytes that each kind takes.
type barCell [cellKinds]float64

// bar draws regions as a row of symbols, by error diffusion. Each cell gets the
// kind that is furthest behind its share so far, so that fine mixtures keep their
// proportions. A pin is too small to earn a cell that way, so one that has no P
// nearby, or ends the block, is given one.
func bar(regions []analyze.Region) string {
	const pinSpacing = 4
	var symbols []byte
	var owed barCell
	sincePin := pinSpacing
	for i, cell := range spreadOverCells(regions) {
		for kind, share := range cell {
			owed[kind] += share
		}
		kind := mostOwed(cell, owed)
		if cell[cellPinned] > 0 && (sincePin >= pinSpacing || i == barCells-1) {
			kind = cellPinned
		}
		owed[kind] = max(owed[kind]-1, -1)
		sincePin++
		if kind == cellPinned {
			sincePin = 0
		}
		symbols = append(symbols, cellSymbols[kind])
	}
	return "[" + string(symbols) + "]"
}

// spreadOverCells lays regions end to end, scaled to fill a bar.
func spreadOverCells(regions []analyze.Region) (cells [barCells]barCell) {
	const leastShare = 1e-12 // so that rounding loses no pin
	perByte, at := barCells/float64(max(totalLength(regions), 1)), 0.0
	for _, r := range regions {
		for kind, bytes := range [cellKinds]uint64{r.LiveBytes, r.GarbageBytes, r.FreeBytes, r.TrappedBytes, r.PinnedBytes} {
			end := at + float64(bytes)*perByte
			for cell := min(int(at), barCells-1); cell < barCells && bytes > 0 && float64(cell) < end; cell++ {
				cells[cell][kind] += max(min(end, float64(cell+1))-max(at, float64(cell)), leastShare)
			}
			at = end
		}
	}
	return cells
}

// mostOwed returns the kind that is furthest behind, of those that a cell has.
func mostOwed(cell, owed barCell) int {
	best := cellLive
	for kind, share := range cell {
		if share > 0 && (cell[best] == 0 || owed[kind] > owed[best]) {
			best = kind
		}
	}
	return best
}
