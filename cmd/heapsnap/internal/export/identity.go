package export

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"

	"github.com/heapsnap/heapsnap/snapshot"
)

// identity hashes a stream. Each kind of row has a hash of its own, so that the
// sizes of batches do not matter, and a capture and its conversion agree.
type identity struct {
	objects, edges, blocks, pins, events rowHash
}

type rowHash struct {
	hash    hash.Hash
	pending []byte
}

func (h *rowHash) add(values ...uint64) {
	for _, value := range values {
		h.pending = binary.AppendUvarint(h.pending, value)
	}
	if len(h.pending) >= 1<<16 {
		h.flush()
	}
}

func (h *rowHash) flush() {
	if h.hash == nil {
		h.hash = sha256.New()
	}
	h.hash.Write(h.pending)
	h.pending = h.pending[:0]
}

func (id *identity) add(record snapshot.Record) {
	switch r := record.(type) {
	case snapshot.Objects:
		for i, address := range r.Addresses {
			id.objects.add(uint64(address), r.Sizes[i], uint64(r.Types[i]))
		}
		for _, target := range r.Targets {
			id.edges.add(uint64(target))
		}
	case snapshot.Blocks:
		for _, block := range r {
			id.blocks.add(uint64(block.Address), block.Used)
		}
	case snapshot.Pins:
		for _, pin := range r {
			id.pins.add(uint64(pin.Object), uint64(pin.Kind), pin.Handle)
		}
	case snapshot.Events:
		for i := range r {
			id.events.add(uint64(r[i].Kind), uint64(r[i].Time), uint64(r[i].Address), r[i].Size)
		}
	}
}

// sum leaves out previews and the command line, as --no-values does.
func (id *identity) sum(summary *snapshot.Summary) string {
	whole, origin := sha256.New(), summary.Origin
	fmt.Fprintf(whole, "%q %q %d %s", origin.Runtime, origin.Version, origin.PID, origin.Started.UTC())
	for _, s := range summary.Snapshots {
		fmt.Fprintf(whole, " %d %d", s.Time, s.Objects)
	}
	for _, rows := range []*rowHash{&id.objects, &id.edges, &id.blocks, &id.pins, &id.events} {
		rows.flush()
		whole.Write(rows.hash.Sum(nil))
	}
	return hex.EncodeToString(whole.Sum(nil)[:8])
}
