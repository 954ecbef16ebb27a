package heaptest

import (
	"context"

	"github.com/heapsnap/heapsnap/snapshot"
)

// HostileName acts as markup in a page, and as control codes on a terminal,
// wherever it is not escaped.
const HostileName = `</script><img src=x onerror="document.title='broken'"><!--` + "\x1b\u202e"

// A HeapWithHoles is a Stream of one snapshot, whose blocks have 10 kB each. The
// first blocks have a hole, and above it a pinned object. The others have one
// live object.
type HeapWithHoles struct {
	Blocks, Pins int
	// Names gives the type of a pinned object, and the site that pinned it.
	Names func(pin int) (typ, site string)
	End   snapshot.SnapshotEnd
}

// ThreePins returns a heap of four blocks. Its pins, from the costliest, are from
// Zebra.Read, from a site with a hostile name, and from Apple.Draw.
func ThreePins() HeapWithHoles {
	types := []string{"Buffer", HostileName, "Bitmap"}
	sites := []string{"Zebra.Read", "Mango" + HostileName, "Apple.Draw"}
	return HeapWithHoles{Blocks: 4, Pins: 3, Names: func(pin int) (string, string) { return types[pin], sites[pin] }}
}

// Hole returns the size of the hole under a pin: 9 kB, 8 kB and so on down to
// 1 kB, and then the same again.
func (HeapWithHoles) Hole(pin int) uint64 { return uint64(9000 - pin%9*1000) }

// Send writes the heap's records to a sink.
func (h HeapWithHoles) Send(_ context.Context, to snapshot.Sink) error {
	r := snapshot.NewRecorder(to)
	r.Describe(snapshot.Origin{Runtime: "test", Details: HostileName})
	r.Space(snapshot.Space{ID: 1, Name: HostileName, Policy: snapshot.SlidesWithinBlock})
	r.Note(snapshot.TopicGeneral, HostileName)
	filler := r.Type("Filler")
	r.BeginSnapshot(snapshot.SnapshotStart{})
	for i := range h.Blocks {
		block := snapshot.Address(0x7f00_0000_0000 + i<<16)
		object, size, typ, owner := block, uint64(10_000), filler, "Fillers"
		if i < h.Pins {
			typeName, site := h.Names(i)
			object, size = block+snapshot.Address(h.Hole(i)), size-h.Hole(i)
			typ, owner = r.Type(typeName), "Owner of "+site
			r.Pin(snapshot.Pin{Object: object, Stack: r.Stack(r.Symbol(site), r.Symbol("Main"))})
		}
		r.Object(object, size, typ, 0)
		r.Root(snapshot.Root{Object: object, Kind: snapshot.OwnerStatic, Name: r.Symbol(owner)})
		if !h.End.NoBlocks {
			r.Block(snapshot.Block{Address: block, Reserved: 10_000, Used: 10_000, Space: 1})
		}
	}
	r.EndSnapshot(h.End)
	return r.Flush()
}
