package browsertest

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// shownName is heaptest.HostileName as a page must show it: as text, with its
// control characters spelt out.
const shownName = `</script><img src=x onerror="document.title='broken'"><!--\x1b\u202e`

func TestPageInABrowser(t *testing.T) {
	browser := startBrowser(t)
	files := newWorkspace(t)
	files.save(t, "app.heapsnap", heaptest.ThreePins())
	page := files.page(t, "analyze", "app.heapsnap")
	for name, test := range map[string]func(*tab){
		"pointer": pointAtTheMap, "keyboard on the map": keyThroughTheMap, "keyboard on the table": keyThroughTheTable,
		"themes": switchThemes, "no script": readWithoutScript, "policy": runIntoThePolicy, "phone": fitAPhone,
	} {
		t.Run(name, func(t *testing.T) { test(openTab(browser, t, page)) })
	}
	t.Run("diff", func(t *testing.T) {
		onePin := heaptest.ThreePins()
		onePin.Pins = 1
		files.save(t, "old", onePin)
		files.save(t, heaptest.HostileName, heaptest.ThreePins()) // the page shows the file's name too
		b := openTab(browser, t, files.page(t, "diff", "old", heaptest.HostileName))
		b.expect("h1", "2 pinned objects added, 0 released, 1 kept")
		b.expect("#changes", "Apple.Draw", shownName, "+8 kB")
		b.expect("#trend figcaption", "40 kB", "24 kB")
		b.tabTo("#map1 canvas")
		b.press(kb.ArrowRight + kb.ArrowRight)
		b.expect("#map1 .tip", shownName)
		expectNoInjection(b)
	})
}

func expectNoInjection(b *tab) {
	b.Helper()
	if evaluate[bool](b, `document.images.length > 0 || document.title == "broken" || /[\x1b\u202e]/.test(document.body.innerText)`) {
		b.Error("a name from the heap acted as markup, or as a control code")
	}
}

func pointAtTheMap(b *tab) {
	pointAt := func(offset float64) {
		x, y := b.placeOnMap(offset / 40_000)
		b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	}
	pointAt(4_000)
	b.expect(".tip", "9 kB trapped", "at 0x7f0000000000", "Buffer, 1 kB", "0x7f0000002328", "Zebra.Read", "static Owner of Zebra.Read")
	pointAt(12_000)
	b.expect(".tip", "8 kB trapped", shownName+", 2 kB")
	expectNoInjection(b)
	pointAt(36_000)
	if tip := b.seen(".tip"); tip != "10 kB live at 0x7f0000030000" {
		b.Errorf("the tip on live objects is %q", tip)
	}

	// What is under the pointer stays there as the map zooms.
	x, y := b.placeOnMap(22_000.0 / 40_000)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.expect(".controls output", "10 kB of 40 kB in view")
	b.press(kb.Escape)
	b.do(chromedp.MouseClickXY(x, y))
	b.expect(".tip", "7 kB trapped", "Apple.Draw")
	b.do(chromedp.Click(chromedp.CSS(".tip button")))
	b.expect("#pins .detail", "static Owner of Apple.Draw")
}

func keyThroughTheMap(b *tab) {
	b.tabTo(".plot canvas")
	for _, site := range []string{"Zebra.Read", "Mango", "Apple.Draw", "Apple.Draw"} {
		b.press(kb.ArrowRight)
		b.expect(".tip", site)
	}
	b.press("+++")
	b.expect(".controls output", "5 kB of 40 kB in view")
	b.press(kb.End)
	b.expect(".tip", "10 kB live")
	b.press("0")
	if b.seen(".controls output") != "" {
		b.Error("0 does not reset the zoom")
	}
	b.press(kb.Home)
	b.pressEnter()
	b.expect(":focus", "Zebra.Read")
	b.expect("#pins .detail", "static Owner of Zebra.Read", "Buffer", "Main")
}

func keyThroughTheTable(b *tab) {
	expectOrder := func(want string) {
		b.Helper()
		var initials string
		for name := range strings.SplitSeq(b.seen("#pins .opener"), "|") {
			initials += name[:min(len(name), 1)]
		}
		if initials != want {
			b.Errorf("the groups are %q, want %q", initials, want)
		}
	}
	expectOrder("ZMA")
	b.tabTo("#pins input")
	b.press("main BITMAP")
	expectOrder("A")
	b.expect("#pins [role=status]", "1 of 3")
	b.press(strings.Repeat(kb.Backspace, 6))
	b.tabTo("#pins th:first-child button")
	b.pressEnter()
	expectOrder("AMZ")
	b.pressEnter()
	expectOrder("ZMA")
	b.tabTo("#pins th:nth-child(5) button")
	b.press(" ")
	expectOrder("AMZ") // by size, largest first

	b.tabTo("#g1 .opener")
	if b.seen(".detail") != "" {
		b.Error("a group is open from the start")
	}
	b.pressEnter()
	b.expect("#g1 .paths", shownName)
	b.expect("#g1 .stacks", "Mango"+shownName, "Main")
	expectNoInjection(b)
}

func switchThemes(b *tab) {
	colors := func() (page string) {
		b.Helper()
		for kind, offset := range map[string]float64{"pinned": 28_500, "live": 36_000} {
			if got, want := b.colorOnMap(offset/40_000), evaluate[string](b, `themeColor("`+kind+`")`); got != want {
				b.Errorf("%s bytes are drawn in %s, want %s", kind, got, want)
			}
		}
		return evaluate[string](b, "getComputedStyle(document.body).backgroundColor")
	}
	prefer := func(scheme string) string {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		b.must(err)
		b.do(chromedp.Reload())
		return colors()
	}
	light, dark := prefer("light"), prefer("dark")
	b.tabTo("#theme")
	b.pressEnter()
	if light == dark || colors() != light {
		b.Errorf("light is %s and dark %s, and the switch gives %s", light, dark, colors())
	}
}

func readWithoutScript(b *tab) {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.must(err)
	b.do(chromedp.Reload())
	b.expect("#verdict", "3 pinned objects", "24 kB")
	b.expect("#plan", "Zebra.Read", "9 kB")
	b.expect("#pins .detail", "static Owner of Apple.Draw")
	if b.seen("button") != "" {
		b.Errorf("buttons that do nothing are shown: %s", b.seen("button"))
	}
}

// runIntoThePolicy does what a name would, if it ever got past the escaping.
func runIntoThePolicy(b *tab) {
	ran := evaluate[bool](b, `new Promise((done) => {
		document.body.insertAdjacentHTML("beforeend", '<img src="missing.png" onerror="window.ran = true">');
		document.images[0].addEventListener("error", () => setTimeout(() => done(!!window.ran), 100));
	})`)
	if complaints := b.takeComplaints(); ran || !strings.Contains(complaints, "img-src") || !strings.Contains(complaints, "script-src") {
		b.Errorf("the handler ran: %t; the browser said: %s", ran, complaints)
	}
}

func fitAPhone(b *tab) {
	b.do(chromedp.EmulateViewport(380, 700), chromedp.Reload())
	if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 380 {
		b.Errorf("the page is %d pixels wide", width)
	}
}
