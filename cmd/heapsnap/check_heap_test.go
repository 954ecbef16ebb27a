package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func sketchFile(t *testing.T, sketch string) string {
	t.Helper()
	file, err := heaptest.Sketch(sketch)
	if err != nil {
		t.Fatal(err)
	}
	return savedAs(t, "sketch.heapsnap", file)
}

func TestCheckGatesTheWholeHeap(t *testing.T) {
	const heap = "block never-moves\ntable Table 1000 ->log\nfree 5000\nlog Log %d\nroot static cache table"
	before, after := sketchFile(t, fmt.Sprintf(heap, 2000)), sketchFile(t, fmt.Sprintf(heap, 4000))
	for _, test := range []struct {
		limit string
		code  exitCode
		text  string
	}{
		{"object_bytes=5000", exitDone, ""},
		{"object_bytes=4999", exitFailed, "object_bytes is 5,000 B"},
		{"object_bytes=+2kB", exitDone, ""},
		{"object_bytes=+50%", exitFailed, "object_bytes grew from 3 kB to 5 kB, over the limit of +50%. VALUE BASELINE TYPE 4 kB 2 kB Log"},
		{"footprint_bytes=10kB", exitDone, ""},
		{"footprint_bytes=+10%", exitFailed, "footprint_bytes grew from 8 kB to 10 kB"},
	} {
		got := heapsnap("check", after, "--baseline", before, "--max", test.limit)
		if got.code != test.code || !strings.Contains(oneLine(got.stdout), test.text) {
			t.Errorf("%s: exit code %d:\n%s%s", test.limit, got.code, got.stdout, got.stderr)
		}
	}
	wantText(t, []string{"check", after, "--max", "object_bytes=1MB", "--where", "type=Log"}, "object_bytes is of the whole heap")
	got := heapsnap("check", smallRecording(t, snapshot.SnapshotEnd{NoBlocks: true}), "--max", "footprint_bytes=1GB")
	if got.code != exitFailed || !strings.Contains(got.stdout, "cannot be checked") {
		t.Errorf("a footprint that was not recorded: exit code %d:\n%s", got.code, got.stdout)
	}
}
