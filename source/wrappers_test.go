package source

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

type packing struct {
	name     string
	pack     func([]byte) []byte
	member   string
	streamed bool // needs no temporary file, even from a pipe
	indexed  bool // as a file
}

func inTar(data []byte) []byte {
	return tarred(entry{"notes.txt", []byte("hello")}, entry{"./out/a", data})
}
func inZip(data []byte) []byte {
	return zipped(entry{"notes.txt", []byte("hello")}, entry{`out\a`, data})
}

var packings = []packing{
	{"plain", func(d []byte) []byte { return d }, "", true, true},
	{"gzip", gzipped, "", true, false},
	{"zstd", zstded, "", true, false},
	{"decompressed", unzstded, "", true, false},
	{"recompressed", func(d []byte) []byte { return zstded(unzstded(d)) }, "", true, false},
	{"zstd in gzip", func(d []byte) []byte { return gzipped(zstded(d)) }, "", true, false},
	{"two gzip members", func(d []byte) []byte { return append(gzipped(d[:100]), gzipped(d[100:])...) }, "", true, false},
	{"padded gzip", func(d []byte) []byte { return append(gzipped(d), make([]byte, 700)...) }, "", true, false},
	{"zstd after a skippable frame", func(d []byte) []byte { return append([]byte("P*M\x18\x01\x00\x00\x00x"), zstded(gzipped(d))...) }, "", true, false},
	{"tar", inTar, "::out/a", false, true},
	{"tar.gz", func(d []byte) []byte { return gzipped(inTar(d)) }, "::out/a", false, true},
	{"tar.zst of gzip", func(d []byte) []byte { return zstded(inTar(gzipped(d))) }, "::out/a", false, false},
	{"zip", inZip, "::out/a", false, false},
	{"stored zip", func(d []byte) []byte { return zippedWith(zip.Store, entry{"a", d}) }, "::a", false, false},
	{"zip with zstd", func(d []byte) []byte { return zippedWith(zstd.ZipMethodWinZip, entry{"a", d}) }, "::a", false, false},
	{"tar.gz in zip", func(d []byte) []byte { return inZip(gzipped(inTar(d))) }, "::out/a::out/a", false, true},
	{"zip in zip in tar", func(d []byte) []byte { return inTar(inZip(inZip(d))) }, "::out/a::out/a::out/a", false, false},
}

func TestEveryPackingGivesTheSameRecords(t *testing.T) {
	capture := recordingOf("toy", 150_000) // more than the read-ahead holds
	_, want, err := readAll(t, "-", piped(capture))
	if err != nil || len(want.Snapshots) != 2 || want.Snapshots[1].Objects != 150_000 {
		t.Fatalf("%+v, %v", want, err)
	}
	for _, p := range packings {
		t.Run(p.name, func(t *testing.T) {
			packed := p.pack(capture)
			inFolderWith(t, entry{"misleading.txt", packed})
			temporary := t.TempDir()
			if p.streamed {
				temporary = filepath.Join(temporary, "absent")
			}
			t.Setenv("TMPDIR", temporary)
			for spec, path := range map[string]string{"misleading.txt": "misleading.txt", "-": ""} {
				in, got, err := readAll(t, spec, piped(packed))
				if err != nil {
					t.Fatal(err)
				}
				if in.Name != spec+p.member || in.Path != path || in.Format != "heapsnap" {
					t.Errorf("opened %q at %q as %q", in.Name, in.Path, in.Format)
				}
				if diff := cmp.Diff(want, got, cmp.AllowUnexported(snapshot.Summary{})); diff != "" {
					t.Error(diff)
				}
			}
			for in, err := range All("misleading.txt"+p.member, Options{}) {
				if err != nil {
					t.Fatal(err)
				}
				if _, indexed := in.Index(); indexed != p.indexed {
					t.Errorf("indexed is %t", indexed)
				}
			}
			if left, _ := os.ReadDir(temporary); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

// The .heapsnap inside notices most damage by itself. What matters here is the
// damage that it cannot see: in a trailer, a directory or an end marker.
func TestDamagedWrappersNeverPassSilently(t *testing.T) {
	capture := recordingOf("toy", 20)
	_, want, _ := readAll(t, "-", piped(capture))
	for name, packed := range map[string][]byte{
		"gzip": gzipped(capture), "zstd": zstded(capture), "zip": zipped(entry{"a", capture}), "tar.gz": gzipped(inTar(capture)),
		"gzip in tar.zst": zstded(inTar(gzipped(capture))),
	} {
		t.Run(name, func(t *testing.T) {
			for length := range packed {
				if _, got, err := readAll(t, "-", piped(packed[:length])); err == nil && len(got.Losses) == 0 {
					t.Fatalf("a cut at %d of %d passed", length, len(packed))
				}
			}
			for at := range packed {
				flipped := slices.Clone(packed)
				flipped[at] ^= 1 << (at % 8)
				_, got, err := readAll(t, "-", piped(flipped))
				if err == nil && len(got.Losses) == 0 && !cmp.Equal(want, got, cmp.AllowUnexported(snapshot.Summary{})) {
					t.Fatalf("a flip at %d gave another answer", at)
				}
			}
		})
	}
}

func TestTarCutBetweenMembersIsALoss(t *testing.T) {
	capture := recordingOf("toy", 20)
	whole := tarred(entry{"a", capture}, entry{"b", capture})
	for _, length := range []int{tarBlock + len(capture), len(tarred(entry{"a", capture})) - 2*tarBlock} {
		inFolderWith(t, entry{"cut.tar", whole[:length]})
		for _, spec := range []string{"cut.tar", "-"} {
			_, got, err := readAll(t, spec, piped(whole[:length]))
			if err != nil || len(got.Snapshots) != 2 || len(got.Losses) != 1 || got.Losses[0].Kind != snapshot.LossCutOff {
				t.Errorf("%s cut at %d: %+v, %v", spec, length, got, err)
			}
		}
		in := opened(t, "cut.tar", Options{})
		if _, indexed := in.Index(); indexed {
			t.Error("the index would hide the loss")
		}
	}
}

func TestChecksumIsCheckedWhenTheReaderStopsEarly(t *testing.T) {
	packed := gzipped(append(recordingOf("toy", 20), make([]byte, 8*chunkBytes)...))
	packed[len(packed)-8] ^= 1
	in, err := Open("-", piped(packed))
	if err != nil {
		t.Fatal(err)
	}
	in.format = &format{read: func(context.Context, io.Reader, snapshot.Sink, Options) error { return nil }}
	var got snapshot.Summary
	if err := in.Send(t.Context(), &got); err != nil || len(got.Losses) != 1 || !strings.Contains(got.Losses[0].Text, "gzip stream is damaged") {
		t.Errorf("losses %v, error %v", got.Losses, err)
	}
}

func TestNestingIsLimited(t *testing.T) {
	packed := recordingOf("toy", 1)
	for i := range limit.Nesting {
		packed = []func([]byte) []byte{gzipped, inZip, inTar, zstded}[i%4](packed)
	}
	if _, _, err := readAll(t, "-", piped(packed)); err != nil {
		t.Fatal(err)
	}
	_, _, err := readAll(t, "-", piped(gzipped(packed)))
	wantError(t, err, "more than 8 layers")
}

func TestExpansionIsLimited(t *testing.T) {
	heaptest.Slow(t)
	zeros := zstded(make([]byte, 16<<20))
	bomb := append(zstded(inTar(recordingOf("toy", 1))), bytes.Repeat(zeros, 4096)...)
	_, _, err := readAll(t, "-", piped(gzipped(bomb)))
	wantError(t, err, "standard input", "unpacks to more than 1 GiB")
}

func TestPipeIsReadOnceUnlessHeld(t *testing.T) {
	capture := recordingOf("toy", 20)
	for name, prepare := range map[string]func(*Input) error{
		"once": nil,
		"held": func(in *Input) error { return in.Hold(t.Context()) },
	} {
		in := opened(t, "-", piped(gzipped(capture)))
		if prepare == nil {
			_ = in.Send(t.Context(), new(snapshot.Summary))
			wantError(t, in.Send(t.Context(), new(snapshot.Summary)), "only once")
			continue
		}
		var got snapshot.Summary
		if err := errors.Join(prepare(in), in.Send(t.Context(), &got), in.Send(t.Context(), &got)); err != nil || len(got.Snapshots) != 4 {
			t.Errorf("%s: %d snapshots, %v", name, len(got.Snapshots), err)
		}
	}
}

func TestHoldKeepsDamage(t *testing.T) {
	packed := gzipped(recordingOf("toy", 20))
	packed = packed[:len(packed)-2]
	in := opened(t, "-", piped(packed))
	var got snapshot.Summary
	if err := errors.Join(in.Hold(t.Context()), in.Send(t.Context(), &got)); err != nil || len(got.Losses) != 1 {
		t.Errorf("losses %v, error %v", got.Losses, err)
	}
}

func TestSilentPipeCanBeCancelled(t *testing.T) {
	silent, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	start := recordingOf("toy", 5000)[:2*headBytes]
	opts := Options{Stdin: io.MultiReader(bytes.NewReader(start), silent), Progress: func(done, _ int64) {
		if done == int64(len(start)) {
			cancel()
		}
	}}
	in := opened(t, "-", opts)
	if err := in.Send(ctx, new(snapshot.Summary)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestProgressCountsTheOutermostBytes(t *testing.T) {
	packed := gzipped(recordingOf("toy", 50_000))
	inFolderWith(t, entry{"a.gz", packed})
	for spec, wantTotal := range map[string]int64{"a.gz": int64(len(packed)), "-": 0} {
		var done, total atomic.Int64
		opts := piped(packed)
		opts.Progress = func(d, t int64) { done.Store(d); total.Store(t) }
		if _, _, err := readAll(t, spec, opts); err != nil || done.Load() != int64(len(packed)) || total.Load() != wantTotal {
			t.Errorf("%s: %d of %d, %v; the file has %d", spec, done.Load(), total.Load(), err, len(packed))
		}
	}
}

func FuzzWrappers(f *testing.F) {
	for _, p := range packings {
		f.Add(p.pack(recordingOf("toy", 2)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		results := 0
		for in, err := range All("-", piped(data)) {
			if results++; err == nil {
				err = in.Send(t.Context(), new(snapshot.Summary))
			}
			if err != nil && !strings.HasPrefix(err.Error(), "-") {
				t.Errorf("the error %q does not start with the input's name", err)
			}
		}
		if results == 0 {
			t.Error("neither a capture nor an error")
		}
	})
}
