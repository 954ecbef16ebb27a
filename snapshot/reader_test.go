package snapshot_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestDetect(t *testing.T) {
	file := write(t, story()...)
	for name, test := range map[string]struct {
		head []byte
		want bool
	}{
		"a file":                   {file, true},
		"decompressed":             {decompress(t, file), true},
		"with no signature left":   {slices.Concat(make([]byte, 20), file[20:]), true},
		"of a later version":       {fromText(t, `records {header {magic: "heapsnap" version: 7}}`), true},
		"compressed again":         {compress(t, decompress(t, file)), false},
		"another skippable frame":  {[]byte("\x50\x2a\x4d\x18\x04\x00\x00\x00more bytes follow here"), false},
		"another protobuf message": {[]byte("\x0a\x0c\x0a\x0a\x0a\x08whatever"), false},
		"empty":                    {nil, false},
	} {
		if got := snapshot.Detect(test.head); got != test.want {
			t.Errorf("%s: Detect is %v", name, got)
		}
	}
}

func TestTheIndexAndASelectionReadOnlyWhatTheyNeed(t *testing.T) {
	file := recordFile(t, func(r *snapshot.Recorder) {
		for range 4 {
			recordHeap(r, 50_000)
			for i := range uint64(20_000) {
				r.Event(snapshot.Event{Kind: snapshot.EventMove, Address: snapshot.Address(i * i * i % 99991)})
			}
		}
	})
	whole := read(t, pipe(file))
	input := &countingReader{Reader: bytes.NewReader(file)}
	reader := snapshot.NewReader(input)
	summary, err := snapshot.Summarize(context.Background(), reader)
	must(t, err)
	if diff := difference(&whole.Summary, summary); diff != "" || input.bytes > 8<<10 {
		t.Errorf("the summary took %d of %d bytes\n%s", input.bytes, len(file), diff)
	}

	for _, parts := range []snapshot.Selection{{}, {Snapshots: []int{3}}, {Events: true}} {
		got := heaptest.NewCapture()
		input.bytes = 0
		must(t, reader.SendSelection(context.Background(), got, parts))
		if input.bytes > len(file)/3 || len(got.Losses) > 0 || len(got.Types) != len(whole.Types) || len(got.Heaps) != 4 {
			t.Errorf("%+v took %d of %d bytes, and gave %+v", parts, input.bytes, len(file), got.Summary)
		}
		if slices.Equal(got.EventList, whole.EventList) != parts.Events {
			t.Errorf("%+v gave %d events", parts, got.Events)
		}
		for i, heap := range got.Heaps {
			var want []heaptest.Object
			if slices.Contains(parts.Snapshots, i+1) {
				want = whole.Heaps[i].Objects
			}
			if len(want) != len(heap.Objects) || difference(want, heap.Objects) != "" {
				t.Errorf("%+v gave %d objects of snapshot %d", parts, len(heap.Objects), i+1)
			}
		}
	}
}

func TestAFileMayStartAnywhereInItsReader(t *testing.T) {
	input := bytes.NewReader(slices.Concat([]byte("prefix"), write(t, story()...)))
	_, err := input.Seek(int64(len("prefix")), io.SeekStart)
	must(t, err)
	if summary, ok := snapshot.NewReader(input).Index(); !ok || len(summary.Snapshots) != 3 {
		t.Errorf("the index is %+v", summary)
	}
}

func TestAPipeHasNoIndexAndIsReadOnce(t *testing.T) {
	ctx, got := context.Background(), heaptest.NewCapture()
	reader := snapshot.NewReader(iotest.OneByteReader(pipe(write(t, story()...))))
	if _, ok := reader.Index(); ok || reader.SendSelection(ctx, got, snapshot.Selection{}) == nil {
		t.Error("a pipe has an index")
	}
	must(t, reader.Send(ctx, got))
	if diff := difference(story(), got.Records); diff != "" || reader.Send(ctx, got) == nil {
		t.Errorf("a pipe can be read twice, or not once\n%s", diff)
	}
}

func TestSendStopsWithItsSinkOrItsContext(t *testing.T) {
	reader := snapshot.NewReader(bytes.NewReader(write(t, story()...)))
	if err := reader.Send(context.Background(), heaptest.Failing(errFull)); !errors.Is(err, errFull) {
		t.Errorf("a failing sink gives %v", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	err := reader.Send(ctx, heaptest.SinkFunc(func(snapshot.Record) error {
		cancel()
		return nil
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gives %v", err)
	}
}

// message encodes one field of bytes, or several that nest.
func message(content []byte, numbers ...protowire.Number) []byte {
	for _, number := range slices.Backward(numbers) {
		content = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	return content
}

const signature = "\x58\x2a\x4d\x18\x0c\x00\x00\x00HEAPSNAP\x01\x00\x00\x00"

// inFrames returns a file with no sections, and a frame for each piece.
func inFrames(t *testing.T, pieces ...[]byte) []byte {
	file := slices.Concat([]byte(signature), compress(t, fromText(t, plainHeader)))
	for _, piece := range pieces {
		file = append(file, compress(t, piece)...)
	}
	return file
}

func TestASmallFileCannotTakeMuchMemory(t *testing.T) {
	emptyRows := bytes.Repeat([]byte{0x0a, 0}, 2<<20)
	pieces := bytes.Repeat(message([]byte{2}, 1), 40_000)
	unknown := message(make([]byte, limit.FrameBytes-16), 1, 99)
	deepStack := message(make([]byte, 60_000), 1, 2)
	for name, test := range map[string]struct {
		file []byte
		want string
	}{
		"empty rows":            {inFrames(t, message(emptyRows, 1, 19)), "number of rows"},
		"a column in pieces":    {inFrames(t, message(pieces, 1, 21)), "one piece"},
		"events in pieces":      {inFrames(t, message(pieces, 1, 12)), "one piece"},
		"a long column":         {inFrames(t, message(make([]byte, 4<<20), 1, 12, 1)), "number of rows"},
		"deep stacks":           {inFrames(t, message(bytes.Repeat(deepStack, 130), 1, 10)), "limit"},
		"a huge frame":          {inFrames(t, make([]byte, limit.FrameBytes+1)), "larger than the limit"},
		"frames of nothing":     {inFrames(t, slices.Repeat([][]byte{unknown}, 16)...), "times their size"},
		"a length with no data": {append(fromText(t, plainHeader), 0x0a, 0xff, 0xff, 0xff, 0xff, 0x0f), "size of a record"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := tryRead(pipe(test.file))
		runtime.ReadMemStats(&after)
		if err == nil && len(got.Losses) > 0 {
			err = errors.New(got.Losses[0].Text)
		}
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), test.want) || allocated > 128 {
			t.Errorf("%s, in %d bytes: allocated %d MiB and gave %v, want %q", name, len(test.file), allocated, err, test.want)
		}
	}
}

func TestAVeryRegularRecordingIsNoBomb(t *testing.T) {
	long := strings.Repeat("x", limit.NameBytes)
	rows := slices.Repeat(snapshot.Threads{{ID: 1, Name: long}}, 2*limit.FrameAllowance/limit.NameBytes)
	var summary snapshot.Summary
	must(t, snapshot.NewReader(pipe(write(t, rows))).Send(context.Background(), &summary))
	if len(summary.Losses) > 0 {
		t.Error(summary.Losses)
	}
}

func FuzzHeapsnap(f *testing.F) {
	file := write(f, story()...)
	f.Add(file)
	f.Add(decompress(f, file))
	f.Add(compress(f, decompress(f, file)))
	// With no checksums in the way, mutations reach the records' own checks.
	f.Add(fromText(f, everyRecord))
	f.Fuzz(func(t *testing.T, file []byte) {
		snapshot.Detect(file)
		reader := snapshot.NewReader(bytes.NewReader(file))
		if _, ok := reader.Index(); ok {
			_ = reader.SendSelection(context.Background(), heaptest.NewCapture(), snapshot.Selection{Snapshots: []int{1}})
		}
		got := heaptest.NewCapture()
		if reader.Send(context.Background(), got) != nil || len(got.Heaps) > 100 {
			return
		}
		// A reader takes blocks in a space that is never defined, but a Writer refuses them.
		var spaces []snapshot.Record
		for _, heap := range got.Heaps {
			for _, block := range heap.Blocks {
				if block.Space != 0 {
					spaces = append(spaces, snapshot.Space{ID: block.Space})
				}
			}
		}
		again := read(t, pipe(write(t, append(spaces, got.Records...)...)))
		if diff := difference(got.Heaps, again.Heaps) + difference(got.EventList, again.EventList); diff != "" {
			t.Errorf("what was read changes when it is written:\n%s", diff)
		}
	})
}
