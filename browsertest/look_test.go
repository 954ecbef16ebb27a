package browsertest

import (
	"fmt"
	"strings"
)

// brokenWords is a script that returns each run of letters that is drawn on two lines.
const brokenWords = `const broken = [], walker = document.createTreeWalker(one(".view"), NodeFilter.SHOW_TEXT), range = new Range();
	for (let node; (node = walker.nextNode()); ) {
		if (!node.parentElement.checkVisibility()) continue;
		for (const word of node.data.matchAll(/[A-Za-z]{2,}/g)) {
			range.setStart(node, word.index);
			range.setEnd(node, word.index + word[0].length);
			if (new Set([...range.getClientRects()].filter((r) => r.width > 0).map((r) => r.top)).size > 1) broken.push(word[0]);
		}
	}
	return broken`

// strayFigures is a script that returns each figure that leaves its cell or its card.
const strayFigures = `return all("td.n > span, th.n").filter((figure) => {
		const inner = figure.getBoundingClientRect(), within = (outer) => inner.left >= outer.left - 1 && inner.right <= outer.right + 1;
		return !within(figure.closest("td, th").getBoundingClientRect()) || !within(figure.closest(".card").getBoundingClientRect());
	}).map((figure) => figure.textContent)`

func fitEachWindow(b *tab) {
	for _, command := range [][]string{{"analyze", "service"}, {"diff", "healthy", "service"}} {
		b.open(command...)
		b.click(".opener", "")
		b.click(".detail figcaption a", "0x")
		b.expect(".pin-panel", "Kept alive by")
		expectToFit(b, "18 MB")
	}
}

func fitTheNurseryColumn(b *tab) {
	b.open("analyze", "nursery")
	b.expect("#s1-pins th", "Oldest", "Trapped", "Nursery")
	expectToFit(b, "900 kB")
}

// expectToFit checks the page at each width. The pins' last column must show a figure.
func expectToFit(b *tab, lastFigure string) {
	b.Helper()
	for _, width := range []int{1280, 800, 420} {
		b.resize(width)
		b.expect("[id$=-pins] td:last-child", lastFigure)
		b.until("document.documentElement.scrollWidth <= innerWidth")
		if broken, stray := evaluate[[]string](b, brokenWords), evaluate[[]string](b, strayFigures); len(broken)+len(stray) > 0 {
			b.Errorf("at %d pixels, these words are broken: %q; these figures stray: %q", width, broken, stray)
		}
	}
}

// pageColor checks that the map is drawn in the theme's colours, and returns the page's.
func pageColor(b *tab) string {
	b.Helper()
	b.await(func() error {
		for kind, offset := range map[string]float64{"pinned": 28_000, "live": 36_000} {
			if got, want := b.colorOnMap(offset/40_000), b.color(kind); got != want {
				return fmt.Errorf("%s bytes are drawn in %s, want %s", kind, got, want)
			}
		}
		return nil
	})
	return evaluate[string](b, "return getComputedStyle(document.body).backgroundColor")
}

// switchTheme presses the switch. The choice is forgotten when the test ends.
func switchTheme(b *tab) {
	b.Helper()
	b.Cleanup(func() { b.run("localStorage.clear()") })
	b.tabTo("#theme")
	b.press(keyEnter)
}

func keepTheTheme(b *tab) {
	b.open("analyze", "three")
	first := pageColor(b)
	switchTheme(b)
	chosen := pageColor(b)
	b.reload()
	if reloaded := pageColor(b); chosen == first || reloaded != chosen {
		b.Errorf("the page is %s, then %s after the switch, and %s after a reload", first, chosen, reloaded)
	}
}

func followTheSystemTheme(b *tab) {
	b.open("analyze", "three")
	b.must(b.chromium().emulate("", "light"))
	light := pageColor(b)
	b.must(b.chromium().emulate("", "dark"))
	dark := pageColor(b)
	switchTheme(b)
	if light == dark || pageColor(b) != light {
		b.Errorf("light is %s and dark %s, and the switch gives %s", light, dark, pageColor(b))
	}
}

func printTheWholeMap(b *tab) {
	b.open("analyze", "three")
	light := b.colorOnMap(36_000.0 / 40_000)
	switchTheme(b)
	b.tabTo(".plot canvas")
	b.press(keyHome + "+++")

	// This listener comes after the page's own, so it sees what goes on paper.
	b.run(`addEventListener("beforeprint", () => (window.onPaper = ` + colorAt(36_000.0/40_000) + `))`)
	b.must(b.driver.print())
	b.until(fmt.Sprintf("window.onPaper === %q", light))
	b.expect(".map output", "5 kB of 40 kB in view")
	b.until(fmt.Sprintf(`themeColor("live", one(".view")) !== %q`, light))
}

func printDarkOnLight(b *tab) {
	b.open("analyze", "three")
	switchTheme(b)
	b.must(b.chromium().emulate("print", "dark"))
	b.resize(600)
	b.until(`getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)" && getComputedStyle(one("h1")).color === "rgb(27, 31, 36)"`)
	b.until(fmt.Sprintf(`box(%q).right <= box(".map .card").right && !one("input, .zoom, .copy")`, canvas))
}

// warmColors is a script that names what is drawn in red, orange or yellow.
const warmColors = `const isWarm = ([red, , blue, alpha = 1]) => alpha > 0 && red - blue > 40, found = new Set();
	for (const e of all("body *")) {
		const style = getComputedStyle(e), colors = [style.color, style.backgroundColor, style.fill, style.stroke];
		if (colors.some((color) => color.startsWith("rgb") && isWarm(color.match(/[\d.]+/g).map(Number)))) found.add(e.localName);
	}
	for (const canvas of all("canvas")) {
		const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
		for (let i = 0; i < pixels.length; i += 4) if (isWarm(pixels.subarray(i, i + 4))) found.add("canvas");
	}
	return [...found].join()`

func seeNoWarningColor(b *tab) {
	b.open("analyze", "four")
	if found := evaluate[string](b, warmColors); !strings.Contains(found, "canvas") || !strings.Contains(found, "dd") {
		b.Errorf("a page with trouble has a warning colour only in: %s", found)
	}
	for _, command := range []string{"analyze", "diff"} {
		b.open(command, "healthy")
		b.expect(".space .accent", "kB trapped")
		if found := evaluate[string](b, warmColors); found != "" {
			b.Errorf("%s of a healthy heap has a warning colour in: %s", command, found)
		}
	}
}

// The verdict's badge may be warm, but nothing that stands for trapped bytes.
func seeNoBlameOnPins(b *tab) {
	b.open("analyze", "growing")
	b.expect(".verdict .badge", "growing-heap")
	b.expect(".space .accent", "kB trapped")
	b.run(`for (const badge of all(".badge, #snapshots i")) badge.remove()`)
	if found := evaluate[string](b, warmColors); found != "" {
		b.Errorf("harmless pins have a warning colour in: %s", found)
	}
}

func readWithoutScript(b *tab) {
	b.open("analyze", "three")
	b.must(b.chromium().disableScripts())
	b.reload()
	b.expect(".verdict", "3 pinned objects", "24 kB")
	b.expect(".plan", "Zebra.Read", "9 kB")
	b.expect("#s1-pins .detail", "static Owner of Apple.Draw")
	b.expectExactly("button", "")
}

// runIntoThePolicy does what a name would, if it ever got past the escaping.
func runIntoThePolicy(b *tab) {
	b.open("analyze", "three")
	b.run(`document.body.insertAdjacentHTML("beforeend", '<img src="missing.png" onerror="window.ran = true">')`)
	var said string
	b.await(func() error {
		if said += b.complaints.take(); !strings.Contains(said, "img-src") || !strings.Contains(said, "script-src") {
			return fmt.Errorf("the browser said only: %s", said)
		}
		return nil
	})
	b.until("!window.ran")
}
