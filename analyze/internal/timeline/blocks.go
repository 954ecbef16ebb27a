package timeline

import (
	"cmp"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

type holdings struct{ count, bytes int64 }

func (h *holdings) add(blocks int64, size uint64) {
	h.count += blocks
	h.bytes += blocks * int64(size)
}

// A blockLog counts the blocks that come and go.
type blockLog struct {
	sizes  map[snapshot.Address]uint64
	older  holdings // there before the recording
	change holdings // since it began

	// A producer may infer the events from what it sees now and then. Before it
	// first looks, the blocks are unknown.
	inferred, looked, betweenSnapshots bool
	knownFrom                          time.Duration
}

// firstLook takes the first run of inferred blocks in a recording that began
// late. They were there already, and no collection took them.
func (b *blockLog) firstLook(e *snapshot.Event, inSnapshot bool) bool {
	if e.Flags&snapshot.Derived == 0 || e.Kind != snapshot.EventBlockAlloc {
		b.looked = b.inferred && e.Kind != snapshot.EventBlockReassign
		return false
	}
	b.noteSource(e, inSnapshot)
	b.addOlder(snapshot.Blocks{{Address: e.Address, Reserved: e.Size}})
	return true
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
