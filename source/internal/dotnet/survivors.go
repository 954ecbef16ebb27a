package dotnet

import (
	"sort"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A span is the addresses from start up to end.
type span struct{ start, end snapshot.Address }

func (s span) holds(address snapshot.Address) bool { return s.start <= address && address < s.end }

// survivors reads the runs of objects that outlive a collection.
func (t *Translator) survivors(f *fields, canMove bool) {
	c := t.running()
	if c == nil { // a background collection's
		return
	}
	size := t.header.PointerSize + 8
	if canMove {
		size += t.header.PointerSize
	}
	_, count := batchHeader(f, size)
	for range count {
		from := snapshot.Address(f.Pointer())
		to := from
		if canMove {
			to = snapshot.Address(f.Pointer())
		}
		switch length := f.U64(); {
		case length > limit.ObjectBytes || uint64(max(from, to))+length < length:
			t.damage("a run of survivors is larger than any heap")
		case length == 0:
		case from == to:
			t.reclaimUpTo(c, span{from, from + snapshot.Address(length)})
		default:
			c.noteGround(span{to, to + snapshot.Address(length)})
			t.emit(snapshot.Event{Kind: snapshot.EventMove, Address: from, To: to, Size: length})
		}
	}
}

// noteGround remembers a destination in a block that the collection has just
// taken: the walk comes before the ranges that would tell of it.
func (c *collection) noteGround(to span) {
	if _, known := rangeAt(c.before, to.start); known || !c.forced || len(c.before) == 0 {
		return
	}
	if last := len(c.newGround) - 1; last >= 0 && c.newGround[last].end == to.start {
		c.newGround[last].end = to.end
		return
	}
	c.newGround = append(c.newGround, to)
}

// A deathFinder finds what died: the condemned ranges, less the survivors that stay
// in place. Those come in address order within each range, so one cursor a range
// is enough. Survivors that move need no care, since a reclaim spares them.
type deathFinder struct {
	condemned []span
	cursors   []snapshot.Address
}

func newDeathFinder(ranges []snapshot.Block, depth uint8) deathFinder {
	var r deathFinder
	for _, block := range ranges {
		if depth < oldestGeneration && block.Space > spaceGen0+snapshot.SpaceID(depth) {
			continue
		}
		end := block.Address + snapshot.Address(block.Used)
		// A run of survivors may cross from one generation into the next.
		if last := len(r.condemned) - 1; last >= 0 && r.condemned[last].end >= block.Address {
			r.condemned[last].end = max(r.condemned[last].end, end)
			continue
		}
		r.condemned, r.cursors = append(r.condemned, span{block.Address, end}), append(r.cursors, block.Address)
	}
	return r
}

func (t *Translator) reclaimUpTo(c *collection, survivors span) {
	r := &c.deaths
	i := sort.Search(len(r.condemned), func(i int) bool { return r.condemned[i].end > survivors.start })
	if i == len(r.condemned) || survivors.start < r.condemned[i].start {
		return
	}
	if survivors.start < r.cursors[i] {
		t.missedDead = true
	}
	t.reclaim(c, span{r.cursors[i], survivors.start})
	r.cursors[i] = max(r.cursors[i], survivors.end)
}

func (t *Translator) reclaimRest(c *collection) {
	if len(c.before) == 0 {
		t.missedDead = true
	}
	for i, condemned := range c.deaths.condemned {
		t.reclaim(c, span{c.deaths.cursors[i], condemned.end})
	}
}

func (t *Translator) reclaim(c *collection, dead span) {
	if dead.start < dead.end && c.spoiled == "" {
		t.emit(snapshot.Event{Kind: snapshot.EventReclaim, Address: dead.start, Size: uint64(dead.end - dead.start)})
	}
}
