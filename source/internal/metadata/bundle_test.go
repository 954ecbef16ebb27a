package metadata

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"slices"
	"testing"
)

// smallBundle holds one file as it is, and one packed. Package live reads a bundle that the SDK made.
func smallBundle(t testing.TB, plain, packed string) []byte {
	var deflated bytes.Buffer
	w, err := flate.NewWriter(&deflated, flate.BestSpeed)
	must(t, err)
	_, err = w.Write([]byte(packed))
	must(t, err)
	must(t, w.Close())
	words := func(values ...int) (data []byte) {
		for _, value := range values {
			data = binary.LittleEndian.AppendUint64(data, uint64(value))
		}
		return data
	}
	const start = 8 + len(bundleMarker)
	return slices.Concat(
		words(start+len(plain)+deflated.Len()), bundleMarker[:], []byte(plain), deflated.Bytes(),
		words(6), []byte("\x02\x00\x00\x00\x02id"), words(0, 0, 0, 0, 0),
		words(start, len(plain), 0), []byte("\x01\x05A.dll"),
		words(start+len(plain), len(packed), deflated.Len()), []byte("\x01\x09lib/B.dll"),
	)
}

func TestBundle(t *testing.T) {
	b := ParseBundle(smallBundle(t, "first", "second"))
	if string(b.Assembly("A.dll")) != "first" || string(b.Assembly("B.dll")) != "second" || b.Assembly("C.dll") != nil {
		t.Errorf("got %q and %q", b.Assembly("A.dll"), b.Assembly("B.dll"))
	}
}

func FuzzBundle(f *testing.F) {
	f.Add(smallBundle(f, "first", "second"))
	f.Fuzz(func(t *testing.T, data []byte) {
		b := ParseBundle(data)
		for name, file := range b.files {
			if got := b.Assembly(name); uint64(len(got)) > file.size {
				t.Errorf("%s has %d bytes, and should have %d", name, len(got), file.size)
			}
		}
	})
}
