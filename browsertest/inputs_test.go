package browsertest

import (
	"fmt"
	"strings"
	"testing"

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

// risingAndFalling describes snapshots in which one pin traps a megabyte times
// the snapshot's number, but 90 MB in the worst one.
func risingAndFalling(snapshots, worst int) string {
	var text strings.Builder
	for n := 1; n <= snapshots; n++ {
		megabytes := n
		if n == worst {
			megabytes = 90
		}
		fmt.Fprintf(&text, "block slides-within-block\nfree %d000000\na Buffer%d 64\nroot static A a\npin handle a site=Reader.Fill\nsnapshot\n", megabytes, n)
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
	files.sketch(t, "touching", touchingPins)
	files.sketch(t, "service", service)
	files.sketch(t, "healthy", healthy+healthy)
	files.sketch(t, "four", risingAndFalling(4, 2))
	files.sketch(t, "fifty", risingAndFalling(50, 33))
	files.run(t, "record", "sim", "large", "--set", "objects=200000", "--set", "pins=20000", "--set", "snapshots=2", "-o", "large")
}

func expectNoInjection(b *tab) {
	b.Helper()
	if evaluate[bool](b, `return document.images.length > 0 || document.title == "broken" || /[\x1b\u202e]/.test(document.body.innerText)`) {
		b.Error("a name from the heap acted as markup, or as a control code")
	}
}
