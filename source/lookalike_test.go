package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func withFirstByteFlipped(data []byte) []byte { return append([]byte{^data[0]}, data[1:]...) }

func TestWhatMayHideACaptureIsReported(t *testing.T) {
	const pointer, xz = "version https://git-lfs.github.com/spec/v1\n", "\xfd7zXZ\x00\x00\x04"
	capture, core := recordingOf("hidden", 1), dumptest.NewService(1, 100).Core()
	for _, test := range []struct {
		entry
		want string // "" if it is passed over
	}{
		{entry{"b.heapsnap", nil}, "is empty"},
		{entry{"B.NETTRACE", make([]byte, 5000)}, "nothing but zeros"},
		{entry{"b.mlpd.gz", gzipped(nil)}, "is empty"},
		{entry{"b.image", []byte("<html>Not found</html>")}, "is not a capture"},
		{entry{"run.zip", nil}, "is empty"},
		{entry{"run.tar.gz", make([]byte, 100)}, "nothing but zeros"},
		{entry{"b.heapsnap.zip", zipped(entry{"readme", []byte("text")})}, "holds no capture"},
		{entry{"b.heapsnap", []byte(pointer)}, "git lfs pull"},
		{entry{"nightly", []byte(pointer)}, "git lfs pull"},
		{entry{"b.heapsnap.xz", []byte(xz)}, "packed with xz"},
		{entry{"nightly.bin.xz", []byte(xz)}, "packed with xz"},
		{entry{"trace", []byte("Xettrace\x14\x00\x00\x00")}, "first byte"},
		{entry{"packed", withFirstByteFlipped(gzipped(capture))}, "first byte"},
		{entry{"zipped", withFirstByteFlipped(zipped(entry{"b", capture}))}, "first byte"},
		{entry{"tarred", withFirstByteFlipped(tarred(entry{"b", capture}))}, "first byte"},
		{entry{"joined", slices.Concat(tarred(entry{"readme", []byte("text")}), tarred(entry{"b", capture}))}, "follow its end"},
		{entry{"b.mlpd.4711", nil}, "is empty"},
		{entry{"b.heapsnap.gz.gpg", []byte("\x85\x02\x0c")}, "is not a capture"},
		{entry{"b.nettrace.part", make([]byte, 5000)}, "nothing but zeros"},
		{entry{"nightly.lzma", []byte("\x5d\x00\x00\x80\x00\xff\xff\xff\xff\xff\xff\xff\xff")}, "packed with lzma"},
		{entry{"heap", []byte(serialized)}, "starts like a .gcdump"},
		{entry{"core", nil}, "is empty"},
		{entry{"dumps/coredump.12.zst", make([]byte, 5000)}, "nothing but zeros"},
		{entry{"core.12", core[:len(core)-1]}, "was cut off"},
		{entry{"crash", core[:30]}, "was cut off"},
		{entry{"core.13", nativeCore()}, ""},
		{entry{"core", []byte("#!/bin/sh")}, ""},
		{entry{"core.py", nil}, ""},
		{entry{"libnative.so.1", []byte(pointer)}, ""},
		{entry{".gitkeep", nil}, ""},
		{entry{"build.log.xz", []byte(xz)}, ""},
		{entry{"logo.png", []byte(pointer)}, ""},
		{entry{"logs.zip", zipped(entry{"build.log", []byte("text")})}, ""},
		{entry{"b.heapsnap.sha256", []byte("0123  b.heapsnap")}, ""},
	} {
		entries := []entry{captureNamed("a"), test.entry}
		inFolderWith(t, entries...)
		for container, got := range map[string][]string{
			"folder": list(".", Options{}),
			"zip":    list("-", piped(zipped(entries...))),
			"tar.gz": list("-", piped(gzipped(tarred(entries...)))),
		} {
			others := slices.DeleteFunc(got, func(result string) bool { return result == "a" || result == "-::a" })
			said := strings.Join(others, "\n")
			if (said == "") != (test.want == "") || !strings.Contains(said, test.want) {
				t.Errorf("%s in a %s: got %q, want %q", test.name, container, said, test.want)
			}
		}
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	files := []entry{captureNamed("run/real/a"), captureNamed("elsewhere/b"), captureNamed("c"), {"run/empty", nil}}
	links := [][2]string{
		{"run/again", "real"}, {"run/real/up", ".."}, {"run/linked", "../elsewhere"}, {"run/file", "../c"},
		{"run/gone.heapsnap", "absent"}, {"run/loop", "loop"}, {"run/old.log", "absent"}, {"run/void.heapsnap", "empty"},
	}
	var asTar, asZip bytes.Buffer
	tarWriter, zipWriter := tar.NewWriter(&asTar), zip.NewWriter(&asZip)
	addToZip := func(name string, mode fs.FileMode, data []byte) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(mode)
		w, err := zipWriter.CreateHeader(header)
		succeed(err)
		_, err = w.Write(data)
		succeed(err)
	}
	inFolderWith(t, files...)
	for _, file := range files {
		addToZip(file.name, 0o666, file.data)
	}
	for _, link := range links {
		if os.Symlink(link[1], link[0]) != nil {
			heaptest.Skip(t, "symbolic links cannot be made")
		}
		succeed(tarWriter.WriteHeader(&tar.Header{Name: link[0], Typeflag: tar.TypeSymlink, Linkname: link[1]}))
		addToZip(link[0], fs.ModeSymlink, []byte(link[1]))
	}
	succeed(tarWriter.Close())
	succeed(zipWriter.Close())
	plain := tarred(files...)
	for container, got := range map[string][]string{
		"folder": list("run", Options{}),
		"tar":    list("-::run", piped(slices.Concat(plain[:len(plain)-2*tarBlock], asTar.Bytes()))),
		"zip":    list("-::run", piped(asZip.Bytes())),
	} {
		wants := []string{"real/a", "/b", "run/file", "gone.heapsnap: is a link", "loop: is a link", "void.heapsnap: is empty"}
		all := strings.Join(got, "\n")
		if len(got) != len(wants) || slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(all, want) }) {
			t.Errorf("in a %s:\n%s", container, all)
		}
	}
}

func TestCaptureInAComposedImageIsFound(t *testing.T) {
	entries := []entry{{"my.image/header.ston", []byte("{}")}, captureNamed("my.image/app.heapsnap")}
	inFolderWith(t, entries...)
	for _, got := range [][]string{list(".", Options{}), list("-", piped(zipped(entries...)))} {
		if len(got) != 2 {
			t.Errorf("got %q, want the image and the recording", got)
		}
	}
}
