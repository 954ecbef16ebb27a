package dominator

import "github.com/heapsnap/heapsnap/internal/bulk"

// cards has a card for each node, and a spare one. A card has all that a visit needs of
// most nodes, so that it costs one cache miss, where the graph would cost several in a row.
type cards []uint32

// A card has a node's successors, filled up with noTarget. Once the node has been
// visited they are of no more use, and the first makes way for the node's vertex.
type card [cardWords]uint32

const (
	cardWords = 3
	// isVertex marks a vertex where a node could stand too. No node has this bit.
	isVertex = 1 << 31
	noTarget = isVertex - 1
)

// A node whose successors do not fit has noTarget first, and this last.
const tooMany = 0

func (c *card) overflows() bool { return c[0] == noTarget && c[cardWords-1] == tooMany }

func newCards(g Graph) cards {
	all := cards(bulk.Make[uint32]((g.Nodes + 1) * cardWords))
	bulk.InParts(g.Nodes, func(first, end int) {
		var targets []uint32
		for node := uint32(first); node < uint32(end); node++ {
			c := all.of(node)
			*c = card{noTarget, noTarget, noTarget}
			if targets = g.AppendTargets(targets[:0], node); len(targets) > cardWords {
				c[cardWords-1] = tooMany
				continue
			}
			for i, target := range targets { //nolint:staticcheck // copy would be a call for at most three words
				c[i] = target
			}
		}
		bulk.Release(targets[:cap(targets)])
	})
	return all
}

func (c cards) of(node uint32) *card { return (*card)(c[int(node)*cardWords:]) }

// vertex returns 0 for a node that has not been visited.
func (c cards) vertex(node uint32) vertex { return max(c[int(node)*cardWords], isVertex) - isVertex }

// recycle makes three arrays of the cards' memory, which spares the system clearing new
// pages. The first has each node's vertex. The others have room for a value by vertex.
func (c cards) recycle(vertexCount int) (vertices, second, third []vertex) {
	part := len(c) / cardWords
	for node := range uint32(part - 1) {
		c[node] = c.vertex(node)
	}
	return c[:part-1], c[part:][:vertexCount], c[2*part:][:vertexCount]
}
