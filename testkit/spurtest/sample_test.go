package spurtest

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var update = flag.Bool("update", false, "rewrite the sample image")

// sample is the image of the manual's examples. A sound player keeps two pinned
// buffers, low in the heap, where they do no harm. Then, while 4 MB of other
// objects were alive, a foreign call pinned the name of its library.
func sample() []byte {
	b := New(Pharo, 64)
	player := b.Class("SoundPlayer", b.Kernel("Object"), "buffers")
	buffers := b.Array(b.ByteArray(make([]byte, 4096)).Pin(), b.ByteArray(make([]byte, 4096)).Pin())
	b.ClassVariable(player, "Default", b.New(player, buffers))
	library := b.Class("SoundLibrary", b.Kernel("Object"))
	fileName := b.Method(library, "fileName", nil)
	b.Method(library, "version", b.String("1.2"))

	b.Hole(4_000_000)
	fileName.Slots[1] = b.String("libsound.so").Pin()
	return b.File()
}

func TestSampleImageIsCurrent(t *testing.T) {
	path := heaptest.Repo(t, "testdata", "spur", "pinned-literal.image.zst")
	if *update {
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, encoder.EncodeAll(sample(), nil), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(heaptest.ReadFile(t, path), sample()) {
		t.Errorf("%s is stale; run: go test ./testkit/spurtest -update", path)
	}
}
