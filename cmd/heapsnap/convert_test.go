package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// encodeRecords returns a file, and where each record's frame ends in it.
func encodeRecords(t *testing.T, records ...snapshot.Record) (file []byte, ends []int) {
	t.Helper()
	var buffer bytes.Buffer
	writer := snapshot.NewWriter(&buffer)
	for _, record := range records {
		if err := writer.Write(record); err != nil || writer.Flush() != nil {
			t.Fatal(err)
		}
		ends = append(ends, buffer.Len())
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes(), ends
}

// convertBytes converts a piped capture, and reads what comes out.
func convertBytes(t *testing.T, input []byte, spec string) (outcome, *heaptest.Capture) {
	t.Helper()
	got := heapsnapWithInput(input, "convert", "-o", "-", "--", spec)
	written := heaptest.NewCapture()
	if err := snapshot.NewReader(strings.NewReader(got.stdout)).Send(context.Background(), written); err != nil {
		t.Fatalf("%v\n%s", err, got.stderr)
	}
	return got, written
}

func TestConvertKeepsWhatIsIntact(t *testing.T) {
	blocks := func(space snapshot.SpaceID) snapshot.Blocks { return snapshot.Blocks{{Reserved: 64, Space: space}} }
	file, ends := encodeRecords(t,
		snapshot.Space{ID: 1}, snapshot.Space{ID: 2},
		snapshot.SnapshotStart{Label: "a"}, blocks(1), snapshot.SnapshotEnd{},
		snapshot.Events{{Time: 1}},
		snapshot.SnapshotStart{Label: "b"}, blocks(2), snapshot.SnapshotEnd{},
		snapshot.SnapshotStart{Label: "c"}, blocks(1), snapshot.SnapshotEnd{},
	)
	spoil := func(record int) []byte {
		spoilt := bytes.Clone(file)
		spoilt[ends[record]-1]++
		return spoilt
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := zipper.Write(file[:ends[10]]); err != nil || zipper.Flush() != nil {
		t.Fatal(err)
	}
	lostEvents := []snapshot.LossKind{snapshot.LossEvents}
	for _, test := range []struct {
		name, spec string
		input      []byte
		code       exitCode
		labels     string // in capitals for a snapshot without blocks
		losses     []snapshot.LossKind
		says       string
	}{
		{"a cut index", "-", file[:len(file)-5], exitDone, "abc", nil, ""},
		{"a cut between snapshots", "-", file[:ends[8]], exitIncomplete, "ab", nil, "No snapshot had to be dropped"},
		{"a cut snapshot", "-", file[:ends[10]], exitIncomplete, "ab", nil, "snapshot 3 was not whole"},
		{"a cut gzip stream", "-", zipped.Bytes(), exitIncomplete, "ab", nil, "snapshot 3 was not whole"},
		{"damaged contents", "-", spoil(7), exitIncomplete, "ac", nil, "snapshot 2 was not whole"},
		{"damaged events", "-", spoil(5), exitIncomplete, "abc", lostEvents, "1 of the events"},
		{"a damaged space", "-", spoil(0), exitIncomplete, "AbC", lostEvents, "Blocks were dropped"},
		{"damage and a cut", "-", spoil(3)[:ends[10]], exitIncomplete, "b", nil, "snapshots 1 and 3 were not whole"},
		{"a whole snapshot of a cut file", "-@1", file[:ends[10]], exitIncomplete, "a", nil, "cut off"},
		{"the cut snapshot", "-@-1", file[:ends[10]], exitIncomplete, "c", []snapshot.LossKind{snapshot.LossCutOff}, "snapshot 3 is incomplete"},
	} {
		got, written := convertBytes(t, test.input, test.spec)
		labels, losses := "", []snapshot.LossKind(nil)
		for _, s := range written.Heaps {
			if s.NoBlocks && len(s.Blocks) == 0 {
				s.Label = strings.ToUpper(s.Label)
			}
			labels += s.Label
		}
		for _, loss := range written.Losses {
			losses = append(losses, loss.Kind)
		}
		if got.code != test.code || labels != test.labels || !slices.Equal(losses, test.losses) || !strings.Contains(got.stderr, test.says) {
			t.Errorf("%s: exit code %d, snapshots %q, losses %v\n%s", test.name, got.code, labels, written.Losses, got.stderr)
		}
		if repaired := test.spec != "-@-1"; strings.Contains(got.stderr, "`heapsnap convert`") == repaired {
			t.Errorf("%s: the advice to convert belongs only with a file that is still damaged:\n%s", test.name, got.stderr)
		}
		if _, indexed := snapshot.NewReader(strings.NewReader(got.stdout)).Index(); !indexed {
			t.Errorf("%s: the new file has no index", test.name)
		}
	}
}

func TestConvertCarriesWhatTheRecordingLost(t *testing.T) {
	log := heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "mono", "leak.mlpd.zst"))
	cut := log[:len(log)/2]
	first, written := convertBytes(t, cut, "-")
	second, _ := convertBytes(t, []byte(first.stdout), "-")
	if first.code != exitIncomplete || len(written.Losses) == 0 || second != first {
		t.Errorf("exit codes %d and %d, losses %v", first.code, second.code, written.Losses)
	}
}

func TestACaptureAndItsConversionHoldTheSameRecords(t *testing.T) {
	for _, name := range []string{
		"dotnet/mixed-launch-stacks-net10.nettrace.zst", "dotnet/lossy-net10.nettrace.zst", "dotnet/killed-net10.nettrace.zst",
		"mono/v17-mixed.mlpd.zst", "mono/v17-huge.mlpd.zst", "spur/pins-32.image.zst",
	} {
		raw, converted := heaptest.Shared(t, name), filepath.Join(t.TempDir(), "converted.heapsnap")
		code := heapsnap("convert", raw, "-o", converted).code
		if _, err := os.Stat(converted); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if want := heapsnap("dump", raw); want != heapsnap("dump", converted) || want.code != code {
			t.Errorf("%s and its conversion differ", name)
		}
	}
}
