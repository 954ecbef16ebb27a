package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/snapshot"
)

// recordingOf returns a .heapsnap file whose runtime is the given name, with two
// snapshots of so many objects.
func recordingOf(name string, objects int) []byte {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	recorder := snapshot.NewRecorder(writer)
	recorder.Describe(snapshot.Origin{Runtime: name})
	typ, random := recorder.Type("Buffer"), rand.New(rand.NewPCG(1, 1))
	for range 2 {
		recorder.BeginSnapshot(snapshot.SnapshotStart{})
		for i := range objects {
			recorder.Object(snapshot.Address(i+1)<<20, 8+random.Uint64N(1<<16)*8, typ, 0)
		}
		recorder.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
	}
	succeed(recorder.Flush())
	succeed(writer.Close())
	return file.Bytes()
}

// succeed is for writes to memory, which cannot fail.
func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func pour(w io.WriteCloser, data []byte) {
	_, err := w.Write(data)
	succeed(err)
	succeed(w.Close())
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	pour(gzip.NewWriter(&out), data)
	return out.Bytes()
}

func zstded(data []byte) []byte {
	var out bytes.Buffer
	w, err := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<16))
	succeed(err)
	pour(w, data)
	return out.Bytes()
}

func unzstded(data []byte) []byte {
	r, err := newZstdReader(bytes.NewReader(data))
	succeed(err)
	plain, err := io.ReadAll(r)
	succeed(err)
	return plain
}

type entry struct {
	name string
	data []byte
}

func tarred(entries ...entry) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		succeed(w.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.data)), Mode: 0o644}))
		_, err := w.Write(e.data)
		succeed(err)
	}
	succeed(w.Close())
	return out.Bytes()
}

func zipped(entries ...entry) []byte { return zippedWith(zip.Deflate, entries...) }

func zippedWith(method uint16, entries ...entry) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for _, e := range entries {
		member, err := w.CreateHeader(&zip.FileHeader{Name: e.name, Method: method})
		succeed(err)
		_, err = member.Write(e.data)
		succeed(err)
	}
	succeed(w.Close())
	return out.Bytes()
}

// inFolderWith makes a new folder the current one, and puts files in it.
func inFolderWith(t *testing.T, entries ...entry) {
	t.Chdir(t.TempDir())
	for _, e := range entries {
		if err := os.MkdirAll(filepath.Dir(e.name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(e.name, e.data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func piped(data []byte) Options { return Options{Stdin: bytes.NewBuffer(data)} }

func opened(t *testing.T, spec string, opts Options) *Input {
	t.Helper()
	in, err := Open(spec, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	return in
}

// readAll opens a spec, and reads every record whether or not there is an index.
func readAll(t testing.TB, spec string, opts Options) (*Input, *snapshot.Summary, error) {
	t.Helper()
	in, err := Open(spec, opts)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err := in.Close(); err != nil {
			t.Error(err)
		}
	}()
	summary := new(snapshot.Summary)
	return in, summary, in.Send(t.Context(), summary)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("error %q, want one line with %q", err, part)
		}
	}
}
