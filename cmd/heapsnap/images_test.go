package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// These types spell out the JSON keys, so that renaming one fails a test.
type (
	imageDiagnosis struct {
		Heap struct{ Objects, Bytes uint64 }
		Pins struct {
			Objects, Bytes uint64
			Runtime        uint64 `json:"runtime_objects"`
			Collectable    uint64 `json:"collectable_objects"`
		}
		Fragmentation struct {
			Free    uint64 `json:"free_bytes"`
			Garbage uint64 `json:"garbage_bytes"`
			Trapped uint64 `json:"trapped_bytes"`
		}
		Findings []struct {
			Kind, Severity string
			Methods        []string
		}
	}
	imagePin struct {
		Address, Value string
		Size           uint64
		Literal        bool
		LiteralOf      []string `json:"literal_of"`
	}
	imagePins struct{ Objects []imagePin }
)

func realImage(t *testing.T, name string) string {
	return heaptest.Shared(t, "spur", name+".image.zst")
}

func sameAs[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	byAddress := cmpopts.SortSlices(func(a, b imagePin) bool { return a.Address < b.Address })
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), byAddress); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func saveImage(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my.image")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestImagesAgreeWithTheVM(t *testing.T) {
	for _, want := range spurtest.RealImages(t) {
		t.Run(want.Name, func(t *testing.T) {
			t.Parallel()
			d := runJSON[imageDiagnosis](t, 0, "analyze", want.Path)
			sameAs(t, "objects and bytes", []uint64{d.Heap.Objects, d.Heap.Bytes}, []uint64{want.VM.Objects, want.VM.ObjectBytes})
			sameAs(t, "pins", []uint64{d.Pins.Objects, d.Pins.Bytes, d.Pins.Runtime}, []uint64{want.VM.Pinned, want.VM.PinnedBytes, 1})
			sameAs(t, "free bytes", d.Fragmentation.Free, want.Second.FreeBytes)
			checkImageTypes(t, want)
			checkImageVerdict(t, want)
			if want.VM.Pinned > 0 {
				checkImagePins(t, want, d)
			}
		})
	}
}

func checkImageVerdict(t *testing.T, want spurtest.RealImage) {
	code, verdict, faults := exitCode(0), "ok", []string(nil)
	if want.Corrupt() {
		code, verdict, faults = 1, "corrupt", []string{"dangling-reference", "dangling-reference", "dangling-root"}
	}
	got := runJSON[struct {
		Verdict  string
		Problems []struct{ Kind, Severity string }
	}](t, code, "verify", want.Path)
	var errors []string
	for _, problem := range got.Problems {
		if problem.Severity == "error" {
			errors = append(errors, problem.Kind)
		}
	}
	sameAs(t, "verdict", got.Verdict, verdict)
	sameAs(t, "errors", errors, faults)
}

func checkImageTypes(t *testing.T, want spurtest.RealImage) {
	top := runJSON[struct {
		Live  struct{ Objects uint64 }
		Types []struct {
			Type    string
			Objects uint64
		}
	}](t, 0, "top", want.Path)
	sameAs(t, "reachable objects", top.Live.Objects, want.Second.StronglyReachable)
	instances := make(map[string]uint64)
	for _, typ := range top.Types {
		instances[typ.Type] = typ.Objects
	}
	for _, class := range want.VM.TopClasses {
		sameAs(t, "instances of "+class.Class, instances[class.Class], class.Instances)
	}
}

func checkImagePins(t *testing.T, want spurtest.RealImage, d imageDiagnosis) {
	byClass := make(map[string]uint64)
	for _, group := range runJSON[struct {
		Groups []struct {
			Keys    struct{ Type string }
			Objects uint64
		}
	}](t, 0, "pins", want.Path, "--by", "type").Groups {
		byClass[group.Keys.Type] = group.Objects
	}
	sameAs(t, "pins by class", byClass, want.VM.PinnedByClass)

	var pins []imagePin
	var methods, named []string
	for _, p := range want.Second.PinnedObjects {
		pins = append(pins, imagePin{p.Address, p.Text(), p.Bytes, len(p.LiteralOf) > 0, p.Methods()})
		methods = append(methods, p.Methods()...)
	}
	sameAs(t, "pinned objects", runJSON[imagePins](t, 0, "pins", want.Path, "--list").Objects, pins)
	for _, finding := range d.Findings {
		if finding.Kind == "pinned-literal" {
			named = append(named, finding.Methods...)
		}
	}
	sameAs(t, "methods of the findings", slices.Sorted(slices.Values(named)), slices.Sorted(slices.Values(methods)))
}

func TestImageVerdicts(t *testing.T) {
	for _, test := range []struct {
		image, finding string
		gaveBack       uint64 // when the VM saved it without pins
		verdict        []string
	}{
		{"bloat-1-pinned-64", "error pinned-literal", 12_000_208, []string{"16-byte literal", "SmalltalkImage>>changesSuffix", "12 MB"}},
		{"cuis5-leak-32", "error pinned-literal", 15_434_624, []string{"PinDemo>>modes", "15.4 MB"}},
		{"garbage-64", "warning not-pins", 0, []string{"12 MB is garbage", "pins are not the cause"}},
		{"bloat-2-unpinned-64", "", 0, nil},
	} {
		path := realImage(t, test.image)
		d, findings := runJSON[imageDiagnosis](t, 0, "analyze", path), ""
		if got := d.Fragmentation.Trapped; max(got, test.gaveBack)-min(got, test.gaveBack) > test.gaveBack/1000 {
			t.Errorf("%s: %d bytes are trapped, but the VM gave back %d", test.image, got, test.gaveBack)
		}
		if len(d.Findings) > 0 {
			findings = d.Findings[0].Severity + " " + d.Findings[0].Kind
		}
		sameAs(t, test.image, findings, test.finding)
		verdict, _, _ := strings.Cut(heapsnap("analyze", path).stdout, "\n\n")
		for _, words := range test.verdict {
			if !strings.Contains(strings.ReplaceAll(verdict, "\n", " "), words) {
				t.Errorf("%s: the verdict lacks %q:\n%s", test.image, words, verdict)
			}
		}
	}
}

func TestImageAndItsConversionGiveTheSameAnswers(t *testing.T) {
	for _, name := range []string{"pins-32", "multiseg-32", "squeakjs-headless-32", "corrupt-dangling-64"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			image, converted := realImage(t, name), filepath.Join(t.TempDir(), "image.heapsnap")
			sameAs(t, "exit code", heapsnap("convert", image, "-o", converted).code, 0)
			for _, command := range []string{"analyze", "pins --list", "frag --unpin all", "paths", "top"} {
				answer := func(path string) string {
					got := heapsnap(append(strings.Fields(command), path, "--format", "json")...)
					sameAs(t, "exit code", got.code, 0)
					return strings.ReplaceAll(got.stdout, path, "FILE")
				}
				sameAs(t, command, answer(converted), answer(image))
			}
		})
	}
}

// One bad header hides the rest of its segment. The file is whole, so the heap
// is corrupt; but other answers rest on a part of it.
func TestImageThatCannotBeWalked(t *testing.T) {
	b := spurtest.New(spurtest.Squeak, 64)
	last := b.Array()
	file := b.File()
	file[last.Offset+7] = 200
	sameAs(t, "verify", heapsnapWithInput(file, "verify", "-").code, 1)
	sameAs(t, "analyze", heapsnapWithInput(file, "analyze", "-").code, exitIncomplete)
}

func TestBrokenImageGetsOneClearLine(t *testing.T) {
	file := heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "spur", "pinned-literal.image.zst"))
	for _, test := range []struct {
		input []byte
		code  exitCode
		want  string
	}{
		{nil, exitUsage, "empty"},
		{[]byte{0, 0, 0x19, 0x66, 0, 0, 0, 64}, exitUsage, "pre-Spur"},
		{file[:50], exitUsage, "cut off"},
		{file[:5000], exitUsage, "cut off"},
		{file[:len(file)/2], exitIncomplete, "cut off"},
		{file[:len(file)-1], exitIncomplete, "cut off"},
	} {
		for _, command := range []string{"analyze", "pins", "frag", "paths", "leaks", "top"} {
			got := heapsnapWithInput(test.input, command, "-")
			if got.code != test.code || !strings.Contains(got.stderr, test.want) || got.code == exitUsage && strings.Count(got.stderr, "\n") != 1 {
				t.Errorf("%s of %d bytes: exit code %d and %q; want %d and %q", command, len(test.input), got.code, got.stderr, test.code, test.want)
			}
		}
	}
}
