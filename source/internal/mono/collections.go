package mono

import (
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The phases of a pause that matter, and the generations.
const (
	phaseStart      = 0
	phaseEnd        = 5
	phaseRestarting = 8

	minor = 0
	major = 1
)

// A collectionLog writes collections with their moves inside them.
//
// SGen reports moves in batches, and the last ones only as the world restarts:
// after their collection's end, and even after the start of the next. So a pause's
// first collection stays open until then, and any that follow it are put off.
type collectionLog struct {
	out     *output
	handles *handleTable
	nursery *nursery

	lastID     uint64
	first      collection // of this pause; its id is 0 if there is none
	concurrent collection // began in an earlier pause, and runs still
	later      []collection
	laterMoves []move
	// tailStart is where laterMoves go on after the first batch that followed the
	// latest end. The rest are from worker threads, and so from the first collection.
	tailStart int
}

type collection struct {
	id         uint64
	generation uint8
	start      time.Duration
	ended      bool
	flags      snapshot.EventFlags
}

type move struct{ from, to snapshot.Address }

func (c *collectionLog) phase(phase, generation byte) {
	c.out.saw(snapshot.HasCollectionEvents)
	switch phase {
	case phaseStart:
		c.lastID++
		started := collection{id: c.lastID, generation: generation, start: c.out.now}
		if c.first.id != 0 {
			c.later = append(c.later, started)
			return
		}
		c.first = started
		c.write(snapshot.EventCollectionStart, started, c.out.now)
	case phaseEnd:
		c.ended(generation)
	case phaseRestarting:
		c.endPause()
	}
}

func (c *collectionLog) ended(generation byte) {
	if len(c.later) > 0 {
		c.later[len(c.later)-1].ended, c.tailStart = true, -1
		return
	}
	if c.first.id == 0 && generation == major {
		c.first, c.concurrent = c.concurrent, collection{}
	}
	c.first.ended = c.first.id != 0
}

// moved takes addresses in pairs, old and new.
func (c *collectionLog) moved(addresses []uint64) {
	c.out.saw(snapshot.HasMoveEvents)
	for ; len(addresses) >= 2; addresses = addresses[2:] {
		next := move{snapshot.Address(addresses[0]), snapshot.Address(addresses[1])}
		if len(c.later) > 0 {
			c.laterMoves = append(c.laterMoves, next)
			continue
		}
		if c.first.id != 0 && c.first.generation == minor {
			c.nursery.include(next.from, 1)
		}
		c.writeMove(next, c.out.now)
	}
	if c.tailStart < 0 {
		c.tailStart = len(c.laterMoves)
	}
}

// endPause writes what was put off. The late moves go to the last collection that ended.
func (c *collectionLog) endPause() {
	moves, tail := c.laterMoves, len(c.laterMoves)
	if c.tailStart > 0 {
		tail = c.tailStart
	}
	moves = joinMoves(slices.Concat(moves[tail:], moves[:tail]))
	all := append([]collection{c.first}, c.later...)
	mover := 0
	for i, each := range all {
		if each.ended {
			mover = i
		}
	}
	for i, each := range all {
		end := c.out.now
		if i+1 < len(all) {
			end = all[i+1].start
		}
		if !each.ended {
			each.flags = snapshot.Concurrent
		}
		if i > 0 {
			c.write(snapshot.EventCollectionStart, each, each.start)
		}
		if i == mover {
			for _, late := range moves {
				c.writeMove(late, end)
			}
		}
		c.close(each, end)
	}
	c.first, c.later, c.laterMoves, c.tailStart = collection{}, nil, nil, 0
}

func (c *collectionLog) close(each collection, end time.Duration) {
	switch {
	case each.ended:
		c.write(snapshot.EventCollectionEnd, each, end)
	case each.id != 0 && each.generation == major:
		c.concurrent = each
	}
}

// joinMoves makes one step of the moves of two collections, given in order: an
// object that both moved goes straight to its last place.
func joinMoves(moves []move) []move {
	if len(moves) == 0 {
		return nil
	}
	arrivals := make(map[snapshot.Address]int, len(moves))
	joined := moves[:0]
	for _, next := range moves {
		i, again := arrivals[next.from]
		if again {
			delete(arrivals, next.from)
			joined[i].to = next.to
		} else {
			i, joined = len(joined), append(joined, next)
		}
		arrivals[next.to] = i
	}
	return joined
}

func (c *collectionLog) write(kind snapshot.EventKind, each collection, at time.Duration) {
	c.out.emitAt(at, snapshot.Event{Kind: kind, ID: each.id, Generation: each.generation, Flags: each.flags})
}

func (c *collectionLog) writeMove(m move, at time.Duration) {
	c.handles.moved(m.from)
	c.out.emitAt(at, snapshot.Event{Kind: snapshot.EventMove, Address: m.from, To: m.to})
}
