package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// wantOverrun writes past a buffer that ends at an offset of a file, and expects verify to
// name the buffer first, and little else.
func wantOverrun(t *testing.T, file []byte, end, length int, fill byte, buffer string, held string) {
	t.Helper()
	damaged := slices.Clone(file)
	copy(damaged[end:], bytes.Repeat([]byte{fill}, length))
	if bytes.Equal(damaged, file) {
		return
	}
	image, what := saveImage(t, damaged), fmt.Sprintf("%d bytes of %#x", length, fill)
	got := heapsnap("verify", image)
	want := "The first damage is just past the ByteArray at " + buffer + ". It is pinned, and " + held
	lead, _, _ := strings.Cut(oneLine(got.stdout), " The first")
	few := lead == "corrupt: the heap has 1 error." || lead == "corrupt: the heap has 2 errors."
	if got.code != exitFailed || !few || !strings.Contains(oneLine(got.stdout), want) {
		t.Errorf("%s: exit code %d, want %q:\n%.900s%s", what, got.code, want, got.stdout, got.stderr)
	}
	output := filepath.Join(t.TempDir(), "fixed.image")
	got = heapsnap("unpin", image, "--where", "all", "-o", output)
	if _, err := os.Stat(output); got.code != exitUsage || !strings.Contains(got.stderr, "corrupt") || err == nil {
		t.Errorf("%s: unpin gave exit code %d, and said %s", what, got.code, got.stderr)
	}
}

func TestAnOverrunNamesItsBuffer(t *testing.T) {
	// Each makes what lies just after the buffer.
	neighbours := map[string]func(b *spurtest.Builder) spurtest.Value{
		"a small object":  func(b *spurtest.Builder) spurtest.Value { return b.Array(spurtest.Int(1), b.True) },
		"a large array":   func(b *spurtest.Builder) spurtest.Value { return b.Array(make([]spurtest.Value, 400)...) },
		"a pinned buffer": func(b *spurtest.Builder) spurtest.Value { return b.ByteArray(make([]byte, 4600)).Pin() },
		"a small hole":    func(b *spurtest.Builder) spurtest.Value { b.Hole(96); return nil },
		"a large hole":    func(b *spurtest.Builder) spurtest.Value { b.Hole(100_000); return nil },
	}
	for name, neighbour := range neighbours {
		for _, bits := range []int{32, 64} {
			t.Run(fmt.Sprint(name, ", ", bits, " bits"), func(t *testing.T) {
				b := spurtest.New(spurtest.Cuis, bits)
				codec := b.New(b.Class("Codec", b.Kernel("Object"), "window"))
				others := b.Array()
				b.Global("Decoder", codec)
				b.Global("Others", others)
				buffer := b.ByteArray(make([]byte, 4096)).Pin()
				codec.Set("window", buffer)
				others.Slots = append(others.Slots, neighbour(b))
				for i := range 500 {
					others.Slots = append(others.Slots, b.Array(b.String(strconv.Itoa(i))))
				}
				file := b.File()
				for _, length := range []int{1, 8, 64} {
					for _, fill := range []byte{0, 'A', 0xff} {
						wantOverrun(t, file, buffer.Offset+8+4096, length, fill, addressOf(buffer), "held by Codec (field window). Its owner is global Decoder.")
					}
				}
			})
		}
	}
}

func TestAnOverrunIntoItsHolderOrTheBridge(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	class, first, last := b.Class("Codec", b.Kernel("Object"), "window"), b.Global("First", nil), b.Global("Last", nil)
	low := b.ByteArray(make([]byte, 4096)).Pin()
	first.Set("value", b.New(class, low))
	high := b.ByteArray(make([]byte, 4096)).Pin()
	last.Set("value", high)
	file := b.File()
	wantOverrun(t, file, low.Offset+8+4096, 8, 'A', addressOf(low), "held by global First.")
	wantOverrun(t, file, low.Offset+8+4096, 16, 'A', addressOf(low), "nothing that can be read holds it.")
	for _, length := range []int{1, 8, 64} {
		wantOverrun(t, file, high.Offset+8+4096, length, 'A', addressOf(high), "held by global Last.")
	}
}

func TestAnOverrunInARealImage(t *testing.T) {
	tried := 0
	for _, image := range spurtest.RealImages(t) {
		if !strings.HasPrefix(image.Name, "pins-") && image.Name != "cuis5-leak-32" {
			continue
		}
		file := heaptest.ReadFile(t, image.Path)
		// These have one segment, which follows the header and starts at the base that it gives.
		header, base := uint64(binary.LittleEndian.Uint32(file[4:])), uint64(binary.LittleEndian.Uint32(file[12:]))
		if strings.HasSuffix(image.Name, "64") {
			base = binary.LittleEndian.Uint64(file[16:])
		}
		for _, pin := range image.Second.PinnedObjects {
			if address, _ := strconv.ParseUint(pin.Address, 0, 64); pin.Bytes == 16+4096 && strings.Contains(pin.Show, "ByteArray") {
				for _, length := range []int{1, 8, 64} {
					wantOverrun(t, file, int(header+address-base)+8+4096, length, 'A', pin.Address, "")
					tried++
				}
			}
		}
	}
	if tried == 0 {
		t.Error("no image has a pinned buffer of 4 KiB")
	}
}
