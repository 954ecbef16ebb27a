package source_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

func openImage(t *testing.T, spec string, stdin []byte) (*source.Image, error) {
	t.Helper()
	in, err := source.Open(spec, source.Options{Stdin: bytes.NewReader(stdin)})
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	return in.Image(t.Context())
}

func TestUnpinChangesOnlyThePin(t *testing.T) {
	for _, bits := range []int{32, 64} {
		b := spurtest.New(spurtest.Squeak, bits)
		small, large, other := b.String("a").Pin(), b.ByteArray(make([]byte, 5000)).Pin(), b.ByteArray(make([]byte, 5000)).Pin()
		b.Segment(1 << 20)
		b.String("stays").Pin()
		hole := b.Hole(64)
		surround := func(file []byte) []byte { return append(append(bytes.Repeat([]byte("#"), 512), file...), "trailer"...) }
		image, err := openImage(t, "-", surround(b.File()))
		if err != nil {
			t.Fatal(err)
		}
		for _, address := range []uint64{small.Address, large.Address, other.Start} {
			if err := image.Unpin(snapshot.Address(address)); err != nil {
				t.Fatal(err)
			}
		}
		for address, want := range map[uint64]string{
			small.Address: "not pinned", small.Address + 8: "no object", hole.Address: "no object",
			b.HiddenRoots.Slots[4099].(*spurtest.Object).Address: "the VM's own",
		} {
			if err := image.Unpin(snapshot.Address(address)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		small.Bits, large.Bits, other.Bits = 0, 0, 0
		if files := image.Files(); len(files) != 1 || !bytes.Equal(files[0].Data, surround(b.File())) {
			t.Errorf("%d bits: the copy differs from an image built without those pins", bits)
		}
	}
}

func TestUnpinComposedImage(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	b.Segment(4096)
	pinned := b.String("a").Pin()
	dir := t.TempDir()
	if err := os.CopyFS(dir, b.Dir()); err != nil {
		t.Fatal(err)
	}
	image, err := openImage(t, dir, nil)
	if err == nil {
		err = image.Unpin(snapshot.Address(pinned.Address))
	}
	if err != nil {
		t.Fatal(err)
	}
	pinned.Bits = 0
	want := b.Dir()
	for _, file := range image.Files() {
		if !bytes.Equal(file.Data, want[file.Name].Data) {
			t.Errorf("%s differs from that of an image built without the pin", file.Name)
		}
		delete(want, file.Name)
	}
	if len(want) > 0 {
		t.Errorf("%d files were not copied", len(want))
	}
}

func TestImageCanBeSentAgain(t *testing.T) {
	b := spurtest.New(spurtest.Cuis, 32)
	pinned := b.Array(b.Forward(b.True)).Pin()
	image, err := openImage(t, "-", b.File())
	if err != nil {
		t.Fatal(err)
	}
	capture := heaptest.NewCapture()
	for _, err := range []error{image.Send(t.Context(), capture), image.Unpin(snapshot.Address(pinned.Address)), image.Send(t.Context(), capture)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	before, after := capture.Heaps[0], capture.Heaps[1]
	if len(after.Pins) != len(before.Pins)-1 || after.Problems[0] != before.Problems[0] {
		t.Errorf("before: %v %v; after: %v %v", before.Pins, before.Problems, after.Pins, after.Problems)
	}
}

func TestOnlyAWholeImageIsCopied(t *testing.T) {
	file := spurtest.New(spurtest.Pharo, 64).File()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(file); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	flipped := bytes.Clone(packed.Bytes())
	flipped[len(flipped)-6] ^= 1
	for name, test := range map[string]struct {
		input []byte
		want  string
	}{
		"cut off":      {file[:len(file)-100], "cut off"},
		"bad checksum": {flipped, "checksum"},
		"cut wrapper":  {packed.Bytes()[:packed.Len()-2], "cut off"},
	} {
		if _, err := openImage(t, "-", test.input); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
