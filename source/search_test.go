package source

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"

	"github.com/heapsnap/heapsnap/snapshot"
)

func captureNamed(name string) entry { return entry{name, recordingOf(name, 1)} }

func TestSpecs(t *testing.T) {
	inner := tarred(captureNamed("deep"), captureNamed("deeper"))
	inFolderWith(t, captureNamed("a"), captureNamed("a@2"), captureNamed("b::c"), captureNamed("dir/only"),
		entry{"run.zip", zipped(captureNamed("m"), captureNamed("m@1"), captureNamed("x::y"), captureNamed("logs/one"), entry{"in.tgz", gzipped(inner)})},
		entry{"dir/notes.txt", []byte("hello")})
	for _, test := range []struct {
		spec, name, capture string
		snapshot            int
	}{
		{"a", "a", "a", 0},
		{"a@1", "a", "a", 1},
		{"a@-1", "a", "a", -1},
		{"a@2", "a@2", "a@2", 0},
		{"a@2@1", "a@2", "a@2", 1},
		{"b::c@2", "b::c", "b::c", 2},
		{"-@2", "-", "piped", 2},
		{"dir", "dir/only", "dir/only", 0},
		{"dir/@2", "dir/only", "dir/only", 2},
		{"dir::only@2", "dir/only", "dir/only", 2},
		{"run.zip::m", "run.zip::m", "m", 0},
		{"run.zip::./m@2", "run.zip::m", "m", 2},
		{"run.zip::m@1", "run.zip::m@1", "m@1", 0},
		{"run.zip::x::y@-1", "run.zip::x::y", "x::y", -1},
		{"run.zip::logs@2", "run.zip::logs/one", "logs/one", 2},
		{"run.zip::logs::one", "run.zip::logs/one", "logs/one", 0},
		{"run.zip::in.tgz::deep@2", "run.zip::in.tgz::deep", "deep", 2},
	} {
		in, got, err := readAll(t, test.spec, piped(recordingOf("piped", 1)))
		if err != nil {
			t.Errorf("%s: %v", test.spec, err)
		} else if filepath.ToSlash(in.Name) != test.name || got.Origin.Runtime != test.capture || in.Snapshot != test.snapshot {
			t.Errorf("%s: opened %q as %q @%d", test.spec, got.Origin.Runtime, in.Name, in.Snapshot)
		}
	}
	for spec, parts := range map[string][]string{
		"absent":                 {"absent: no such file"},
		"absent@1":               {"absent@1: no such file"},
		"":                       {"no such file"},
		"a@0":                    {"a@0: ", "@1 is the first"},
		"a@99999999999999999999": {"no such snapshot"},
		"a::m":                   {"a: ", "not an archive"},
		"run.zip":                {"run.zip: holds 6 captures", "run.zip::in.tgz::deep, ", "run.zip::logs/one"},
		"run.zip::in.tgz@1":      {"holds 2 captures"},
		"run.zip::absent":        {"run.zip::absent: no such member", "run.zip::logs/one"},
		"dir/notes.txt":          {"is not a capture", ".nettrace"},
	} {
		_, err := Open(spec, Options{})
		wantError(t, err, parts...)
	}
}

// list returns the names of the captures, and the text of the errors.
func list(spec string, opts Options) (results []string) {
	for in, err := range All(spec, opts) {
		if err != nil {
			results = append(results, err.Error())
		} else {
			results = append(results, filepath.ToSlash(in.Name))
		}
	}
	return results
}

func TestAllPassesOverWhatIsNoCapture(t *testing.T) {
	entries := []entry{
		captureNamed("z"), captureNamed("sub/a"), captureNamed("sub/._a"), captureNamed("__MACOSX/z"),
		{"empty", nil}, {"log.gz", gzipped([]byte("text"))}, {"lib.jar", zipped(entry{"A.class", []byte("code")})}, {"core", nativeCore()},
	}
	inFolderWith(t, entries...)
	for want, got := range map[string][]string{
		"sub/a z":       list(".", Options{}),
		"-::sub/a -::z": slices.Compact(slices.Sorted(slices.Values(append(list("-", piped(zipped(entries...))), list("-", piped(tarred(entries...)))...)))),
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestUnreadableFileInAFolderIsNotPassedOver(t *testing.T) {
	archive := zipped(captureNamed("hidden"))
	inFolderWith(t, entry{"cut.zip", archive[:len(archive)-30]}, captureNamed("my capture"))
	if got := list(".", Options{}); len(got) != 2 || !strings.HasPrefix(got[0], "cut.zip: the zip archive is") || got[1] != "my capture" {
		t.Errorf("got %q", got)
	}
	_, err := Open(".", Options{})
	wantError(t, err, "cut.zip: ", "naming 'my capture'")
}

func TestAllStopsWhenAsked(t *testing.T) {
	inFolderWith(t, entry{"a.zip", zipped(captureNamed("1"), captureNamed("2"))}, captureNamed("b"))
	var kept *Input
	for in, err := range All(".", Options{}) {
		if kept = in; err != nil {
			t.Fatal(err)
		}
		break
	}
	wantError(t, kept.Send(t.Context(), new(snapshot.Summary)), "a.zip::1: ", "closed")
}

func TestArchiveNamesNeverBecomePaths(t *testing.T) {
	inFolderWith(t, entry{"work/keep", nil})
	t.Chdir("work")
	t.Setenv("TMPDIR", ".")
	hostile := []entry{captureNamed("../escaped"), captureNamed("/absolute"), captureNamed("line\nbreak")}
	for _, archive := range [][]byte{zipped(hostile...), gzipped(tarred(hostile...))} {
		_, err := Open("-", piped(archive))
		wantError(t, err, "holds 3 captures", `"-::line\nbreak"`, "-::absolute")
		if _, got, err := readAll(t, "-::../escaped", piped(archive)); err != nil || got.Origin.Runtime != "../escaped" {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if files, _ := filepath.Glob("../*/*"); len(files) != 1 || onDisk("../escaped") {
		t.Errorf("files were written: %v", files)
	}
}

func TestTarLinksAndRepeatedNames(t *testing.T) {
	var links bytes.Buffer
	w := tar.NewWriter(&links)
	succeed(w.WriteHeader(&tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "./a"}))
	succeed(w.WriteHeader(&tar.Header{Name: "soft", Typeflag: tar.TypeSymlink, Linkname: "a"}))
	succeed(w.Close())
	files := tarred(entry{"a", recordingOf("old", 1)}, entry{"a", recordingOf("new", 1)})
	archive := slices.Concat(files[:len(files)-2*tarBlock], links.Bytes())
	if got := list("-", piped(archive)); !slices.Equal(got, []string{"-::a", "-::a~1", "-::hard"}) {
		t.Errorf("got %q", got)
	}
	for spec, want := range map[string]string{"-::a": "new", "-::a~1": "old", "-::hard": "new", "-::soft": "new"} {
		if _, got, err := readAll(t, spec, piped(archive)); err != nil || got.Origin.Runtime != want {
			t.Errorf("%s: got %v, %v", spec, got, err)
		}
	}
	if _, got, err := readAll(t, "-", piped(files)); err != nil || got.Origin.Runtime != "new" {
		t.Errorf("the one capture of an updated archive: got %v, %v", got, err)
	}
}

func TestArchivesOfTheRealTar(t *testing.T) {
	if version, _ := exec.Command("tar", "--version").Output(); !bytes.Contains(version, []byte("GNU")) {
		heaptest.Missing(t, "GNU tar")
	}
	long := "out/" + strings.Repeat("long", 20)
	inFolderWith(t, captureNamed(long), entry{"out/holes", nil})
	if err := os.Truncate("out/holes", 1<<20); err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{"--format=v7", "--format=ustar -z", "--format=gnu --sparse", "--format=pax --sparse", "--format=pax --sparse -z"} {
		if out, err := exec.Command("tar", append(strings.Fields(flags), "-cf", "a.tar", "out")...).CombinedOutput(); err != nil {
			t.Fatalf("tar %s: %v\n%s", flags, err, out)
		}
		if in, got, err := readAll(t, "a.tar", Options{}); err != nil || in.Name != "a.tar::"+long || len(got.Losses) > 0 {
			t.Errorf("tar %s: %+v, %v", flags, got, err)
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	padding := strings.Repeat("\x00", 12)
	for head, parts := range map[string][]string{
		"":                               {"is empty"},
		"#!/bin/sh\n":                    {"is not a capture", "Spur images"},
		"\x7fELF" + padding + "\x04\x00": {"core dump that was cut off", "copy it again"},
		"\x7fELF" + padding + "\x02\x00": {"is not a capture"},
		"\xcf\xfa\xed\xfe12345678\x04\x00\x00\x00": {"Mach-O core file", "heapsnap record"},
		"MDMP\x93\xa7":                        {"minidump that was cut off", "copy it again"},
		"\xfd7zXZ\x00":                        {"xz", "unpack it first"},
		"version https://git-lfs.github.com/": {"git lfs pull"},
	} {
		for _, data := range [][]byte{[]byte(head), gzipped([]byte(head))} {
			inFolderWith(t, entry{"file", data})
			_, err := Open("file", Options{})
			wantError(t, err, append(parts, "file: is ")...)
		}
	}
	_, err := Open("-", piped(gzipped(tarred(entry{"a.txt", []byte("text")}, entry{"crash", []byte("MDMP\x93\xa7")}))))
	wantError(t, err, "-::crash: is a minidump")
	_, err = Open("-", piped(zipped(entry{"a.txt", []byte("text")})))
	wantError(t, err, "holds no capture")
}
