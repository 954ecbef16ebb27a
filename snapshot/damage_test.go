package snapshot_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// story is three small snapshots with events and names between them. The second
// has events inside it, and an object whose edges go on in another frame.
func story() []snapshot.Record {
	object := func(address snapshot.Address, targets ...snapshot.Address) snapshot.Objects {
		return snapshot.Objects{
			Addresses: []snapshot.Address{address}, Sizes: []uint64{24}, Types: []snapshot.TypeID{1},
			EdgeCounts: []uint32{uint32(len(targets))}, Targets: targets,
		}
	}
	more := object(0x3000, 0x2000, 0x1000)
	more.Continued, more.EdgeCounts[0] = 1, 1
	return []snapshot.Record{
		snapshot.Origin{Runtime: "test"}, snapshot.Types{{ID: 1, Name: "Node"}},
		snapshot.SnapshotStart{Label: "one"}, object(0x1000), snapshot.SnapshotEnd{},
		snapshot.Events{{Kind: snapshot.EventPin, Time: 5, ID: 1, Address: 0x1000}},
		snapshot.SnapshotStart{Label: "two", Time: 6}, object(0x2000, 0x3000),
		snapshot.Events{{Kind: snapshot.EventMark, Time: 7}},
		more, snapshot.Pins{{Object: 0x2000, ID: 1}}, snapshot.SnapshotEnd{},
		snapshot.SnapshotStart{Label: "three", Time: 8}, object(0x4000), snapshot.SnapshotEnd{},
	}
}

// neverAnotherAnswer reads a spoilt copy of a file. What comes must be the whole
// truth, or a part of it that says so. It returns nil if the file is refused.
func neverAnotherAnswer(t fataler, what string, want *heaptest.Capture, input io.Reader) *heaptest.Capture {
	t.Helper()
	got, err := tryRead(input)
	if err != nil {
		if !strings.Contains(err.Error(), "damaged") && !strings.Contains(err.Error(), "cut off") {
			t.Fatal(what, ": the error does not say that the file is damaged: ", err)
		}
		return nil
	}
	if len(got.Losses) == 0 {
		if diff := difference(want.Records, got.Records); diff != "" {
			t.Fatal(what, ": another answer, with no loss:\n", diff)
		}
		return got
	}
	write(t, got.Records...) // The Writer refuses records that are out of order.
	if got.Losses[0].Kind == snapshot.LossEvents || len(got.Heaps) > len(want.Heaps) {
		t.Fatal(what, ": ", got.Losses, len(got.Heaps))
	}
	for i, heap := range got.Heaps {
		whole := *heap
		whole.EventsBefore = want.Heaps[i].EventsBefore
		if heap.Incomplete == "" && !reflect.DeepEqual(want.Heaps[i], &whole) {
			t.Fatal(what, ": snapshot ", i+1, " differs, but is called complete:\n", difference(want.Heaps[i], &whole))
		}
	}
	if !hasLoss(got, snapshot.LossEvents) && !slices.Equal(want.EventList[:len(got.EventList)], got.EventList) {
		t.Fatal(what, ": events are missing in the middle, with no loss of events")
	}
	return got
}

func hasLoss(c *heaptest.Capture, kind snapshot.LossKind) bool {
	return slices.ContainsFunc(c.Losses, func(loss snapshot.Loss) bool { return loss.Kind == kind })
}

func completeSnapshots(c *heaptest.Capture) (numbers []int) {
	for i, s := range c.Snapshots {
		if s.Incomplete == "" {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func TestACutAtAnyLengthKeepsTheFinishedSnapshots(t *testing.T) {
	var file bytes.Buffer
	var finishedAt []int
	writer := snapshot.NewWriter(&file)
	for _, record := range story() {
		must(t, writer.Write(record))
		if _, ends := record.(snapshot.SnapshotEnd); ends {
			finishedAt = append(finishedAt, file.Len())
		}
	}
	must(t, writer.Close())
	want, indexAt := capture(t, story()...), bytes.LastIndex(file.Bytes(), []byte(indexMagic))

	for length := 4; length < file.Len(); length++ {
		cut := file.Bytes()[:length]
		if _, ok := snapshot.NewReader(bytes.NewReader(cut)).Index(); ok || !snapshot.Detect(cut) {
			t.Fatalf("cut at %d: has an index, or is not detected", length)
		}
		got := neverAnotherAnswer(t, fmt.Sprint("cut at ", length), want, bytes.NewReader(cut))
		finished, _ := slices.BinarySearch(finishedAt, length+1)
		switch {
		case got == nil && length < frames(file.Bytes())[2]:
		case got == nil || len(completeSnapshots(got)) != finished:
			t.Fatalf("cut at %d: want %d complete snapshots, got %+v", length, finished, got)
		case length < indexAt != hasLoss(got, snapshot.LossCutOff) || len(got.Losses) > 1:
			t.Fatalf("cut at %d, with the index at %d: losses %v", length, indexAt, got.Losses)
		}
	}
}

func TestAFlippedBitCostsAtMostItsFrame(t *testing.T) {
	heaptest.Slow(t)
	file, want := write(t, story()...), capture(t, story()...)
	indexAt, headerAt := bytes.LastIndex(file, []byte(indexMagic)), frames(file)[1]
	for bit := range 8 * len(file) {
		what, spoilt := fmt.Sprint("bit ", bit), flip(file, bit)
		got := neverAnotherAnswer(t, what, want, pipe(spoilt))
		switch harmless := bit/8 < headerAt || bit/8 >= indexAt; {
		case got == nil || !snapshot.Detect(spoilt):
			t.Fatalf("%s: the file is refused", what)
		case harmless && len(got.Losses) > 0:
			t.Fatalf("%s: every record is there, but: %v", what, got.Losses)
		case len(got.Heaps) != 3 || len(completeSnapshots(got)) < 1 || hasLoss(got, snapshot.LossCutOff):
			t.Fatalf("%s: snapshots %+v, losses %v", what, got.Snapshots, got.Losses)
		}

		reader := snapshot.NewReader(bytes.NewReader(spoilt))
		if summary, ok := reader.Index(); ok {
			if diff := difference(&want.Summary, summary); diff != "" {
				t.Fatalf("%s: the index changed:\n%s", what, diff)
			}
			checkSelection(t, what, want, reader)
		}
	}
}

func checkSelection(t *testing.T, what string, want *heaptest.Capture, reader *snapshot.Reader) {
	t.Helper()
	got := heaptest.NewCapture()
	must(t, reader.SendSelection(context.Background(), got, snapshot.Selection{Snapshots: []int{2}}))
	if len(got.Heaps) != 3 || len(got.Losses) == 0 && got.Heaps[1].Incomplete != "" {
		t.Fatalf("%s: the selection has snapshots %+v and losses %v", what, got.Snapshots, got.Losses)
	}
	got.Heaps[1].EventsBefore = want.Heaps[1].EventsBefore
	if got.Heaps[1].Incomplete == "" && !reflect.DeepEqual(want.Heaps[1], got.Heaps[1]) {
		t.Fatalf("%s: the selected snapshot differs, but is called complete: %+v", what, got.Heaps[1])
	}
}

func TestADecompressedFileIsStillChecked(t *testing.T) {
	heaptest.Slow(t)
	want, plain := capture(t, story()...), decompress(t, write(t, story()...))
	const headerBytes = 18 // which have no checksum here
	for length := headerBytes; length < len(plain); length++ {
		got := neverAnotherAnswer(t, fmt.Sprint("cut at ", length), want, pipe(plain[:length]))
		if got == nil || !hasLoss(got, snapshot.LossCutOff) {
			t.Fatalf("cut at %d is not called cut off", length)
		}
	}
	for bit := 8 * headerBytes; bit < 8*len(plain); bit++ {
		neverAnotherAnswer(t, fmt.Sprint("bit ", bit), want, pipe(flip(plain, bit)))
	}
}

func TestAnyPieceMayBeLostRepeatedOrOverwritten(t *testing.T) {
	file, want := write(t, story()...), capture(t, story()...)
	places := rapid.OneOf(rapid.SampledFrom(frames(file)[2:]), rapid.IntRange(frames(file)[2], len(file)))
	rapid.Check(t, func(t *rapid.T) {
		junk := rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "junk")
		spoilt := slices.Concat(file[:places.Draw(t, "end")], junk, file[places.Draw(t, "start"):])
		neverAnotherAnswer(t, "spliced", want, bytes.NewReader(spoilt))
	})
}

func TestWhatALostFrameCosts(t *testing.T) {
	file := write(t, story()...)
	starts := frames(file)
	for _, test := range []struct {
		name        string
		first, last int // frames, counting the signature as 0
		complete    []int
		eventsLoss  bool
	}{
		{"the names and the first start", 2, 2, []int{2, 3}, true},
		{"the first snapshot's objects", 3, 3, []int{2, 3}, false},
		{"the events between two snapshots", 5, 5, []int{1, 2, 3}, true},
		{"an object whose edges go on", 7, 7, []int{1, 3}, false},
		{"all of the second snapshot", 6, 10, []int{1, 3}, true},
		{"all of the last", 11, 13, []int{1, 2}, false},
	} {
		got := read(t, pipe(slices.Concat(file[:starts[test.first]], file[starts[test.last+1]:])))
		if len(got.Heaps) != 3 || !slices.Equal(completeSnapshots(got), test.complete) ||
			!hasLoss(got, snapshot.LossDamaged) || hasLoss(got, snapshot.LossEvents) != test.eventsLoss {
			t.Errorf("without %s: snapshots %+v, losses %v", test.name, got.Snapshots, got.Losses)
		}
	}
}

func TestTheIndexTellsOfSnapshotsLostWithTheEnd(t *testing.T) {
	file := write(t, story()...)
	starts := frames(file)
	clear(file[starts[8]:starts[len(starts)-1]])
	if got := read(t, bytes.NewReader(file)); len(got.Heaps) != 3 || !slices.Equal(completeSnapshots(got), []int{1}) {
		t.Errorf("snapshots %+v", got.Snapshots)
	}
}

func TestEdgesOfALostObjectGoToNoOther(t *testing.T) {
	file := write(t, story()...)
	got := read(t, pipe(flip(file, 8*(frames(file)[8]-1))))
	want := []heaptest.Object{{Address: 0x3000, Size: 24, Type: 1, Edges: []heaptest.Edge{{Target: 0x1000}}}}
	if diff := difference(want, got.Heaps[1].Objects); diff != "" {
		t.Error(diff)
	}
}

func TestDataAfterTheEndIsReported(t *testing.T) {
	file := write(t, story()...)
	plain, starts := decompress(t, file), frames(file)
	for name, joined := range map[string][]byte{
		"two files":                slices.Concat(file, file),
		"two, the first unindexed": slices.Concat(file[:starts[len(starts)-1]], file),
		"two, the first cut off":   slices.Concat(file[:starts[5]+9], file),
		"text after a file":        slices.Concat(file, []byte("text")),
		"two, decompressed":        slices.Concat(plain, plain),
		"text, decompressed":       slices.Concat(plain, []byte("text")),
	} {
		if _, ok := snapshot.NewReader(bytes.NewReader(joined)).Index(); ok {
			t.Errorf("%s: has an index", name)
		}
		got := neverAnotherAnswer(t, name, capture(t, story()...), bytes.NewReader(joined))
		if len(got.Losses) == 0 || !strings.Contains(got.Losses[0].Text, "more data follows") {
			t.Errorf("%s: losses %v", name, got.Losses)
		}
	}
}

func TestAnInputThatFailsIsALoss(t *testing.T) {
	file := write(t, story()...)
	got := read(t, io.MultiReader(pipe(file[:frames(file)[7]+10]), iotest.ErrReader(errors.New("bad sector"))))
	if !slices.Equal(completeSnapshots(got), []int{1}) || len(got.Losses) != 1 || !strings.Contains(got.Losses[0].Text, "bad sector") {
		t.Errorf("snapshots %+v, losses %v", got.Snapshots, got.Losses)
	}
}

func TestAReaderGivesUpOnEndlessDamage(t *testing.T) {
	file := write(t, story()...)
	junk := &countingReader{Reader: bytes.NewReader(bytes.Repeat([]byte(zstdMagic), 8<<20))}
	got := read(t, io.MultiReader(pipe(file[:frames(file)[5]]), junk))
	if !hasLoss(got, snapshot.LossDamaged) || junk.bytes > 1<<20 {
		t.Errorf("read %d bytes of junk; losses %v", junk.bytes, got.Losses)
	}
}
