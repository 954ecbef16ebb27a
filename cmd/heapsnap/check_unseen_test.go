package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A pinningProgram writes a recording by hand. Its buffers are held by statics.
type pinningProgram struct {
	*snapshot.Recorder
	now     time.Duration
	buffer  snapshot.TypeID
	open    []snapshot.Pin
	created int
}

func recordProgram(run func(p *pinningProgram)) []byte {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	p := &pinningProgram{Recorder: snapshot.NewRecorder(writer)}
	p.buffer = p.Type("Buffer")
	p.Describe(snapshot.Origin{Runtime: "toy", Traits: snapshot.HasClock | snapshot.FromStart | snapshot.HasPinEvents})
	run(p)
	p.Describe(snapshot.Origin{Duration: p.now})
	if p.Flush() != nil || writer.Close() != nil {
		panic("cannot write the recording")
	}
	return file.Bytes()
}

func (p *pinningProgram) pin(count int, site string) {
	for range count {
		p.created++
		pin := snapshot.Pin{
			ID: snapshot.PinID(p.created), Object: snapshot.Address(p.created << 8), Stack: p.Stack(p.Symbol(site)), Since: p.now, Timing: snapshot.StartExact,
		}
		p.open = append(p.open, pin)
		p.Event(snapshot.Event{Kind: snapshot.EventPin, Time: p.now, ID: uint64(pin.ID), Address: pin.Object, Stack: pin.Stack})
	}
}

// unpin releases the latest pins.
func (p *pinningProgram) unpin(count int) {
	for _, pin := range p.open[len(p.open)-count:] {
		p.Event(snapshot.Event{Kind: snapshot.EventUnpin, Time: p.now, ID: uint64(pin.ID), Address: pin.Object})
	}
	p.open = p.open[:len(p.open)-count]
}

// snapshot takes one, a second after the start or the one before, and lets a second pass.
func (p *pinningProgram) snapshot(stray ...snapshot.Pin) {
	p.now += time.Second
	p.BeginSnapshot(snapshot.SnapshotStart{Time: p.now})
	for _, pin := range p.open {
		p.Object(pin.Object, 64, p.buffer, 0)
		p.Root(snapshot.Root{Object: pin.Object, Kind: snapshot.OwnerStatic, Name: p.Symbol("buffers")})
	}
	for _, pin := range slices.Concat(p.open, stray) {
		p.Pin(pin)
	}
	p.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
	p.now += time.Second
}

type checkedLimits struct {
	Results []struct {
		Outcome string
		Value   *uint64
	}
	Captures []struct {
		MatchedPins uint64 `json:"matched_pins"`
	}
	Warnings []string
}

func TestCheckPassesOnlyWhatItHasSeen(t *testing.T) {
	programs := map[string]func(p *pinningProgram){
		"late leak": func(p *pinningProgram) { p.pin(10, "Pool.Fill"); p.snapshot(); p.unpin(4); p.pin(50, "Net.Send") },
		"released":  func(p *pinningProgram) { p.pin(10, "Pool.Fill"); p.snapshot(); p.pin(50, "Net.Send"); p.unpin(60) },
		"busy":      func(p *pinningProgram) { p.pin(10, "Pool.Fill"); p.snapshot(); p.pin(50, "Net.Send"); p.unpin(48) },
		"stray":     func(p *pinningProgram) { p.snapshot(snapshot.Pin{Object: 8}, snapshot.Pin{Object: 16}) },
		"unnamed":   func(p *pinningProgram) { p.buffer = p.Type("(type 0x7f10)"); p.pin(3, "0x7f20"); p.snapshot() },
		"nameless":  func(p *pinningProgram) { p.buffer = p.Type(""); p.pin(3, "Net.Send"); p.snapshot() },
	}
	for _, test := range []struct {
		program, flags, outcome string
		value                   uint64
	}{
		{"late leak", "--max pinned_objects=55", "over", 56},
		{"late leak", "--max pinned_objects=56", "within", 56},
		{"late leak", "@1 --max pinned_objects=10", "within", 10},
		{"late leak", "--max pinned_objects=0 --where site=Net.Send", "over", 50},
		{"late leak", "--max pinned_objects=10 --where site=Pool.Fill", "within", 10},
		{"late leak", "--max pinned_objects=10 --where type=Buffer", "undecided", 0},
		{"late leak", "--max pinned_bytes=1GB", "undecided", 0},
		{"late leak", "--max orphan_pins=49", "undecided", 0},
		{"late leak", "--max orphan_pins=50", "within", 0},
		{"late leak", "--max pin_age=1.5s", "over", uint64(2 * time.Second)},
		{"late leak", "", "undecided", 0},
		{"released", "--max pinned_objects=9", "over", 10},
		{"released", "--max pinned_bytes=640", "within", 640},
		{"released", "--max pin_age=1s", "within", uint64(time.Second)},
		{"busy", "--max pinned_bytes=640", "within", 640},
		{"busy", "--max pinned_objects=11", "over", 12},
		{"stray", "--max pinned_objects=1", "undecided", 0},
		{"stray", "--max pinned_objects=2", "within", 0},
		{"stray", "--max pinned_bytes=1GB", "undecided", 0},
		{"stray", "", "undecided", 0},
		{"unnamed", "--max pinned_objects=0 --where type=Buffer", "undecided", 0},
		{"unnamed", "--max pinned_objects=0 --where site~Send", "undecided", 0},
		{"unnamed", "--max pinned_objects=3 --where type=Buffer", "within", 0},
		{"nameless", "--max pinned_objects=0 --where type=Buffer", "undecided", 0},
	} {
		file, flags := savedAs(t, "app.heapsnap", recordProgram(programs[test.program])), strings.Fields(test.flags)
		if strings.HasPrefix(test.flags, "@") {
			file, flags = file+flags[0], flags[1:]
		}
		code := exitFailed
		if test.outcome == "within" {
			code = exitDone
		}
		got := runJSON[checkedLimits](t, code, append([]string{"check", file}, flags...)...).Results[0]
		if got.Outcome != test.outcome || got.Value != nil && *got.Value != test.value {
			t.Errorf("%s, %s: %s with %v, want %s with %d", test.program, test.flags, got.Outcome, got.Value, test.outcome, test.value)
		}
	}
}

func TestCheckSeesALeakAfterTheLastSnapshotOfARealProgram(t *testing.T) {
	t.Parallel()
	recorder := launchWorkload(t, dotnettest.Net10, "--pin-stacks --after 1ms --every 1h")
	recorder.Until("took snapshot 1")
	if _, err := recorder.Input.Write([]byte("leak:40\nexit:0\n")); err != nil {
		t.Fatal(err)
	}
	recorder.wantEnd(exitDone)
	got := runJSON[checkedLimits](t, exitFailed, "check", recorder.file, "--where", "site~Leaks.Forget", "--max", "pinned_objects=0").Results[0]
	if got.Outcome != "over" || *got.Value != 40 {
		t.Errorf("got %+v", got)
	}
}

func TestCheckSaysThatASelectorMatchedNothing(t *testing.T) {
	file := savedAs(t, "app.heapsnap", recordProgram(func(p *pinningProgram) { p.pin(3, "Net.Send"); p.pin(2, "Pool.Fill"); p.snapshot() }))
	for _, format := range []string{"text", "markdown", "json", "junit"} {
		got := heapsnap("check", file, "--where", "site~net.sent", "--max", "pinned_objects=0", "--format", format)
		if got.code != exitDone || !strings.Contains(got.stdout, "matched 0 of 5 pins") || !strings.Contains(got.stderr, `by site: "Net.Send"`) {
			t.Errorf("as %s: %+v", format, got)
		}
	}
	got := runJSON[checkedLimits](t, exitDone, "check", file, "--where", "site~Send", "--max", "pinned_objects=3")
	if got.Captures[0].MatchedPins != 3 || len(got.Warnings) > 0 {
		t.Errorf("got %+v", got)
	}
}

type namedFile struct {
	name string
	data []byte
}

func zipOf(files ...namedFile) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, file := range files {
		member, _ := w.Create(file.name) // a bytes.Buffer takes all
		_, _ = member.Write(file.data)
	}
	_ = w.Close()
	return archive.Bytes()
}

func withPins(count int) []byte {
	return recordProgram(func(p *pinningProgram) { p.pin(count, "Net.Send"); p.snapshot() })
}

func TestCheckLeavesOutNoMemberAndNoBaseline(t *testing.T) {
	old := savedAs(t, "old.zip", zipOf(namedFile{"a", withPins(1)}, namedFile{"b", withPins(1)}))
	twice := savedAs(t, "new.zip", zipOf(namedFile{"a", withPins(9)}, namedFile{"a", withPins(1)}))
	got := runJSON[checkedLimits](t, exitFailed, "check", twice, "--baseline", old, "--max", "pinned_objects=+0")
	if len(got.Results) != 2 || got.Results[0].Outcome != "within" || got.Results[1].Outcome != "over" {
		t.Errorf("got %+v", got.Results)
	}
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "old.zip::b has no successor") {
		t.Errorf("got %q", got.Warnings)
	}
}

// spoil flips, overwrites, cuts out, repeats or drops a stretch of a file, or moves it to the end.
func spoil(t *rapid.T, file []byte) []byte {
	from := rapid.IntRange(0, len(file)).Draw(t, "from")
	to := rapid.IntRange(from, len(file)).Draw(t, "to")
	before, stretch, after := file[:from], slices.Clone(file[from:to]), file[to:]
	switch rapid.SampledFrom([]string{"flip", "zero", "noise", "cut out", "repeat", "cut off", "move"}).Draw(t, "damage") {
	case "flip":
		if len(stretch) > 0 {
			stretch[0] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
	case "zero":
		clear(stretch)
	case "noise":
		stretch = rapid.SliceOf(rapid.Byte()).Draw(t, "noise")
	case "cut out":
		stretch = nil
	case "repeat":
		stretch = slices.Repeat(stretch, 2)
	case "cut off":
		stretch, after = nil, nil
	case "move":
		stretch, after = after, stretch
	}
	return slices.Concat(before, stretch, after)
}

func TestNoDamageLetsALeakPass(t *testing.T) {
	sound := withPins(2)
	leaks := [][]byte{
		withPins(30),
		recordProgram(func(p *pinningProgram) { p.pin(2, "Pool.Fill"); p.snapshot(); p.pin(30, "Net.Send"); p.snapshot() }),
		recordProgram(func(p *pinningProgram) { p.pin(2, "Pool.Fill"); p.snapshot(); p.pin(30, "Net.Send") }),
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "sound.heapsnap"), sound, 0o666); err != nil {
		t.Fatal(err)
	}
	const limit = "--max=pinned_objects=10"
	runJSON[struct{}](t, exitDone, "check", folder, limit)
	rapid.Check(t, func(t *rapid.T) {
		file := rapid.SampledFrom(leaks).Draw(t, "leak")
		for range rapid.IntRange(1, 3).Draw(t, "faults") {
			file = spoil(t, file)
		}
		alone := filepath.Join(folder, "leak.heapsnap")
		if err := os.WriteFile(alone, file, 0o666); err != nil {
			t.Fatal(err)
		}
		for place, got := range map[string]outcome{
			"alone":       heapsnap("check", alone, limit),
			"in a folder": heapsnap("check", folder, limit),
			"in a zip":    heapsnapWithInput(zipOf(namedFile{"a.heapsnap", sound}, namedFile{"b.heapsnap", file}), "check", "-", limit),
		} {
			if got.code == exitDone {
				t.Fatalf("%s it passed:\n%s", place, got.stdout)
			}
		}
	})
}

func TestCheckOfTheReferenceCases(t *testing.T) {
	for _, args := range [][]string{
		{"late-leak", "--max", "pinned_objects=949"},
		{"unnamed-types", "--where", "type=System.Byte[]", "--max", "pinned_objects=0"},
		{"stray-pins", "--max", "pinned_objects=0"},
	} {
		runJSON[struct{}](t, exitFailed, append([]string{"check", heaptest.Case(t, "gate", args[0]+".heapsnap")}, args[1:]...)...)
	}
}
