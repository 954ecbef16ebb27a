package dump

import (
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
)

// A handleUse is the I/O operation for which a handle pins its buffer.
type handleUse struct {
	operation snapshot.Operation
	awaiter   snapshot.SymbolID
}

// noteOperation remembers what an object's handles are for, until the pins are sent.
func (w *sender) noteOperation(o clr.Object) {
	op := w.heap.Cursor().Operation(o)
	use := handleUse{operation: op.Kind}
	if op.Awaiter.Text != "" {
		use.awaiter = w.out.Frame(op.Awaiter)
	}
	if w.uses == nil {
		w.uses = make(map[uint64]handleUse)
	}
	for _, handle := range op.Handles {
		// An object that is garbage may still have the number of a handle that is in use again.
		if _, taken := w.uses[handle]; !taken || op.Kind != snapshot.OperationIdle {
			w.uses[handle] = use
		}
	}
}
