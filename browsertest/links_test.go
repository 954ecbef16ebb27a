package browsertest

import "fmt"

func followLinksAndGoBack(b *tab) {
	b.open("analyze", "service")
	b.reach(".finding a", "Show its row")
	scrolled := evaluate[float64](b, "return scrollY")
	b.click(".finding a", "Show its row")
	b.expectAtTop("#s1-pins")
	b.expect("#s1-pins [role=status]", "1 of 2")
	b.expect(".detail", "static Sessions.first", "BeginPayment (Checkout.cs:17)")

	b.click(".detail a", "Show on the map")
	b.expectAtTop("#s1-map")
	b.expect(".marked", "2 pinned objects of", "AllocateWindow")
	b.expectHeads("pinned", 2)
	b.expectHeads("live", 1)

	b.back()
	b.expectAtTop("#s1-pins")
	b.expectExactly(".marked", "")
	b.expect(".detail", "static Sessions.first")
	b.back()
	b.expectExactly(".detail", "")
	b.until(fmt.Sprintf(`Math.abs(scrollY - %v) < 2 && all("#s1-pins tbody").length === 2`, scrolled))
	b.run("history.forward()")
	b.expectAtTop("#s1-pins")

	// A link works by itself too, as when it is sent to someone else.
	b.click(".plan a", "Flush")
	b.expect(".detail", "thread JournalWriter")
	address := evaluate[string](b, "return location.href")
	b.open("analyze", "three")
	b.visit(address)
	b.expect(".detail", "thread JournalWriter")
}

func searchForAddressesAndNames(b *tab) {
	b.open("analyze", "three")
	b.tabTo("#search")
	b.press("0x7f0000002328" + keyEnter)
	b.expect(".pin-panel", "Buffer at 0x7f0000002328", "static Owner of Zebra.Read")
	b.expectAtTop(".pin-panel")

	// A debugger writes it without 0x, and may point into the object.
	b.press("/00007F0000021B68" + keyEnter)
	b.expect(".pin-panel", "Bitmap at 0x7f0000021b58", "16 bytes into it")
	b.click(".pin-panel a", "Show on the map")
	b.expect(".tip", "Apple.Draw")

	b.fill("#search", "0x7f0000030010"+keyEnter)
	b.expect(".pin-panel", "No object that the application pins", "10 kB live", "heapsnap show three 0x7f0000030010")
	b.fill("#search", "0x1234"+keyEnter)
	b.expect(".pin-panel", "No object that the application pins", "heapsnap show three 0x1234")

	b.fill("#s1-pins input", "0x7f0000021b58")
	b.expectExactly(sources, "Apple.Draw, called by Main")
	b.expectExactly("#s1-pins mark", "0x7f0000021b58")

	b.fill("#search", "fillers"+keyEnter)
	b.expectAtTop("#s1-holders")
	b.expectExactly("#s1-holders mark", "Fillers")
	b.fill("#search", "nowhere"+keyEnter)
	b.until(`one("#search").validationMessage.includes("No row")`)
}

func copyACommand(b *tab) {
	b.open("analyze", "service")
	b.until(`all(".command").length > 3 && all(".command").length === all(".command .copy").length`)
	expectCopy := func(command string) {
		b.Helper()
		b.press(keyEnter)
		b.expectExactly(":focus", "Copied")
		b.fill("#search", "")
		b.must(b.driver.paste())
		b.until(fmt.Sprintf(`one("#search").value === %q`, command))
	}
	b.tabTo(".plan .copy")
	expectCopy("heapsnap frag service --unpin site=Contoso.Storefront.Interop.NativeCompression.AllocateWindow")

	// A page that a CI server shows over plain HTTP has no clipboard object.
	b.run(`Object.defineProperty(navigator, "clipboard", { value: undefined })`)
	b.tabTo("#s1-pins .copy")
	expectCopy("heapsnap pins service --top 0")
}

func chooseSnapshots(b *tab) {
	expectSnapshot := func(number int, trapped string) {
		b.Helper()
		b.expect(".facts", fmt.Sprintf("snapshot %d of 4", number))
		b.expect(".tiles > :first-child", trapped)
		b.expect("#snapshots [aria-current=true]", fmt.Sprint("@", number))
		b.expect("[id$=-pins] tbody", fmt.Sprint("Buffer", number))
		b.expect(".space .accent", trapped)
		b.expectHeads("pinned", 1)
	}
	b.open("analyze", "four")
	b.expectExactly("#snapshots a", "@1 first|@2 worst|@3|@4 last")
	expectSnapshot(4, "4 MB")
	b.click(".verdict a", "Go to snapshot 2")
	expectSnapshot(2, "90 MB")
	b.expect("#trend .trapped figcaption", "@2: 90 MB")
	b.expect(".command", "four@2")
	b.click("#trend .trapped a[href='#s3'] circle", "")
	expectSnapshot(3, "3 MB")
	b.back()
	expectSnapshot(2, "90 MB")

	b.scrollToMap()
	b.click("#snapshots a", "@3")
	b.expectAtTop("#s3-map")
	b.reload()
	expectSnapshot(3, "3 MB")

	// A page that opens with an early snapshot has the later ones too.
	b.open("analyze", "four@1")
	expectSnapshot(1, "1 MB")
	b.tabTo("#snapshots a:last-child")
	b.press(keyEnter)
	expectSnapshot(4, "4 MB")

	// The verdict on snapshot 3 names the second, but a later one is worse still.
	b.open("analyze", "twice@3")
	b.expect(".verdict a", "Go to snapshot 2")
	b.expectExactly("#snapshots a", "@1 first|@2|@3|@4 worst|@5 last")
}

func chooseAmongManySnapshots(b *tab) {
	b.open("analyze", "fifty")
	b.expect("#snapshots a", "@1", "@33 worst", "@50 last")
	b.click("#trend .trapped a[href='#s33'] rect", "")
	b.expect(".tiles", "90 MB")
	b.click("#trend .trapped a[href$='point=20'] rect", "")
	b.expect("#trend .command", "heapsnap analyze fifty@20 --format html > snapshot-20.html")
	b.expect(".tiles", "90 MB")
}
