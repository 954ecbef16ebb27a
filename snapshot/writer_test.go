package snapshot_test

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

func oneObject(change func(*snapshot.Objects)) snapshot.Objects {
	o := snapshot.Objects{
		Addresses: []snapshot.Address{8}, Sizes: []uint64{8}, Types: []snapshot.TypeID{1},
		EdgeCounts: []uint32{1}, Targets: []snapshot.Address{8},
	}
	change(&o)
	return o
}

func TestTheWriterRefusesWhatAReaderWould(t *testing.T) {
	for _, test := range []struct {
		record snapshot.Record
		want   string
	}{
		{nil, "not a record"},
		{snapshot.SnapshotStart{}, "starts inside another"},
		{snapshot.Origin{Started: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}, "year 10000"},
		{snapshot.Note{Text: "\xff"}, "not UTF-8"},
		{snapshot.Threads{{Name: strings.Repeat("x", limit.NameBytes+1)}}, "length of a name is 16385"},
		{snapshot.Types{{Name: "no id"}}, "type is defined with the id 0"},
		{snapshot.Symbols{{ID: limit.Symbols + 1}}, "symbol is defined"},
		{snapshot.Space{ID: limit.Spaces + 1}, "space is defined"},
		{snapshot.Stacks{{ID: 1, Frames: make([]snapshot.SymbolID, limit.StackDepth+1)}}, "depth of a stack"},
		{snapshot.Stacks{{ID: 1, Frames: []snapshot.SymbolID{limit.Symbols + 1}}}, "symbol id"},
		{snapshot.Events{{Space: limit.Spaces + 1}}, "space id"},
		{snapshot.Pins{{Stack: limit.Stacks + 1}}, "stack id"},
		{snapshot.Blocks{{Used: limit.ObjectBytes + 1}}, "size of a block"},
		{snapshot.Links{{Label: snapshot.FieldLabel(limit.Symbols + 1)}}, "symbol id"},
		{snapshot.Annotations{{Preview: strings.Repeat("é", limit.PreviewRunes+1)}}, "length of a preview"},
		{oneObject(func(o *snapshot.Objects) { o.Sizes = nil }), "differ in length"},
		{oneObject(func(o *snapshot.Objects) { o.Labels = []snapshot.Label{1, 2} }), "differ in length"},
		{oneObject(func(o *snapshot.Objects) { o.EdgeCounts[0] = 2 }), "counts 2 edges but holds 1"},
		{oneObject(func(o *snapshot.Objects) { o.Sizes[0] = limit.ObjectBytes + 1 }), "size of an object"},
		{oneObject(func(o *snapshot.Objects) { o.Types[0] = limit.Types + 1 }), "type id"},
		{oneObject(func(o *snapshot.Objects) { o.EdgeCounts[0], o.Continued = 0, 1 }), "none came before"},
	} {
		var file bytes.Buffer
		writer := snapshot.NewWriter(&file)
		must(t, writer.Write(snapshot.SnapshotStart{Label: "kept"}))
		err := writer.Write(test.record)
		if err == nil || !strings.Contains(err.Error(), test.want) || !errors.Is(writer.Close(), err) {
			t.Errorf("a bad %T gives %v, want %q from Write and from Close", test.record, err, test.want)
		}
		if got := read(t, &file); !hasLoss(got, snapshot.LossCutOff) || got.Heaps[0].Label != "kept" {
			t.Errorf("a bad %T leaves a file with %+v", test.record, got.Summary)
		}
	}
	for _, record := range append([]snapshot.Record{snapshot.SnapshotEnd{}, snapshot.Pins{{}}}, oneObject(func(*snapshot.Objects) {})) {
		if err := snapshot.NewWriter(new(bytes.Buffer)).Write(record); err == nil {
			t.Errorf("a %T is taken outside a snapshot", record)
		}
	}
}

func TestBatchesOfAnySizeAreWritten(t *testing.T) {
	counts := slices.Concat([]uint32{2*limit.BatchEdges + 5}, make([]uint32, 2*limit.BatchRows), []uint32{limit.BatchEdges, 3})
	huge := snapshot.Objects{EdgeCounts: counts, Continued: limit.BatchEdges + 1}
	edges := huge.Continued
	for i, count := range counts {
		huge.Addresses, huge.Flags = append(huge.Addresses, snapshot.Address(16*i)), append(huge.Flags, snapshot.Flags(i))
		huge.Sizes, huge.Types = append(huge.Sizes, 16), append(huge.Types, snapshot.TypeID(i))
		edges += count
	}
	for i := range uint64(edges) {
		huge.Targets, huge.Labels = append(huge.Targets, snapshot.Address(i*i)), append(huge.Labels, snapshot.IndexLabel(i))
	}
	long := strings.Repeat("x", limit.NameBytes)
	const all = 1<<64 - 1
	records := []snapshot.Record{
		snapshot.SnapshotStart{}, oneObject(func(*snapshot.Objects) {}), huge,
		slices.Repeat(snapshot.Problems{{Kind: long, Text: long}}, 300),
		slices.Repeat(snapshot.Pins{{Object: all, Since: -1, ID: all, Handle: all, Thread: all}}, limit.BatchRows+1),
		make(snapshot.Events, limit.BatchRows+1), snapshot.SnapshotEnd{},
	}
	want, got := capture(t, records...), read(t, pipe(write(t, records...)))
	if difference(want.Heaps, got.Heaps) != "" || !slices.Equal(want.EventList, got.EventList) {
		t.Error("the file does not hold what was written")
	}
}

func TestTheFileIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var first []byte
	for _, cores := range []int{1, 2, 8, 1} {
		runtime.GOMAXPROCS(cores)
		file := recordFile(t, func(r *snapshot.Recorder) { recordHeap(r, 400_000) })
		if first == nil {
			first = file
		}
		if !bytes.Equal(first, file) {
			t.Errorf("the file differs with %d cores", cores)
		}
	}
}

func TestCloseEndsAnOpenSnapshotAsIncomplete(t *testing.T) {
	got := read(t, pipe(write(t, snapshot.SnapshotStart{})))
	if len(got.Losses) != 0 || len(got.Heaps) != 1 || got.Heaps[0].Incomplete == "" {
		t.Errorf("got %+v", got.Summary)
	}
}

func TestAClosedWriterTakesNoMore(t *testing.T) {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	must(t, writer.Close())
	must(t, writer.Close())
	if writer.Write(snapshot.Note{}) == nil || len(read(t, &file).Records) != 0 {
		t.Error("the file is not empty and closed")
	}
}

func TestFlushHandsOverEvents(t *testing.T) {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	must(t, writer.Write(snapshot.Events{{Time: 1}}))
	must(t, writer.Flush())
	if got := read(t, &file); got.Events != 1 {
		t.Errorf("the file has %d events", got.Events)
	}
}

type smallDisk struct {
	bytes.Buffer
	room int
}

var errFull = errors.New("the disk is full")

func (d *smallDisk) Write(p []byte) (int, error) {
	n, _ := d.Buffer.Write(p[:min(len(p), d.room-d.Len())])
	if n < len(p) {
		return n, errFull
	}
	return n, nil
}

func TestAFullDiskFailsTheWriterAndKeepsWhatItAccepted(t *testing.T) {
	for room := 100; room < len(write(t, story()...)); room += 7 {
		disk := &smallDisk{room: room}
		writer, finished := snapshot.NewWriter(disk), 0
		for _, record := range story() {
			if _, ends := record.(snapshot.SnapshotEnd); writer.Write(record) == nil && ends {
				finished++
			}
		}
		if err := writer.Close(); !errors.Is(err, errFull) {
			t.Fatalf("with room for %d bytes, Close gives %v", room, err)
		}
		if got := completeSnapshots(read(t, &disk.Buffer)); len(got) != finished {
			t.Fatalf("with room for %d bytes, %d snapshots were accepted, and the file has %v", room, finished, got)
		}
	}
}
