package moves

import (
	"slices"

	"github.com/heapsnap/heapsnap/internal/bulk"
)

// A relocationChain composes many relocations. As a merge sort does, it joins only parts
// of like size, so that a shift takes part in a logarithmic number of compositions.
//
// Its parts lie end to end in one array, so that millions of small steps allocate nothing.
type relocationChain struct {
	shifts Relocation
	starts []int      // of the parts, each of which is less than two thirds of the one before
	joined Relocation // room for joinLast to work in
}

// add copies a relocation to the end of the chain.
func (c *relocationChain) add(r Relocation) {
	c.starts, c.shifts = append(c.starts, len(c.shifts)), append(bulk.Grow(c.shifts, len(r)), r...)
	for n := len(c.starts); n > 1; n-- {
		earlier, later := c.starts[n-1]-c.starts[n-2], len(c.shifts)-c.starts[n-1]
		if later > 0 && 3*later < 2*earlier {
			return
		}
		c.joinLast()
	}
}

func (c *relocationChain) joinLast() {
	n := len(c.starts)
	earlier, later := c.starts[n-2], c.starts[n-1]
	c.starts = c.starts[:n-1]
	if later < len(c.shifts) {
		c.joined = c.shifts[earlier:later].then(c.shifts[later:], bulk.Grow(c.joined[:0], len(c.shifts)-earlier))
		c.shifts = append(c.shifts[:earlier], c.joined...)
	}
}

func (c *relocationChain) total() Relocation {
	for len(c.starts) > 1 {
		c.joinLast()
	}
	return slices.Clone(c.shifts)
}
