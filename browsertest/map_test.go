package browsertest

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func pointAtTheMap(b *tab) {
	b.open("analyze", "three")
	b.scrollToMap()
	pointAt := func(offset float64) { b.must(b.driver.moveTo(b.onMap(offset / 40_000))) }
	pointAt(4_000)
	b.expect(".tip", "9 kB trapped", "at 0x7f0000000000", "Buffer, 1 kB", "0x7f0000002328", "Zebra.Read", "static Owner of Zebra.Read", "Click to keep")
	pointAt(12_000)
	b.expect(".tip", "8 kB trapped", shownName+", 2 kB")
	expectNoInjection(b)
	pointAt(36_000)
	b.expectExactly(".tip", "10 kB live at 0x7f0000030000")

	// What is under the pointer stays there as the map zooms, and moves along when it is dragged.
	hole := b.onMap(22_000.0 / 40_000)
	b.doubleClick(hole)
	b.expect(".map output", "10 kB of 40 kB in view")
	b.press(keyEscape)
	b.must(b.driver.moveTo(point{hole.X + 2, hole.Y}))
	b.expect(".tip", "7 kB trapped", "Apple.Draw")
	b.must(b.driver.drag(b.onMap(0.05), b.onMap(0.95)))
	b.must(b.driver.moveTo(hole))
	b.expect(".tip", "8 kB trapped")
}

func keyThroughTheMap(b *tab) {
	b.open("analyze", "three")
	b.tabTo(".plot canvas")
	for _, site := range []string{"Zebra.Read", "Mango", "Apple.Draw", "Apple.Draw"} {
		b.press(keyRight)
		b.expect(".tip", site)
	}
	b.press("+++")
	b.expect(".map output", "5 kB of 40 kB in view")
	b.press(keyLeft)
	b.expect(".tip", "Mango")
	b.press(keyEnd)
	b.expect(".tip", "10 kB live")
	b.press("0")
	b.expectExactly(".map output", "")
	b.press(keyHome + keyEnter)
	b.expect(":focus", "Buffer at 0x7f0000002328", "static Owner of Zebra.Read", "Main")
	b.back()
	b.until("document.activeElement.matches('.plot canvas')")
	b.press(keyRight + keyRight + keyEnter)
	b.expect(".pin-panel h2", shownName)
	expectNoInjection(b)
}

func keepTips(b *tab) {
	b.open("analyze", "three")
	b.scrollToMap()
	for _, hole := range []struct {
		offset float64
		site   string
	}{{26_000, "Apple.Draw"}, {14_500, "Mango"}, {4_900, "Zebra.Read"}} {
		at := b.onMap(hole.offset / 40_000)
		b.must(b.driver.click(at, 1))
		b.must(b.driver.moveTo(point{5, 300}))
		b.expect(".tip", hole.site, "Show its path and stack")
		b.expectTipBeside(at)
	}

	// The kept place is near the end of the first row. Zoomed in on another, it is out of view.
	b.click("[data-zoom=in]", "")
	b.expectTipBeside(b.onMap(4_900.0 / 40_000))
	b.must(b.driver.drag(b.onMap(0.9), b.onMap(0.02)))
	b.expectExactly(".tip", "")
	b.click("[data-zoom=reset]", "")
	b.expectTipBeside(b.onMap(4_900.0 / 40_000))
	b.resize(800)
	b.expectTipBeside(b.onMap(4_900.0 / 40_000))
	b.click(".tip .close", "")
	b.expectExactly(".tip", "")

	// With no room below the first row, the tip still keeps off the zoom buttons.
	b.run(fmt.Sprintf("scrollBy(0, box(%q).top - innerHeight + 40); await new Promise(requestAnimationFrame)", canvas))
	at := b.onMap(4_800.0 / 40_000)
	b.must(b.driver.click(at, 1))
	b.expectTipBeside(at)
}

func tellTouchingPinsApart(b *tab) {
	b.open("analyze", "touching")
	b.scrollToMap()
	b.expectHeads("pinned", 5)
	names := []string{`String "first", 24 B`, "ByteArray, 4.11 kB", `String "second", 16 B`, `String "third", 32 B`, "WordArray, 48 B"}
	heads := b.heads("pinned")
	for i, head := range heads {
		b.must(b.driver.moveTo(head))
		b.expect(".tip", names[i])
	}

	b.must(b.driver.click(heads[1], 1))
	b.press(strings.Repeat("+", 11))
	b.expect(".map output", "10.3 kB of 21 MB in view")
	middle := evaluate[point](b, `return { X: box(".tip").left + 24, Y: box(".tip").top - 14 }`)
	b.press(keyEscape)
	b.expectHeads("pinned", 3)
	b.must(b.driver.moveTo(point{middle.X + 40, middle.Y}))
	b.expect(".tip", "4.11 kB pinned", "ByteArray, 4.11 kB")
}

// The command line's own answers are what the panel of a pin must agree with.
func showOnePinAmongMany(b *tab) {
	b.open("analyze", "large")
	b.scrollToMap()
	b.must(b.driver.click(b.onMap(0.51), 1))
	b.press(keyRight)
	address := evaluate[string](b, `return one(".tip").innerText.match(/Address\s+(0x\w+)/)[1]`)
	b.click(".tip a", "Show its path and stack")
	b.expect(".pin-panel h2", address)
	b.expectAtTop(".pin-panel")
	b.until(`box(".pin-panel .next").bottom < innerHeight / 2`)
	b.expect(".pin-panel .stacks", "Graph.AddCluster")
	b.expect(".pin-panel .command", "heapsnap show large "+address, "heapsnap paths large --where address="+address)

	var pins struct{ Objects []struct{ Address string } }
	b.must(json.Unmarshal([]byte(b.files.run(b.T, "pins", "large", "--list", "--top", "30", "--format", "json")), &pins))
	address = pins.Objects[29].Address
	var paths struct {
		Paths []struct{ Steps []struct{ Type string } }
	}
	b.must(json.Unmarshal([]byte(b.files.run(b.T, "paths", "large", "--where", "address="+address, "--format", "json")), &paths))
	b.fill("#search", address+keyEnter)
	b.expect(".pin-panel h2", address)
	steps := paths.Paths[0].Steps
	for i, step := range steps[len(steps)-2:] {
		b.expect(fmt.Sprintf(".pin-panel .paths li:nth-last-child(%d)", 2-i), step.Type)
	}
}

// The room for stacks is used up before the last pin.
func getTheCommandForAStack(b *tab) {
	b.open("analyze", "wordy")
	b.tabTo(canvas)
	b.press(keyLeft + keyEnter)
	b.expect(".pin-panel .stacks", "Its stack is not in this page")
	command := strings.Fields(evaluate[string](b, `return one(".pin-panel .stacks code").textContent`))
	if output := b.files.run(b.T, command[1:]...); strings.Count(output, `"method": "Caller`) != 1 || !strings.Contains(output, "Caller399x") {
		b.Errorf("%q does not give the last pin's stack:\n%s", command, output)
	}
}

func readADiff(b *tab) {
	b.open("diff", "one", heaptest.HostileName)
	b.expect("h1", "2 pinned objects added, 0 released, 1 kept")
	b.expect("#diff-changes", "Apple.Draw", shownName, "+8 kB")
	b.expect("#trend figcaption", "40 kB", "24 kB")
	b.expect("#diff-map .legend", "New pin")
	b.expectHeads("changed", 2)
	b.expectHeads("pinned", 1)
	b.tabTo(canvas)
	b.press(keyRight + keyRight)
	b.expect("#diff-map .tip", shownName, "new")
	b.press(keyEnter)
	b.expect(".pin-panel", "Heap after", "Mango"+shownName)
	expectNoInjection(b)
	b.click("#diff-changes a", "Apple.Draw")
	b.expect("#diff-pins .detail", "static Owner of Apple.Draw")

	b.open("diff", "three", "one")
	b.expect("#diff-before .legend", "Released pin")
	b.expectHeads("changed", 0)
}

func readTheFindingsOfADiff(b *tab) {
	// A diff's headline is not about the finding, so the advice must say what it is for.
	b.open("diff", "healthy", "service")
	b.expect(".plan h3", "2 pinned objects", "PaymentSessionState")
	b.expect(".plan .advice", "pinned in", "AllocateWindow")

	b.open("diff", "service", "healthy")
	b.click("#sections a", "Findings")
	b.expectAtTop("#diff-gone")
	b.expect("#diff-gone .badge", "was error")
	b.until(`box("#diff-gone").top < box("#diff-before").top && !one("#diff-gone").innerText.includes("Unpin sooner")`)
}

func readALossyDiff(b *tab) {
	b.open("diff", "lossy", "three")
	b.expect("h1", "The snapshot before is incomplete")
	b.expect(".warnings", "Before: snapshot 1 is incomplete")
	b.open("diff", "three", "lossy")
	b.expect("h1", "The snapshot after is incomplete")
	b.expect(".warnings", "After: snapshot 1 is incomplete")
}
