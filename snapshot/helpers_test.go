package snapshot_test

import (
	"bytes"
	"context"
	"io"
	"reflect"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/internal/heaptest"
	"github.com/heapsnap/heapsnap/snapshot"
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
