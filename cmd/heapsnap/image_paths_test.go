package main

import (
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// wantText runs a command that must succeed, and looks for texts in what it prints.
func wantText(t *testing.T, args []string, texts ...string) string {
	t.Helper()
	got := heapsnap(args...)
	if got.code != 0 {
		t.Fatalf("heapsnap %s: exit code %d\n%s", strings.Join(args, " "), got.code, got.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(oneLine(got.stdout), oneLine(text)) {
			t.Errorf("heapsnap %s lacks %q:\n%s", strings.Join(args, " "), text, got.stdout)
		}
	}
	return got.stdout
}

func TestAPathGoesOnPastARecompiledMethod(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	player := b.Class("Player", b.Kernel("Object"))
	b.Method(player, "open")
	old := b.LooseMethod(player, "open", b.String("libsound.so").Pin())
	b.Global("OnQuit", b.New(b.Kernel("BlockClosure"), b.Context(nil, old, nil), spurtest.Int(30)))
	image := saveImage(t, b.File())

	wantText(t, []string{"paths", image}, `global OnQuit
		-> value: BlockClosure ([] in Player>>open)
		-> outerContext: Context (Player>>open)
		-> method: CompiledMethod (Player>>open, no longer installed)
		-> literal of Player>>open: ByteString "libsound.so"`)
	pin := runJSON[imagePins](t, 0, "pins", "--list", "--where", "literal and owner=OnQuit", image).Objects
	sameAs(t, "methods", pin[0].LiteralOf, []string{"Player>>open"})
}

func TestAPathGoesOnPastARemovedClass(t *testing.T) {
	b := spurtest.New(spurtest.Cuis, 32)
	plugin := b.Class("Plugin", b.Kernel("Object"))
	b.ClassVariable(plugin, "Buffer", b.ByteArray(make([]byte, 64)).Pin())
	b.RemoveGlobal(plugin)
	b.Global("Plugins", b.Array(b.New(plugin)))
	wantText(t, []string{"paths", saveImage(t, b.File())},
		"global Plugins", "class: Plugin class (Plugin, no longer installed)", "Association (Plugin.Buffer, no longer installed)")
}

func TestAPathNamesAProcessAndItsMethods(t *testing.T) {
	b := spurtest.New(spurtest.Squeak, 64)
	server := b.Class("Server", b.Kernel("Object"))
	serve := b.Context(nil, b.Method(server, "serve"), nil, b.ByteArray(make([]byte, 64)).Pin())
	read := b.Context(serve, b.Method(server, "read"), nil)
	wait := b.Context(read, b.Method(server, "wait"), nil)
	b.Global("Listener", b.New(b.Kernel("Process"), nil, wait, spurtest.Int(40), nil, b.String("HTTP")))
	wantText(t, []string{"paths", saveImage(t, b.File())}, `global Listener
		-> value: Process (HTTP)
		-> suspendedContext: Context (Server>>wait)
		-> sender: Context (Server>>read)
		-> sender: Context (Server>>serve)
		-> [1]: ByteArray`)
}

func TestAPinnedMethodIsNoLiteralOfItself(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	b.Hole(4 << 20)
	b.Method(b.Class("Player", b.Kernel("Object")), "callback").Pin()
	image := saveImage(t, b.File())
	for _, command := range [][]string{{"analyze"}, {"leaks"}, {"frag"}, {"pins", "--list"}, {"paths"}, {"top"}} {
		if text := wantText(t, append(command, image), "method Player>>callback"); strings.Contains(text, "literal of Player>>callback") {
			t.Errorf("%s calls the method its own literal:\n%s", command, text)
		}
	}
}
