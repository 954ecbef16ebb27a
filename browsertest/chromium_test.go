package browsertest

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

type chromium struct{ ctx context.Context }

// startChromium starts a headless Chromium that can look up no host.
func startChromium(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		heaptest.Missing(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopBrowser := chromedp.NewContext(ctx)
	t.Cleanup(func() { stopBrowser(); stopAllocator() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return chromium{ctx}
}

type chromiumTab struct{ ctx context.Context }

func (c chromium) newTab(t *testing.T, complaints *complaints) driver {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(c.ctx)
	t.Cleanup(closeTab)
	err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Type != "Document" && e.Request.URL != "data:," {
				complaints.add("request: " + e.Request.URL)
			}
		case *runtime.EventExceptionThrown:
			complaints.add("exception: " + e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" {
				complaints.add("error: " + e.Entry.Text)
			}
		}
	})
	if err == nil {
		_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	return chromiumTab{ctx}
}

func (c chromiumTab) do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

func (c chromiumTab) navigate(url string) error { return c.do(chromedp.Navigate(url)) }
func (c chromiumTab) reload() error             { return c.do(chromedp.Reload()) }

func (c chromiumTab) resize(width, height int) error {
	return c.do(chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromiumTab) evaluate(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromiumTab) moveTo(at point) error {
	return c.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y))
}

func (c chromiumTab) click(at point, times int) error {
	err := c.moveTo(at)
	for count := 1; count <= times && err == nil; count++ {
		err = c.do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(count)))
	}
	return err
}

func (c chromiumTab) drag(from, to point) error {
	return c.do(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, from.X, from.Y),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, from.X, from.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, to.X, to.Y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, to.X, to.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
}

var chromiumKeys = map[string]string{
	keyBackspace: kb.Backspace, keyTab: kb.Tab, keyEscape: kb.Escape, keyEnd: kb.End, keyHome: kb.Home, keyLeft: kb.ArrowLeft, keyRight: kb.ArrowRight,
}

// press sends a key and its text as one event, as a keyboard does, so that a page
// that handles the key suppresses the text.
func (c chromiumTab) press(key rune) error {
	if named, ok := chromiumKeys[string(key)]; ok {
		return c.do(chromedp.KeyEvent(named))
	}
	event := input.DispatchKeyEventParams{Type: "keyDown", Key: string(key), Text: string(key)}
	if string(key) == keyEnter {
		event.Key, event.Text, event.WindowsVirtualKeyCode = "Enter", "\r", '\r'
	}
	if _, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, event); err != nil {
		return err
	}
	event.Type, event.Text = "keyUp", ""
	_, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, event)
	return err
}

func (c chromiumTab) paste() error {
	_, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{"paste"}})
	return err
}

func (c chromiumTab) print() error {
	_, err := chromedp.Call(c.ctx, page.PrintToPDF, page.PrintToPDFParams{})
	return err
}

// emulate sets the medium, which may be "", and the system's colour scheme.
func (c chromiumTab) emulate(medium, scheme string) error {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: medium, Features: features})
	return err
}

func (c chromiumTab) disableScripts() error {
	_, err := chromedp.Call(c.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	return err
}
