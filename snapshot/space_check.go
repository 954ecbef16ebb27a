package snapshot

import (
	"fmt"
	"maps"
	"slices"
)

// A spaceCheck holds a producer to the rule that a space is defined before the
// end of the first snapshot that has a block in it. Without the space's policy,
// nobody can say what a pin in that block costs.
//
// A Reader does not apply the rule, because release 1.0 wrote files that break it.
type spaceCheck struct {
	defined map[SpaceID]bool
	waiting map[SpaceID]Address // the open snapshot's undefined spaces, each with its first block
	damaged bool                // a definition may have been lost, which is not the producer's fault
}

// take passes a record. It fails at the end of a snapshot that breaks the rule.
func (c *spaceCheck) take(record Record) error {
	if c.defined == nil {
		c.defined, c.waiting = make(map[SpaceID]bool), make(map[SpaceID]Address)
	}
	switch r := record.(type) {
	case Space:
		c.defined[r.ID] = true
		delete(c.waiting, r.ID)
	case Loss:
		c.damaged = c.damaged || r.Kind == LossDamaged
	case Blocks:
		for _, block := range r {
			_, seen := c.waiting[block.Space]
			if !seen && block.Space != 0 && !c.defined[block.Space] {
				c.waiting[block.Space] = block.Address
			}
		}
	case SnapshotEnd:
		// An incomplete snapshot may have been cut off before its definitions.
		if len(c.waiting) > 0 && r.Incomplete == "" && !c.damaged {
			id := slices.Min(slices.Collect(maps.Keys(c.waiting)))
			return fmt.Errorf("the block at %s is in space %d, which is not defined; define that Space before the snapshot ends", c.waiting[id], id)
		}
		clear(c.waiting)
	}
	return nil
}
