package browsertest

import (
	"path/filepath"
	"strings"
)

// sources selects the first name of each row of the pins.
const sources = "[id$=-pins] tbody > tr:first-child > td:first-child > span"

func keyThroughATable(b *tab) {
	const zebra, mango, apple = "Zebra.Read, called by Main", "Mango" + shownName + ", called by Main", "Apple.Draw, called by Main"
	expectOrder := func(names ...string) {
		b.Helper()
		b.expectExactly(sources, strings.Join(names, "|"))
	}
	b.open("analyze", "three")
	expectOrder(zebra, mango, apple)
	b.tabTo("#s1-pins input")
	b.press("main BITMAP")
	expectOrder(apple)
	b.expect("#s1-pins [role=status]", "1 of 3")
	b.press(strings.Repeat(keyBackspace, 6))
	b.tabTo("#s1-pins th:first-child button")
	b.press(keyEnter)
	expectOrder(apple, mango, zebra)
	b.press(keyEnter)
	expectOrder(zebra, mango, apple)
	b.tabTo("#s1-pins th:nth-child(4) button")
	b.press(" ")
	expectOrder(apple, mango, zebra) // by size, largest first

	b.tabTo("#s1-pins tbody:nth-of-type(2) .opener")
	b.expectExactly(".detail", "")
	b.press(keyEnter)
	b.expect(".detail .paths", shownName)
	b.expect(".detail .stacks", "Mango"+shownName, "Main")
	b.fill("#s1-pins input", "<img")
	b.expect("#s1-pins mark", "<img")
	expectNoInjection(b)
}

func filterATable(b *tab) {
	b.open("analyze", "service")
	b.fill("#s1-pins input", "byte[]")
	b.expect("#s1-pins [role=status]", "1 of 2")
	b.expectExactly("#s1-pins mark", "Byte[]")

	// Only the folded path has the thread's name, so the row shows that line.
	expectThreadFound := func() {
		b.Helper()
		b.expectExactly("#s1-pins .hits", "On its path: thread JournalWriter")
		b.expectExactly("#s1-pins mark", "JournalWriter")
		b.until(`one("#s1-pins input").value === "journalwriter" && all("#s1-pins tbody").length === 1`)
	}
	b.fill("#s1-pins input", "journalwriter")
	expectThreadFound()

	b.click(".plan a", "AllocateWindow")
	b.expect(sources, "AllocateWindow")
	b.until(`one("#s1-pins input").value === ""`)
	b.back()
	expectThreadFound()

	b.reload()
	expectThreadFound()
	b.open("analyze", "three")
	b.back()
	expectThreadFound()
}

func unfoldALongTable(b *tab) {
	b.open("analyze", "forty")
	b.until(`all("#s1-pins tbody").length === 10`)
	b.fill("#s1-pins input", "site35")
	b.expectExactly(sources, "Site35, called by Main")
	b.click("#s1-pins button", "Clear the filter")
	b.click("#s1-pins button", "Show 30 more groups")
	b.until(`all("#s1-pins tbody").length === 40`)
}

func selectAName(b *tab) {
	b.open("analyze", "three")
	for _, name := range []string{sources, ".plan td a"} {
		at := b.reach(name, "")
		ends := evaluate[[2]float64](b, `getSelection().empty(); const { left, right } = box("`+name+`"); return [left - 3, right + 3]`)
		b.must(b.driver.drag(point{ends[1], at.Y}, point{ends[0], at.Y}))
		b.until(`getSelection().toString().includes("Zebra.Read")`)
	}
	b.doubleClick(b.reach(sources+" .word", "Apple"))
	b.until(`/Apple|Draw/.test(getSelection().toString()) && location.hash === ""`)
	b.expectExactly(".detail", "")

	b.run("getSelection().empty()")
	b.click("#s1-pins td:nth-child(2)", "Bitmap") // beside the text
	b.expect(".detail", "static Owner of Apple.Draw")
}

func seeNoUnknownColumn(b *tab) {
	b.open("analyze", "three") // its pins have no ages
	b.expectExactly("#s1-pins th", "Source|Type|Objects|Size|Trapped")
}

func readOfPinsInTheEvents(b *tab) {
	b.open("analyze", "released")
	b.expect(".verdict .badge", "lasting-pins")
	b.click("#sections a", "Events")
	b.expectAtTop("#s1-events")
	b.expect("#s1-events", "warning", "200 pins", "Record again")
	b.until(`box("#s1-events").top < box("#s1-map").top`)
}

func readTheContents(b *tab) {
	b.open("analyze", "service")
	b.expect(".plan .calls", "NativeCompression.AllocateWindow NativeCompression.cs:41", "BeginPayment Checkout.cs:17")
	b.expect("#s1-pins tbody", "NativeCompression.cs:41", "Journal.cs:8")
	b.expect("#s1-holders tbody", "PaymentSessionState (field buffer) in static Sessions.first", "4.1 kB")
	b.expect("#s1-types tbody:first-of-type", "System.Byte[]", "8.19 kB")

	trace, err := filepath.Abs("../testdata/dotnet/launch-net10.nettrace.zst")
	b.must(err)
	b.open("analyze", trace)
	b.expect("[id$=-memory]", "Live objects", "Trapped by pins", "In the heap: 4.94 MB")
}
