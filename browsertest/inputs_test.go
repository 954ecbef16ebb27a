package browsertest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// shownName is heaptest.HostileName as a page must show it: as text, with its
// control characters spelt out.
const shownName = `</script><img src=x onerror="document.title='broken'"><!--\x1b\u202e`

// touchingPins has two runs of pins with nothing between them, in a heap so large
// that each run is narrower than a pixel.
const touchingPins = `
block slides-across-blocks
bulk Bitmap 8000000
free 4000000
a String 24 value=first
b ByteArray 4112
c String 16 value=second
free 9000000
d String 32 value=third
e WordArray 48
root static Bulk bulk
root static A a
root static B b
root static C c
root static D d
root static E e
pin flag a
pin flag b
pin flag c
pin flag d
pin flag e
`

// service has names as long as a real service's, and stacks with files and lines.
const service = `
block slides-within-block
s1 Contoso.Storefront.Checkout.PaymentSessionState 64 buffer->b1
s2 Contoso.Storefront.Checkout.PaymentSessionState 64 buffer->b2
log Contoso.Storefront.Diagnostics.RequestJournal 64 page->b3
free 9000000
b1 System.Byte[] 4096
free 9000000
b2 System.Byte[] 4096
block slides-within-block
free 6000000
b3 System.Collections.Generic.KeyValuePair<System.String,System.Int32>[] 512
root static Sessions.first s1
root static Sessions.second s2
root thread JournalWriter log
pin handle b1 site=Contoso.Storefront.Interop.NativeCompression.AllocateWindow@NativeCompression.cs:41 site=Contoso.Storefront.Checkout.BeginPayment@Checkout.cs:17
pin handle b2 site=Contoso.Storefront.Interop.NativeCompression.AllocateWindow@NativeCompression.cs:41 site=Contoso.Storefront.Checkout.BeginPayment@Checkout.cs:17
pin handle b3 site=Contoso.Storefront.Diagnostics.Flush@Journal.cs:8 site=Contoso.Storefront.Program.Main@Program.cs:5
`

// healthy traps a little, which is no trouble.
const healthy = `
block slides-within-block
bulk Bitmap 100000
free 3000
a Buffer 64
root static Bulk bulk
root static A a
pin handle a site=Reader.Fill
snapshot
`

// nursery has pins that take room from a copying space, which gives their table one more column.
const nursery = `
block copies reserve=4000000
a Buffer 900000
free 400
b Header 64
root static A a
root static B b
pin handle a site=Server.Accept age=3s
pin handle b site=Server.Parse age=2s
`

// growingCache describes snapshots with a leak that is not about pins, beside a pin that traps a little.
func growingCache() string {
	var text strings.Builder
	for n := 1; n <= 4; n++ {
		fmt.Fprintf(&text, "block slides-within-block\ncache Bitmap %d0000000\nroot static Cache cache\n", n)
		text.WriteString("free 3000\na Buffer 64\nroot static A a\npin handle a site=Reader.Fill\nsnapshot\n")
	}
	return text.String()
}

// releasedInTime is a recording whose pins last through many collections, and end before its snapshot.
type releasedInTime struct{}

func (releasedInTime) Send(_ context.Context, to snapshot.Sink) error {
	const pins, collections = 200, 12
	r := snapshot.NewRecorder(to)
	r.Describe(snapshot.Origin{Runtime: "test", Traits: snapshot.FromStart | snapshot.HasPinEvents | snapshot.HasCollectionEvents})
	r.Space(snapshot.Space{ID: 1, Name: "old", Policy: snapshot.SlidesWithinBlock})
	events := func(count uint64, kinds ...snapshot.EventKind) {
		for id := uint64(1); id <= count; id++ {
			for _, kind := range kinds {
				r.Event(snapshot.Event{Kind: kind, ID: id})
			}
		}
	}
	events(pins, snapshot.EventPin)
	events(collections, snapshot.EventCollectionStart, snapshot.EventCollectionEnd)
	events(pins, snapshot.EventUnpin)
	r.BeginSnapshot(snapshot.SnapshotStart{})
	r.Object(0x1000, 64, r.Type("Buffer"), 0)
	r.Root(snapshot.Root{Object: 0x1000, Kind: snapshot.OwnerStatic, Name: r.Symbol("A")})
	r.Block(snapshot.Block{Address: 0x1000, Reserved: 64, Used: 64, Space: 1})
	r.EndSnapshot(snapshot.SnapshotEnd{})
	return r.Flush()
}

// wordyCallers describes pins whose stacks are too long for a page to have them all.
func wordyCallers() string {
	var text strings.Builder
	text.WriteString("block slides-within-block\n")
	for n := range 400 {
		fmt.Fprintf(&text, "free 800\nb%[1]d Buffer 64\npin handle b%[1]d site=Read site=Main site=Caller%[1]d%[2]s\n", n, strings.Repeat("x", 1200))
	}
	return text.String()
}

// trapping describes snapshots in which one pin traps so many megabytes.
func trapping(megabytes ...int) string {
	var text strings.Builder
	for i, free := range megabytes {
		fmt.Fprintf(&text, "block slides-within-block\nfree %d000000\na Buffer%d 64\nroot static A a\npin handle a site=Reader.Fill\nsnapshot\n", free, i+1)
	}
	return text.String()
}

func writeInputs(t *testing.T, files workspace) {
	t.Helper()
	onePin, lossy := heaptest.ThreePins(), heaptest.ThreePins()
	onePin.Pins, lossy.End.Incomplete = 1, "it was cut"
	files.save(t, "three", heaptest.ThreePins())
	files.save(t, heaptest.HostileName, heaptest.ThreePins()) // a page shows the file's name too
	files.save(t, "one", onePin)
	files.save(t, "lossy", lossy)
	files.save(t, "forty", heaptest.HeapWithHoles{Blocks: 40, Pins: 40, Names: func(pin int) (string, string) { return "Buffer", fmt.Sprint("Site", pin) }})
	files.save(t, "released", releasedInTime{})
	files.sketch(t, "wordy", wordyCallers())
	files.sketch(t, "nursery", nursery)
	files.sketch(t, "growing", growingCache())
	files.sketch(t, "touching", touchingPins)
	files.sketch(t, "service", service)
	files.sketch(t, "healthy", healthy+healthy)
	files.sketch(t, "four", trapping(1, 90, 3, 4))
	files.sketch(t, "twice", trapping(1, 50, 3, 90, 4))
	fifty := make([]int, 50)
	for i := range fifty {
		fifty[i] = i + 1
	}
	fifty[32] = 90
	files.sketch(t, "fifty", trapping(fifty...))
	files.run(t, "record", "sim", "large", "--set", "objects=200000", "--set", "pins=20000", "--set", "snapshots=2", "-o", "large")
}

func expectNoInjection(b *tab) {
	b.Helper()
	if evaluate[bool](b, `return document.images.length > 0 || document.title == "broken" || /[\x1b\u202e]/.test(document.body.innerText)`) {
		b.Error("a name from the heap acted as markup, or as a control code")
	}
}
