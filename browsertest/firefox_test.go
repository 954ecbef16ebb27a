package browsertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// Firefox can look up no host, and shows nothing of its own.
const firefoxPreferences = `
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.newtab.preload", false);
`

// A firefox is driven by WebDriver BiDi (https://www.w3.org/TR/webdriver-bidi/),
// which it speaks by itself: JSON commands and answers over a WebSocket.
type firefox struct {
	socket     *websocket.Conn
	lastID     int
	complaints *complaints // of the tab that is open
}

// An object is the parameters of a command, whose shapes the protocol defines.
type object map[string]any

func startFirefox(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("firefox-esr")
	if err != nil {
		heaptest.Missing(t, "firefox-esr")
	}
	profile := t.TempDir()
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o666); err != nil {
		t.Fatal(err)
	}
	process := exec.Command(path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	process.Env = append(os.Environ(), "HOME="+profile)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	f := &firefox{complaints: new(complaints)}
	t.Cleanup(func() { f.stop(process) })

	f.socket, err = dialFirefox(t.Context(), profile)
	if err != nil {
		t.Fatal(err)
	}
	f.socket.SetReadLimit(-1)
	if err := errors.Join(f.do("session.new", object{"capabilities": object{}}), f.do("session.subscribe", object{"events": []string{"log.entryAdded"}})); err != nil {
		t.Fatal(err)
	}
	return f
}

// dialFirefox waits until Firefox has written its port into its profile.
func dialFirefox(ctx context.Context, profile string) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var server struct {
		Port int `json:"ws_port"`
	}
	for ; server.Port == 0; time.Sleep(50 * time.Millisecond) {
		if ctx.Err() != nil {
			return nil, errors.New("firefox-esr did not start")
		}
		data, _ := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		_ = json.Unmarshal(data, &server) // it may be missing, or half written
	}
	socket, _, err := websocket.Dial(ctx, fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port), nil)
	return socket, err
}

// stop lets Firefox close its own helpers, and kills it only if it does not.
func (f *firefox) stop(process *exec.Cmd) {
	kill := func() { _ = process.Process.Kill() } // it may have ended already
	if f.socket == nil || f.do("browser.close", object{}) != nil {
		kill()
	}
	defer time.AfterFunc(patience, kill).Stop()
	_ = process.Wait() // its exit code says nothing about the page
	if f.socket != nil {
		_ = f.socket.CloseNow()
	}
}

// call sends a command, and notes the page's errors until the answer comes.
func (f *firefox) call(method string, parameters object) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	f.lastID++
	if err := wsjson.Write(ctx, f.socket, object{"id": f.lastID, "method": method, "params": parameters}); err != nil {
		return nil, err
	}
	for {
		var message struct {
			ID             int
			Error, Message string
			Result         json.RawMessage
			Params         struct{ Level, Text string }
		}
		switch err := wsjson.Read(ctx, f.socket, &message); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", method, err)
		case message.Error != "":
			return nil, fmt.Errorf("%s: %s: %s", method, message.Error, message.Message)
		case message.ID == f.lastID:
			return message.Result, nil
		case message.Params.Level == "error":
			f.complaints.add("error: " + message.Params.Text)
		}
	}
}

func (f *firefox) do(method string, parameters object) error {
	_, err := f.call(method, parameters)
	return err
}

type firefoxTab struct {
	*firefox
	context string
}

func (f *firefox) newTab(t *testing.T, complaints *complaints) driver {
	t.Helper()
	f.complaints = complaints
	var tab struct{ Context string }
	result, err := f.call("browsingContext.create", object{"type": "tab"})
	if err == nil {
		err = json.Unmarshal(result, &tab)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.do("browsingContext.close", object{"context": tab.Context}); err != nil {
			t.Error(err)
		}
	})
	return firefoxTab{f, tab.Context}
}

func (f firefoxTab) navigate(url string) error {
	return f.do("browsingContext.navigate", object{"context": f.context, "url": url, "wait": "complete"})
}

func (f firefoxTab) reload() error {
	return f.do("browsingContext.reload", object{"context": f.context, "wait": "complete"})
}

func (f firefoxTab) resize(width, height int) error {
	return f.do("browsingContext.setViewport", object{"context": f.context, "viewport": object{"width": width, "height": height}})
}

func (f firefoxTab) print() error { return f.do("browsingContext.print", object{"context": f.context}) }

func (f firefoxTab) evaluate(expression string) (string, error) {
	data, err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.context}, "awaitPromise": true})
	if err != nil {
		return "", err
	}
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return "", err
	}
	if answer.ExceptionDetails != nil {
		return "", errors.New(answer.ExceptionDetails.Text)
	}
	return answer.Result.Value, nil
}

func (f firefoxTab) perform(device string, actions ...object) error {
	return f.do("input.performActions", object{"context": f.context, "actions": []object{{"type": device, "id": device, "actions": actions}}})
}

var buttonDown, buttonUp = object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0}

func pointerMove(to point) object {
	return object{"type": "pointerMove", "x": math.Round(to.X), "y": math.Round(to.Y)}
}

func (f firefoxTab) moveTo(at point) error { return f.perform("pointer", pointerMove(at)) }

func (f firefoxTab) click(at point, times int) error {
	actions := []object{pointerMove(at)}
	for range times {
		actions = append(actions, buttonDown, buttonUp)
	}
	return f.perform("pointer", actions...)
}

func (f firefoxTab) drag(from, to point) error {
	return f.perform("pointer", pointerMove(from), buttonDown, pointerMove(to), buttonUp)
}

func keyDown(key string) object { return object{"type": "keyDown", "value": key} }
func keyUp(key string) object   { return object{"type": "keyUp", "value": key} }

func (f firefoxTab) press(key rune) error {
	return f.perform("key", keyDown(string(key)), keyUp(string(key)))
}

func (f firefoxTab) paste() error {
	return f.perform("key", keyDown(keyControl), keyDown("v"), keyUp("v"), keyUp(keyControl))
}
