package browsertest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// startBrowser starts a headless Chromium that makes no connections of its own.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		heaptest.Missing(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1200, 2000))
	ctx, stopClock := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopBrowser := chromedp.NewContext(ctx)
	t.Cleanup(func() { stopBrowser(); stopAllocator(); stopClock() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// A tab shows one page. Its test fails if the page makes a request, throws, or
// runs into its own security policy.
type tab struct {
	*testing.T
	ctx context.Context
	url string

	mu         sync.Mutex
	complaints []string
}

func openTab(browser context.Context, t *testing.T, page string) *tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	ctx, closeTab := chromedp.NewContext(browser)
	b := &tab{T: t, ctx: ctx, url: (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()}
	t.Cleanup(func() {
		closeTab()
		if complaints := b.takeComplaints(); complaints != "" {
			t.Error(complaints)
		}
	})
	b.must(chromedp.Listen(ctx, b.noteComplaint))
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.must(err)
	b.do(chromedp.Navigate(b.url))
	return b
}

// noteComplaint keeps each event that should fail the test.
func (b *tab) noteComplaint(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != b.url && e.Request.URL != "data:," {
			b.complaints = append(b.complaints, "request: "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, "exception: "+e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.complaints = append(b.complaints, "error: "+e.Entry.Text)
		}
	}
}

func (b *tab) takeComplaints() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := strings.Join(b.complaints, "\n")
	b.complaints = nil
	return text
}

func (b *tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *tab, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

// seen returns the text of the visible elements that match, with "|" between them.
func (b *tab) seen(selector string) string {
	b.Helper()
	return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join("|")`, selector))
}

func (b *tab) expect(selector string, parts ...string) {
	b.Helper()
	text := b.seen(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.Errorf("%s shows %q, which lacks %q", selector, text, part)
		}
	}
}

func (b *tab) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// pressEnter sends the key and its text as one event, as a keyboard does, so that
// a page that handles the key suppresses the text.
func (b *tab) pressEnter() {
	b.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	b.must(err)
}

// tabTo presses Tab until the focus is on an element that matches.
func (b *tab) tabTo(selector string) {
	b.Helper()
	for range 50 {
		b.press("\t")
		if evaluate[bool](b, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			return
		}
	}
	b.Fatalf("the keyboard cannot reach %s", selector)
}

// placeOnMap returns where in the window a fraction of the first space is drawn.
func (b *tab) placeOnMap(fraction float64) (x, y float64) {
	b.Helper()
	point := evaluate[[2]float64](b, fmt.Sprintf(`{
		const box = document.querySelector(".plot canvas").getBoundingClientRect(), along = %v * box.height / ROW;
		[box.left + along %% 1 * box.width, box.top + (Math.floor(along) + 0.6) * ROW] }`, fraction))
	return point[0], point[1]
}

// colorOnMap returns the colour drawn at a fraction of the first space, as CSS writes it.
func (b *tab) colorOnMap(fraction float64) string {
	b.Helper()
	x, y := b.placeOnMap(fraction)
	return evaluate[string](b, fmt.Sprintf(`{
		const canvas = document.querySelector(".plot canvas"), box = canvas.getBoundingClientRect();
		"rgb(" + canvas.getContext("2d").getImageData(%v - box.left, %v - box.top, 1, 1).data.slice(0, 3).join(", ") + ")" }`, x, y))
}
