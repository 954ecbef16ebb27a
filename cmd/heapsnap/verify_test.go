package main

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

type verifyResult struct {
	Verdict  string
	Problems []struct{ Kind, Severity, Address, Type, Field, Summary string }
}

func (r verifyResult) errors() (found []string) {
	for _, p := range r.Problems {
		if p.Severity == "error" {
			found = append(found, strings.TrimSpace(p.Kind+" "+p.Type+" "+p.Field))
		}
	}
	return found
}

func TestVerifyReferenceCaptures(t *testing.T) {
	paths := []string{heaptest.Shared(t, "mono", "v17-zip.mlpd")}
	for _, runtime := range []string{"dotnet", "mono", "spur"} {
		packed, _ := filepath.Glob(heaptest.Shared(t, runtime, "*.zst"))
		paths = append(paths, packed...)
	}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		verdict, code := "ok", exitDone
		switch name {
		case "v13-mono48-allevents": // a format that is refused
			continue
		case "lossy-net10", "killed-net10", "v17-noheapshot":
			verdict, code = "incomplete", exitIncomplete
		case "corrupt-dangling-64":
			verdict, code = "corrupt", exitFailed
		}
		got := runJSON[verifyResult](t, code, "verify", path)
		if got.Verdict != verdict || filepath.Base(filepath.Dir(path)) != "spur" && len(got.Problems) > 0 {
			t.Errorf("%s is %s, want %s: %+v", name, got.Verdict, verdict, got.Problems)
		}
	}
	if len(paths) < 70 {
		t.Errorf("only %d captures were found", len(paths))
	}
}

// The VM's leak checker found bad pointers in a class, an ephemeron and the mourn queue.
func TestVerifyFindsTheThreeBadPointers(t *testing.T) {
	image := heaptest.Shared(t, "spur", "corrupt-dangling-64.image.zst")
	converted := filepath.Join(t.TempDir(), "corrupt.heapsnap")
	runJSON[struct{}](t, exitDone, "convert", image, "-o", converted)
	all := []string{"dangling-reference Metaclass class layout", "dangling-reference Ephemeron value", "dangling-root"}
	for _, path := range []string{image, converted} {
		for scope, want := range map[string][]string{"all": all, "spaces": all[:2], "roots": all[2:]} {
			if got := runJSON[verifyResult](t, exitFailed, "verify", "--scope", scope, path).errors(); !slices.Equal(got, want) {
				t.Errorf("%s, scope %s: %q, want %q", filepath.Base(path), scope, got, want)
			}
		}
	}
}

func TestVerifyTellsCorruptImageFromCutOne(t *testing.T) {
	const marker = "the victim"
	b := spurtest.New(spurtest.Pharo11, 64)
	b.Global("Victim", b.String(marker))
	image := b.File()
	runJSON[verifyResult](t, exitDone, "verify", savedAs(t, "sound.image", image))
	runJSON[verifyResult](t, exitIncomplete, "verify", savedAs(t, "cut.image", image[:len(image)-40]))

	header := strings.Index(string(image), marker) - 8
	binary.LittleEndian.PutUint64(image[header:], 0xff41_4141_4141_4141) // a size that runs past the end of memory
	path, converted := savedAs(t, "overwritten.image", image), filepath.Join(t.TempDir(), "overwritten.heapsnap")
	want := runJSON[verifyResult](t, exitFailed, "verify", path).errors()
	heapsnap("convert", path, "-o", converted)
	if got := runJSON[verifyResult](t, exitFailed, "verify", converted).errors(); !slices.Equal(got, want) {
		t.Errorf("the conversion has the errors %q, and the image %q", got, want)
	}
}
