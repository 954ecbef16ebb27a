package timeline

import (
	"cmp"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

type blockCount struct{ count, bytes int64 }

func (c *blockCount) add(blocks int64, size uint64) {
	c.count += blocks
	c.bytes += blocks * int64(size)
}

// A blockLog counts the blocks that come and go.
type blockLog struct {
	sizes  map[snapshot.Address]uint64
	older  blockCount // there before the recording
	change blockCount // since it began

	// inferred means that the producer lists the blocks now and then, and makes events of the
	// differences. The blocks are unknown until knownFrom, when it first lists them.
	inferred  bool
	knownFrom time.Duration
	// firstListEnded is set by the first other event after that list.
	firstListEnded bool
	// betweenSnapshots means that the blocks are known at other times than at snapshots.
	betweenSnapshots bool
}

func isInferredBlock(e *snapshot.Event) bool {
	return e.Kind == snapshot.EventBlockAlloc && e.Flags&snapshot.Derived != 0
}

// addListed takes a block of the producer's first list, in a recording that began late.
// The block was there already, so no collection took it.
func (b *blockLog) addListed(e *snapshot.Event, inSnapshot bool) {
	b.noteSource(e, inSnapshot)
	b.addOlder(snapshot.Blocks{{Address: e.Address, Reserved: e.Size}})
}

func (b *blockLog) noteSource(e *snapshot.Event, inSnapshot bool) {
	derived := e.Flags&snapshot.Derived != 0
	if derived && !b.inferred && !b.betweenSnapshots {
		b.knownFrom = e.Time
	}
	b.inferred = b.inferred || derived
	b.betweenSnapshots = b.betweenSnapshots || !derived || !inSnapshot
}

func (b *blockLog) apply(e *snapshot.Event, inSnapshot bool) {
	b.noteSource(e, inSnapshot)
	size, known := b.sizes[e.Address]
	if e.Kind == snapshot.EventBlockAlloc {
		if known { // its end was lost
			b.change.add(-1, size)
		}
		b.sizes[e.Address] = e.Size
		b.change.add(1, e.Size)
		return
	}
	size = cmp.Or(size, e.Size)
	if !known {
		b.older.add(1, size)
	}
	delete(b.sizes, e.Address)
	b.change.add(-1, size)
}

// addOlder counts a snapshot's blocks that no event told of as older than the recording.
func (b *blockLog) addOlder(blocks snapshot.Blocks) {
	for _, block := range blocks {
		if _, known := b.sizes[block.Address]; !known {
			b.sizes[block.Address] = block.Reserved
			b.older.add(1, block.Reserved)
		}
	}
}
