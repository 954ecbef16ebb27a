package source

import (
	"archive/zip"
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

const markerText = "a string to find in the archive"

func smallImage() *spurtest.Builder {
	b := spurtest.New(spurtest.Pharo, 64)
	b.Global("Buffer", b.String(markerText).Pin())
	return b
}

func composedParts(prefix string) (entries []entry) {
	dir := smallImage().Dir()
	for _, name := range slices.Sorted(maps.Keys(dir)) {
		entries = append(entries, entry{prefix + name, dir[name].Data})
	}
	return entries
}

func TestComposedImageIsOneCapture(t *testing.T) {
	parts := composedParts("out/my.image/")
	inFolderWith(t, append(composedParts("out/my.image/"),
		entry{"a.zip", zipped(parts...)}, entry{"a.tar", tarred(parts...)}, entry{"a.tgz", gzipped(tarred(parts...))},
		entry{"bare.zip", zipped(composedParts("")...)})...)
	_, want, err := readAll(t, "out/my.image", Options{})
	if err != nil || want.Snapshots[0].Pins == 0 {
		t.Fatalf("%+v, %v", want, err)
	}
	for spec, name := range map[string]string{
		"out": "out/my.image", "a.zip": "a.zip::out/my.image", "a.tar@1": "a.tar::out/my.image",
		"a.tgz::out/my.image/@1": "a.tgz::out/my.image", "bare.zip": "bare.zip",
	} {
		in, got, err := readAll(t, spec, Options{})
		if err != nil {
			t.Fatalf("%s: %v", spec, err)
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(snapshot.Summary{})); diff != "" || filepath.ToSlash(in.Name) != name || in.Format != "spur" {
			t.Errorf("%s opened %q as %s\n%s", spec, in.Name, in.Format, diff)
		}
	}
}

// An image has no checksum of its own, so only the archive can tell.
func TestDamagedImageInAZipIsALoss(t *testing.T) {
	for _, entries := range [][]entry{composedParts("my.image/"), {{"my.image", smallImage().File()}}} {
		archive := zippedWith(zip.Store, entries...)
		archive[bytes.Index(archive, []byte(markerText))] ^= 1
		_, got, err := readAll(t, "-", piped(archive))
		if err != nil || len(got.Losses) != 1 || !strings.Contains(got.Losses[0].Text, "zip archive is damaged") {
			t.Errorf("%s: %+v, %v", entries[0].name, got, err)
		}
	}
}

// An image may start after 512 bytes of script, just where a tar's first member does.
func TestTarOfAnImageIsNotTakenForAnImage(t *testing.T) {
	if got := list("-", piped(tarred(entry{"a.image", smallImage().File()}, captureNamed("b")))); !slices.Equal(got, []string{"-::a.image", "-::b"}) {
		t.Errorf("got %q", got)
	}
}
