package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An Operation is the I/O for which a buffer is pinned.
type Operation struct {
	// Kind is "read", "write", "read-or-write" or "accept". It is "idle" for a buffer
	// that is set up for I/O, while none is under way.
	Kind string `json:"kind"`
	// AwaitedBy is the method that waits for it, or nil if none does or that is not known.
	AwaitedBy *string `json:"awaited_by"`
}

// commonOperation returns the operation that more than half of some pins are for, and
// how many they are. It returns nil if there is none.
func (h *Heap) commonOperation(list pins.List) (*Operation, uint64) {
	type use struct {
		kind    snapshot.Operation
		awaiter snapshot.SymbolID
	}
	known := list.Where(func(p *pins.Pin) bool { return p.Operation != snapshot.OperationUnknown })
	uses, parts := group.By(known, func(p *pins.Pin) use { return use{p.Operation, p.Awaiter} })
	for i, u := range uses {
		if 2*len(parts[i]) > len(list) {
			return &Operation{u.kind.String(), onlyIf(u.awaiter != 0, h.names.Symbol(u.awaiter))}, uint64(len(parts[i]))
		}
	}
	return nil, 0
}
