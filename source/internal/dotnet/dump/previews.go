package dump

import (
	"slices"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
)

// previews collects the text of the pinned strings while the objects pass. To go back for
// each pin would bring much of the dump into memory again.
type previews struct {
	ahead []uint64 // the pinned objects that have yet to pass, by address
	texts map[uint64]string
}

func newPreviews(handles []clr.Handle) previews {
	p := previews{texts: make(map[uint64]string)}
	for _, handle := range handles {
		if pins(handle) {
			p.ahead = append(p.ahead, handle.Object)
		}
	}
	slices.Sort(p.ahead)
	return p
}

// pass takes each string of the heap, in the order of their addresses.
func (p *previews) pass(o clr.Object, cursor *clr.Cursor) {
	for len(p.ahead) > 0 && p.ahead[0] < o.Address {
		p.ahead = p.ahead[1:]
	}
	if len(p.ahead) == 0 || p.ahead[0] != o.Address {
		return
	}
	if text, ok := cursor.Text(o, 2*limit.PreviewRunes); ok {
		p.texts[o.Address] = text
	}
}
