package analyze

import (
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A stack of nothing but plumbing names no site, so the owner must tell the source.
func TestGrowthOfPinsWhoseStackHasNoSite(t *testing.T) {
	stream := history{record: func(r *snapshot.Recorder) {
		stack := r.Stack(r.Frame(snapshot.Symbol{Text: "GCHandle.Alloc", Plumbing: true}))
		for pins := range uint64(4) {
			r.BeginSnapshot(snapshot.SnapshotStart{})
			for i := range 10 * (pins + 1) {
				buffer := snapshot.Address(0x1000 + 16*i)
				r.Object(buffer, 16, r.Type("Bytes"), 0)
				r.Root(snapshot.Root{Object: buffer, Kind: snapshot.OwnerStatic, Name: r.Symbol("Cache.all")})
				r.Pin(snapshot.Pin{Object: buffer, Kind: snapshot.PinHandle, Handle: i + 1, Stack: stack})
			}
			r.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
		}
	}}
	d := loadStream(t, stream, LoadOptions{History: PinHistory}).Diagnose()
	growing := d.Finding(GrowingPins)
	if growing == nil {
		t.Fatalf("got %+v", d.Findings)
	}
	expect(t, "growth", growing.Growth, []uint64{10, 20, 30, 40})
	expect(t, "sources", growing.Sources, []Source{{Key: KeyOwner, Name: "Cache.all", OwnerKind: OwnerStatic, PinKind: "handle"}})
}
