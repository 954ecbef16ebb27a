package spur

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// sample has some of everything.
func sample(dialect spurtest.Dialect, bits int) *spurtest.Builder {
	b := spurtest.New(dialect, bits)
	c := b.Class("Demo", b.Kernel("Object"), "field")
	b.Hole(4096)
	b.Segment(1 << 16)
	b.Hole(24)
	method := b.Method(c, "run", b.Array(b.Float(1), b.String("λ")).Pin(), b.CleanClosure(b.Block(b.Forward(b.String("x").Pin()))))
	b.Pragma(method, "tag:", b.Symbol("value").Pin())
	b.ActiveProcess.Set("suspendedContext", b.Context(nil, method, b.New(c), b.New(b.Kernel("Ephemeron"))))
	b.Mourn(b.ClassVariable(c, "Weak", b.New(b.Kernel("WeakArray"), b.True)))
	return b
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestRefusals(t *testing.T) {
	file := sample(spurtest.Pharo, 64).File()
	with := func(offset int, value uint64) []byte {
		changed := slices.Clone(file)
		put(changed, offset, value)
		return changed
	}
	for _, test := range []struct {
		file     []byte
		detected bool
		want     string
	}{
		{nil, false, "not a Spur image"},
		{[]byte("Nettrace\x14\x00\x00\x00"), false, "not a Spur image"},
		{binary.LittleEndian.AppendUint64(make([]byte, 512), 6521), false, "not a Spur image"},
		{binary.BigEndian.AppendUint32(nil, 6502), true, "pre-Spur image (format 6502)"},
		{binary.BigEndian.AppendUint64(nil, 68000), true, "pre-Spur image (format 68000)"},
		{binary.LittleEndian.AppendUint32(nil, 6505), true, "pre-Spur image (format 6505)"},
		{binary.LittleEndian.AppendUint32(nil, 68019), true, "early 64-bit"},
		{binary.BigEndian.AppendUint32(nil, 6521), true, "big-endian"},
		{file[:100], true, "cut off inside its header, at byte 100"},
		{file[:200], true, "cut off after 200 of its"},
		{with(4, 3), true, "claims to be 3 bytes"},
		{with(8, 1<<60), true, "bytes of objects"},
		{with(16, 3), true, "first segment"},
		{with(72, 1<<40), true, "first segment"},
		{with(128, 254<<56), true, "does not start with nil"},
	} {
		equal(t, "detected: "+test.want, Detect(test.file), test.detected)
		wantError(t, Read(t.Context(), bytes.NewReader(test.file), heaptest.Discard), test.want)
	}
}

func TestCutOffImageIsIncompleteOrAnError(t *testing.T) {
	file := sample(spurtest.Squeak, 32).File()
	whole, partial := read(t, file).objects, 0
	for length := len(file) - 1; length > 4; length -= 1 + (len(file)-length)/20 {
		if err := Read(t.Context(), bytes.NewReader(file[:length]), heaptest.Discard); err != nil {
			wantError(t, err, "cut off")
			continue
		}
		partial++
		v := read(t, file[:length])
		equal(t, "losses", v.losses(), []snapshot.LossKind{snapshot.LossCutOff})
		if v.Incomplete == "" || len(v.Problems)+len(v.Figures) > 0 {
			t.Fatalf("cut to %d bytes: incomplete %q, problems %v, figures %v", length, v.Incomplete, v.Problems, v.Figures)
		}
		for _, o := range v.Objects {
			if whole[o.Address].Size != o.Size {
				t.Fatalf("cut to %d bytes: the whole image has no %v", length, o)
			}
		}
	}
	if partial < 100 {
		t.Errorf("only %d cuts could be read", partial)
	}
}

func TestFailingReader(t *testing.T) {
	file := sample(spurtest.Cuis, 64).File()
	broken := errors.New("bad checksum")
	v := newView(t, func(to snapshot.Sink) error {
		return Read(t.Context(), io.MultiReader(bytes.NewReader(file), iotest.ErrReader(broken)), to)
	})
	equal(t, "losses", v.losses(), []snapshot.LossKind{snapshot.LossDamaged})
	equal(t, "says why", strings.Contains(v.Incomplete, "bad checksum"), true)
	wantError(t, Read(t.Context(), iotest.ErrReader(broken), heaptest.Discard), "bad checksum")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, Read(ctx, bytes.NewReader(file), heaptest.Discard), context.Canceled.Error())
}

func TestDamagedDirectory(t *testing.T) {
	replace := func(name, text string) func(fstest.MapFS) {
		return func(dir fstest.MapFS) { dir[name] = &fstest.MapFile{Data: []byte(text)} }
	}
	remove := func(name string) func(fstest.MapFS) { return func(dir fstest.MapFS) { delete(dir, name) } }
	for want, damage := range map[string]func(fstest.MapFS){
		"seg0.data":                       remove("seg0.data"),
		"seg1.ston":                       remove("seg1.ston"),
		"a .data file is missing":         remove("seg1.data"),
		"seg1.data is cut off after 3":    replace("seg1.data", "abc"),
		"header.ston is cut off":          replace("header.ston", "Header {\n\t#imageFormat : 680"),
		"image format 0 is unknown":       replace("header.ston", "Header {\n}"),
		"pre-Spur":                        replace("header.ston", "Header { #imageFormat : 6505 }"),
		"out of range":                    replace("seg1.ston", "Part { #dataSize : 99999999999999999999999 }"),
		"seg1.ston is damaged":            replace("seg1.ston", "Part { #dataSize : 4 }"),
		"seg0.data and seg1.data overlap": func(dir fstest.MapFS) { dir["seg1.ston"] = dir["seg0.ston"] },
	} {
		dir, capture := sample(spurtest.Pharo, 64).Dir(), heaptest.NewCapture()
		damage(dir)
		err := ReadDir(t.Context(), dir, capture)
		if err == nil {
			err = errors.New(capture.Heaps[0].Incomplete)
		}
		wantError(t, err, want)
	}
}

func TestClaimedSizeIsNotAllocated(t *testing.T) {
	file := sample(spurtest.Pharo, 64).File()
	put(file, 8, 1<<40)
	put(file, 72, 1<<40)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	v := read(t, file)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 16<<20 || v.Incomplete == "" {
		t.Errorf("allocated %d bytes; incomplete: %q", allocated, v.Incomplete)
	}
}

// Each of these would take minutes, or for ever, if a chain were walked from every link.
func TestLongAndCircularChains(t *testing.T) {
	const links = 100_000
	b := spurtest.New(spurtest.Pharo, 32)
	c := b.Class("Loop", nil, "field")
	c.Set("superclass", c)
	scope := c.Get("layout").(*spurtest.Object).Get("slotScope").(*spurtest.Object)
	scope.Set("parentScope", scope)
	instance, text := b.New(c, b.True), b.String("deep")
	block, array, forwarder := b.Block(text), text, text
	innermost := block
	for range links {
		block, array, forwarder = b.Block(block), b.Array(array), b.Forward(forwarder)
	}
	method := b.Method(c, "deep", forwarder, array, block)
	ring := b.Block()
	ring.Slots[1] = b.Block(ring)
	ring.Slots[1].(*spurtest.Object).Slots[2] = ring

	v := readSound(t, b)
	equal(t, "innermost block", v.owner(innermost), "method Loop>>deep")
	equal(t, "blocks in a ring", v.owner(ring), "method (no class)>>(no selector)")
	equal(t, "forwarded", v.objects[at(method)].Edges[0].Target, at(text))
	equal(t, "field", v.edges(instance)[0], "field strong True")
}

// FuzzSpur takes changes to an image, not an image: most of any valid one is
// tables, where a fuzzer's time would be lost. Each eight bytes of edits name a
// word and what to do to it.
func FuzzSpur(f *testing.F) {
	var builders []*spurtest.Builder
	var files [][]byte
	for i, dialect := range spurtest.Dialects {
		builders = append(builders, sample(dialect, 32<<(i%2)))
		files = append(files, builders[i].File())
		f.Add(uint8(i), uint32(0), []byte{})
		f.Add(uint8(i), uint32(100*i), []byte("\x07\x01\x02\x01\x30\x00\x00\x00\x90\x00\x00\x02\x07\xff\x00\x00"))
	}
	f.Fuzz(func(t *testing.T, which uint8, cut uint32, edits []byte) {
		i := int(which) % len(files)
		file := spoil(files[i], builders[i].Objects(), edits)
		file = file[:len(file)-int(cut)%len(file)]
		var addresses []snapshot.Address
		err := Read(t.Context(), bytes.NewReader(file), heaptest.SinkFunc(func(record snapshot.Record) error {
			if objects, ok := record.(snapshot.Objects); ok {
				addresses = append(addresses, objects.Addresses...)
			}
			return nil
		}))
		slices.Sort(addresses)
		if err == nil && len(slices.Compact(addresses)) != len(addresses) {
			t.Error("two objects have one address")
		}
	})
}

func spoil(file []byte, objects []*spurtest.Object, edits []byte) []byte {
	file = slices.Clone(file)
	object := func(at []byte) *spurtest.Object { return objects[int(binary.LittleEndian.Uint16(at))%len(objects)] }
	for edit := range slices.Chunk(edits[:len(edits)&^7], 8) {
		offset := (object(edit).Offset + 4*int(edit[2]%32)) % (len(file) - 8)
		switch edit[3] % 4 {
		case 0:
			copy(file[offset:], edit[4:])
		case 1:
			binary.LittleEndian.PutUint32(file[offset:], uint32(object(edit[4:]).Address))
		case 2:
			file[offset+int(edit[4]%8)] ^= edit[5]
		case 3:
			file[edit[4]%96] = edit[5]
		}
	}
	return file
}

func FuzzSpurDirectory(f *testing.F) {
	dir := sample(spurtest.Pharo, 64).Dir()
	f.Add(dir["header.ston"].Data, dir["seg1.ston"].Data, dir["seg1.data"].Data)
	f.Fuzz(func(t *testing.T, header, part, data []byte) {
		capture := heaptest.NewCapture()
		err := ReadDir(t.Context(), fstest.MapFS{
			"header.ston": {Data: header}, "seg0.ston": dir["seg0.ston"], "seg0.data": dir["seg0.data"],
			"seg1.ston": {Data: part}, "seg1.data": {Data: data},
		}, capture)
		if err == nil && len(capture.Heaps) != 1 {
			t.Error("no error, and no snapshot")
		}
	})
}

func BenchmarkRead(b *testing.B) {
	image := spurtest.New(spurtest.Pharo, 64)
	c := image.Class("Node", nil, "next", "name", "count")
	var next spurtest.Value
	for range 500_000 {
		next = image.New(c, next, image.String("some text"), spurtest.Int(1))
	}
	file := image.File()
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		if err := Read(b.Context(), bytes.NewReader(file), heaptest.Discard); err != nil {
			b.Fatal(err)
		}
	}
}

func TestWildClassIndexSizesNoTable(t *testing.T) {
	const marker = "the victim"
	b := spurtest.New(spurtest.Pharo11, 64)
	b.Global("Victim", b.String(marker))
	image := b.File()
	header := image[bytes.Index(image, []byte(marker))-8:]
	binary.LittleEndian.PutUint32(header, binary.LittleEndian.Uint32(header)|(1<<22-1))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if err := Read(t.Context(), bytes.NewReader(image), heaptest.Discard); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 {
		t.Errorf("an image of %d bytes took %d", len(image), used)
	}
}
