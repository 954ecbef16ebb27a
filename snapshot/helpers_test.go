package snapshot_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"reflect"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// fataler is what a test and a property have in common.
type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t fataler, records ...snapshot.Record) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	for _, record := range records {
		must(t, writer.Write(record))
	}
	must(t, writer.Close())
	return file.Bytes()
}

func capture(t fataler, records ...snapshot.Record) *heaptest.Capture {
	captured := heaptest.NewCapture()
	for _, record := range records {
		must(t, captured.Write(record))
	}
	return captured
}

func difference[T any](want, got T) string {
	if reflect.DeepEqual(want, got) {
		return ""
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(snapshot.Summary{}))
}

func tryRead(input io.Reader) (*heaptest.Capture, error) {
	captured := heaptest.NewCapture()
	return captured, snapshot.NewReader(input).Send(context.Background(), captured)
}

func read(t fataler, input io.Reader) *heaptest.Capture {
	t.Helper()
	captured, err := tryRead(input)
	must(t, err)
	return captured
}

// pipe returns a reader that cannot seek.
func pipe(data []byte) io.Reader { return bytes.NewBuffer(data) }

var encoder, encoderErr = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))

func compress(t fataler, plain []byte) []byte {
	t.Helper()
	must(t, encoderErr)
	return encoder.EncodeAll(plain, nil)
}

func decompress(t fataler, file []byte) []byte {
	t.Helper()
	plain, err := zstd.DecodeTo(nil, file)
	must(t, err)
	return plain
}

const (
	zstdMagic  = "\x28\xb5\x2f\xfd"
	indexMagic = "\x5a\x2a\x4d\x18"
)

// frames returns where the frames of a small file start, the signature first.
func frames(file []byte) []int {
	starts := []int{0}
	for i := range file {
		if bytes.HasPrefix(file[i:], []byte(zstdMagic)) || bytes.HasPrefix(file[i:], []byte(indexMagic)) {
			starts = append(starts, i)
		}
	}
	return starts
}

func flip(file []byte, bit int) []byte {
	spoilt := bytes.Clone(file)
	spoilt[bit/8] ^= 1 << (bit % 8)
	return spoilt
}

type countingReader struct {
	*bytes.Reader
	bytes int
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += n
	return n, err
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.Reader.ReadAt(p, offset)
	c.bytes += n
	return n, err
}

// recordHeap records one snapshot of a heap with a few types, neighbours, hubs
// and far references. It holds nothing for each object.
func recordHeap(r *snapshot.Recorder, objects int) {
	const base, size = 0x7f00_0000_0000, 32
	random := rand.New(rand.NewPCG(1, 2))
	types := []snapshot.TypeID{r.Type("Node"), r.Type("Entry"), r.Type("String")}
	r.BeginSnapshot(snapshot.SnapshotStart{})
	for i := range objects {
		address, kind := snapshot.Address(base+size*i), random.IntN(len(types))
		r.Object(address, size, types[kind], 0)
		for field, target := range []int{i + random.IntN(8), random.IntN(4), random.IntN(objects)}[:3-kind] {
			r.Edge(snapshot.Address(base+size*target), snapshot.Strong, snapshot.OffsetLabel(uint64(8+8*field)))
		}
	}
	r.EndSnapshot(snapshot.SnapshotEnd{})
}

// recordFile returns the file of what produce records.
func recordFile(t fataler, produce func(*snapshot.Recorder)) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	recorder := snapshot.NewRecorder(writer)
	produce(recorder)
	must(t, recorder.Flush())
	must(t, writer.Close())
	return file.Bytes()
}
