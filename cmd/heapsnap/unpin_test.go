package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

type unpinResult struct {
	imagePins
	Unpinned  uint64
	Predicted uint64 `json:"predicted_file_bytes"`
}

// pinsCleared counts the bytes that differ, each of which must have lost the pin's bit alone.
func pinsCleared(t *testing.T, before, after []byte) (cleared uint64) {
	t.Helper()
	sameAs(t, "length", len(after), len(before))
	for i := range before {
		if before[i] == after[i] {
			continue
		}
		if cleared++; i%8 != 3 || before[i]-after[i] != spurtest.PinnedBit>>24 {
			t.Fatalf("byte %d went from %#x to %#x", i, before[i], after[i])
		}
	}
	return cleared
}

func TestUnpinRealImages(t *testing.T) {
	images := spurtest.RealImages(t)
	savedAs := map[string]string{"bloat-1-pinned-64": "bloat-2-unpinned-64", "cuis5-leak-32": "cuis5-unpinned-32"}
	fileBytes := make(map[string]uint64)
	for _, image := range images {
		fileBytes[image.Name] = image.FileBytes
	}
	for _, image := range images {
		if image.VM.Pinned == 0 {
			continue
		}
		t.Run(image.Name, func(t *testing.T) {
			t.Parallel()
			if image.Corrupt() {
				got := heapsnap("unpin", image.Path, "-o", filepath.Join(t.TempDir(), "out.image"))
				sameAs(t, "a corrupt image is refused", got.code, exitUsage)
				return
			}
			before, out := heaptest.ReadFile(t, image.Path), filepath.Join(t.TempDir(), "out.image")
			var literals uint64
			for _, p := range image.Second.PinnedObjects {
				literals += min(1, uint64(len(p.LiteralOf)))
			}
			sameAs(t, "literals", runJSON[unpinResult](t, 0, "unpin", image.Path, "-o", out).Unpinned, literals)
			sameAs(t, "bytes changed", pinsCleared(t, before, heaptest.ReadFile(t, out)), literals)
			sameAs(t, "literals left", runJSON[imagePins](t, 0, "pins", out, "--list", "--where", "literal").Objects, nil)

			all := runJSON[unpinResult](t, 0, "unpin", image.Path, "-o", out, "--where", "all")
			sameAs(t, "bytes changed for all", pinsCleared(t, before, heaptest.ReadFile(t, out)), image.VM.Pinned)
			after := runJSON[imageDiagnosis](t, 0, "analyze", out)
			sameAs(t, "pins, the VM's pins, trapped", []uint64{after.Pins.Objects, after.Pins.Runtime, after.Fragmentation.Trapped}, []uint64{0, 1, 0})
			if saved := fileBytes[savedAs[image.Name]]; saved > 0 && max(saved, all.Predicted)-min(saved, all.Predicted) > saved/1000 {
				t.Errorf("predicted a file of %d bytes, but the VM saved %d", all.Predicted, saved)
			}
		})
	}
}

// leakyImage has a pinned literal, a pinned buffer and pinned garbage, each above a hole.
func leakyImage() (b *spurtest.Builder, literal, buffer, garbage *spurtest.Object) {
	b = spurtest.New(spurtest.Pharo11, 64)
	method, global := b.Method(b.Kernel("Object"), "path", nil), b.Global("Buffer", nil)
	b.Hole(1000)
	buffer = b.ByteArray(make([]byte, 4096)).Pin()
	b.Segment(1 << 20)
	b.Hole(20_000)
	literal = b.String("libc.so").Pin()
	b.Hole(3000)
	garbage = b.String("dead").Pin()
	method.Slots[1], global.Slots[1] = literal, buffer
	return b, literal, buffer, garbage
}

func TestUnpinChoosesBySelector(t *testing.T) {
	for _, test := range []struct {
		where                    []string
		literal, buffer, garbage bool
		// The top hole and the garbage always go. A freed literal fits into the lowest hole.
		shrinks uint64
	}{
		{nil, true, false, false, 23_032},
		{[]string{"all"}, true, true, true, 24_016},
		{[]string{"owner=Buffer"}, false, true, false, 4016},
		{[]string{"type=ByteString", "value=dead"}, false, false, true, 3016},
		{[]string{"type=Form"}, false, false, false, 3016},
	} {
		b, literal, buffer, garbage := leakyImage()
		in, out := saveImage(t, b.File()), filepath.Join(t.TempDir(), "out.image")
		args := []string{"unpin", in, "-o", out}
		for _, where := range test.where {
			args = append(args, "--where", where)
		}
		result := runJSON[unpinResult](t, 0, args...)
		sameAs(t, "the input is as it was", bytes.Equal(heaptest.ReadFile(t, in), b.File()), true)
		sameAs(t, "the gain of saving", uint64(len(b.File()))-result.Predicted, test.shrinks)
		for o, unpinned := range map[*spurtest.Object]bool{literal: test.literal, buffer: test.buffer, garbage: test.garbage} {
			if unpinned {
				o.Bits = 0
			}
		}
		if !bytes.Equal(heaptest.ReadFile(t, out), b.File()) {
			t.Errorf("%v: the copy differs from an image built without those pins", test.where)
		}
	}
}

func TestUnpinComposedImage(t *testing.T) {
	b, literal, _, _ := leakyImage()
	b.Permanently(func() { b.Array(literal) })
	in, out := t.TempDir(), filepath.Join(t.TempDir(), "out.image")
	if err := os.CopyFS(in, b.Dir()); err != nil {
		t.Fatal(err)
	}
	sameAs(t, "unpinned", runJSON[unpinResult](t, 0, "unpin", in, "-o", out).Unpinned, 1)
	literal.Bits = 0
	for name, want := range b.Dir() {
		if !bytes.Equal(heaptest.ReadFile(t, filepath.Join(out, name)), want.Data) {
			t.Errorf("%s differs from that of an image built without the pin", name)
		}
	}
	sameAs(t, "onto the input", heapsnap("unpin", in, "-o", in).code, exitUsage)
}

func TestUnpinThroughPipes(t *testing.T) {
	b, literal, _, _ := leakyImage()
	got := heapsnapWithInput(b.File(), "unpin", "-", "-o", "-")
	literal.Bits = 0
	if got.code != 0 || got.stdout != string(b.File()) || !strings.Contains(got.stderr, "Object>>path") {
		t.Errorf("exit code %d, %d bytes, report %q", got.code, len(got.stdout), got.stderr)
	}
}

func TestUnpinWritesNothingForHalfAnImage(t *testing.T) {
	b, _, _, _ := leakyImage()
	file, dir := b.File(), t.TempDir()
	got := heapsnapWithInput(file[:len(file)-20], "unpin", "-", "-o", filepath.Join(dir, "out.image"))
	if left, _ := os.ReadDir(dir); got.code != exitUsage || !strings.Contains(got.stderr, "cut off") || len(left) > 0 {
		t.Errorf("exit code %d, message %q, files %v", got.code, got.stderr, left)
	}
}
