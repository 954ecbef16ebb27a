package browsertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// A tab is one test's window on the pages of a workspace. The test fails if a page
// makes a request, throws, or runs into its own security policy.
//
// Each check waits for its condition, so no test depends on how fast the browser is.
type tab struct {
	*testing.T
	driver     driver
	files      workspace
	complaints *complaints
}

func newTab(t *testing.T, in browser, files workspace) *tab {
	t.Helper()
	b := &tab{T: t, files: files, complaints: new(complaints)}
	t.Cleanup(func() {
		if text := b.complaints.take(); text != "" {
			t.Error(text)
		}
	})
	b.driver = in.newTab(t, b.complaints)
	return b
}

func (b *tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// open shows the page that a heapsnap command writes.
func (b *tab) open(args ...string) {
	b.Helper()
	b.visit(b.files.page(b.T, args...))
	b.resize(1280)
}

func (b *tab) visit(url string) {
	b.Helper()
	b.must(b.driver.navigate(url))
	b.until(fmt.Sprintf(`location.href === new URL(%q).href && document.readyState === "complete"`, url))
}

func (b *tab) reload() {
	b.Helper()
	b.run("window.isOld = true")
	b.must(b.driver.reload())
	b.until(`!window.isOld && document.readyState === "complete"`)
}

func (b *tab) resize(width int) {
	b.Helper()
	b.must(b.driver.resize(width, 800))
	b.until(fmt.Sprint("innerWidth === ", width))
	b.run("await new Promise(requestAnimationFrame)") // the resize event comes before a frame
}

// prelude is for every script: all returns the visible elements that match, and one the first.
const prelude = `const all = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
	const one = (selector) => all(selector)[0], box = (selector) => one(selector).getBoundingClientRect();`

func tryEvaluate[T any](b *tab, body string) (value T, err error) {
	text, err := b.driver.evaluate(fmt.Sprintf("(async () => { %s\n%s })().then((value) => JSON.stringify(value ?? null))", prelude, body))
	if err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

// evaluate returns what the body of a function returns.
func evaluate[T any](b *tab, body string) T {
	b.Helper()
	value, err := tryEvaluate[T](b, body)
	b.must(err)
	return value
}

func (b *tab) run(statements string) {
	b.Helper()
	evaluate[*struct{}](b, statements)
}

// await repeats a check until it has no fault. A script may fail while a page loads.
func (b *tab) await(check func() error) {
	b.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(20 * time.Millisecond) {
		late := time.Now().After(deadline)
		if err := check(); err == nil || late {
			b.must(err)
			return
		}
	}
}

// until waits for an expression to be true.
func (b *tab) until(condition string) {
	b.Helper()
	b.await(func() error {
		holds, err := tryEvaluate[bool](b, "return !!("+condition+")")
		if err == nil && !holds {
			return fmt.Errorf("this does not hold: %s", condition)
		}
		return err
	})
}

// seen returns the text of the visible elements that match, with "|" between them.
func (b *tab) seen(selector string) (string, error) {
	return tryEvaluate[string](b, fmt.Sprintf(`return all(%q).map((e) => e.innerText.trim()).join("|")`, selector))
}

// expect waits until what matches shows all of some texts.
func (b *tab) expect(selector string, parts ...string) {
	b.Helper()
	b.await(func() error {
		text, err := b.seen(selector)
		for _, part := range parts {
			if err == nil && !strings.Contains(text, part) {
				return fmt.Errorf("%s shows %q, which lacks %q", selector, text, part)
			}
		}
		return err
	})
}

// expectExactly waits until what matches shows one text, which is "" for nothing.
func (b *tab) expectExactly(selector, want string) {
	b.Helper()
	b.await(func() error {
		text, err := b.seen(selector)
		if err == nil && text != want {
			return fmt.Errorf("%s shows %q, want %q", selector, text, want)
		}
		return err
	})
}

// expectAtTop waits until a section starts just below the menus.
func (b *tab) expectAtTop(selector string) {
	b.Helper()
	b.until(fmt.Sprintf("box(%[1]q).top >= box('.bar').bottom && box(%[1]q).top < 80", selector))
}

func (b *tab) press(keys string) {
	b.Helper()
	for _, key := range keys {
		b.must(b.driver.press(key))
	}
}

// tabTo presses Tab until the focus is on an element that matches.
func (b *tab) tabTo(selector string) {
	b.Helper()
	for range 60 {
		b.press(keyTab)
		if evaluate[bool](b, fmt.Sprintf("return document.activeElement.matches(%q)", selector)) {
			return
		}
	}
	b.Fatalf("the keyboard cannot reach %s", selector)
}

// reach scrolls to the first visible element that matches and has a text, and returns its middle.
func (b *tab) reach(selector, text string) point {
	b.Helper()
	find := fmt.Sprintf("all(%q).find((e) => e.textContent.includes(%q))", selector, text)
	b.until(find)
	// A browser may still scroll for earlier input, so this goes on until the target has stood still.
	return evaluate[point](b, `const target = `+find+`, topOf = () => target.getBoundingClientRect().top;
		for (let still = 0; still < 3; ) {
			if (!target.closest(".bar") && (topOf() < 100 || topOf() > innerHeight - 60)) target.scrollIntoView({ block: "center" });
			const top = topOf();
			await new Promise(requestAnimationFrame);
			still = topOf() === top ? still + 1 : 0;
		}
		const { x, y, width, height } = target.getClientRects()[0];
		return { X: x + width / 2, Y: y + height / 2 }`)
}

func (b *tab) click(selector, text string) {
	b.Helper()
	b.must(b.driver.click(b.reach(selector, text), 1))
}

// doubleClick tries again if the machine was so busy that the browser saw two single clicks.
func (b *tab) doubleClick(at point) {
	b.Helper()
	b.run(`window.sawDoubleClick = false; addEventListener("dblclick", () => (window.sawDoubleClick = true), { once: true })`)
	b.await(func() error {
		b.must(b.driver.moveTo(point{at.X + 1, at.Y})) // so that the clicks are counted afresh
		b.must(b.driver.click(at, 2))
		if !evaluate[bool](b, "await new Promise(requestAnimationFrame); return window.sawDoubleClick") {
			return errors.New("the browser sees no double click")
		}
		return nil
	})
}

// fill replaces the text of an input, by typing.
func (b *tab) fill(selector, keys string) {
	b.Helper()
	b.run(fmt.Sprintf("one(%[1]q).focus(); one(%[1]q).select()", selector))
	b.press(keyBackspace + keys)
}

func (b *tab) back() {
	b.Helper()
	b.run("setTimeout(() => history.back())")
}

// chromium returns the driver, for the tests that need what only Chromium's protocol offers.
func (b *tab) chromium() chromiumTab { return b.driver.(chromiumTab) }
