package snapshot_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"log"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	oldSpace   snapshot.SpaceID = 1
	blockStart snapshot.Address = 0x10000
	blockSize                   = 0x4000
)

// toyHeap stands for a runtime's heap: one block, in which a connection refers
// to a buffer.
type toyHeap struct {
	connection, buffer snapshot.TypeID
}

func (toyHeap) Blocks() iter.Seq[snapshot.Block] {
	return slices.Values([]snapshot.Block{{Address: blockStart, Reserved: blockSize, Used: 0x3000, Space: oldSpace}})
}

func (h toyHeap) Walk(_ snapshot.Block, r *snapshot.Recorder) {
	r.Object(blockStart, 32, h.connection, 0)
	r.Edge(blockStart+0x2000, snapshot.Strong, snapshot.FieldLabel(r.Symbol("buffer")))
	r.Object(blockStart+0x2000, 0x1000, h.buffer, 0)
}

func (toyHeap) Roots(r *snapshot.Recorder) {
	r.Root(snapshot.Root{Object: blockStart, Kind: snapshot.OwnerStatic, Name: r.Symbol("Server.current")})
}

// A collector reports what it does as it goes, and its heap when it has stopped
// the world.
func ExampleRecorder() {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	recorder := snapshot.NewRecorder(writer)
	recorder.Describe(snapshot.Origin{
		Runtime: "toy",
		Traits:  snapshot.HasClock | snapshot.FromStart | snapshot.HasBlockEvents | snapshot.HasMoveEvents | snapshot.HasPinEvents,
	})
	recorder.Space(snapshot.Space{ID: oldSpace, Name: "old", Policy: snapshot.SlidesWithinBlock, Alignment: 8})
	heap := toyHeap{connection: recorder.Type("Connection"), buffer: recorder.Type("Buffer")}

	recorder.BlockAllocated(blockStart, blockSize, oldSpace)
	site := recorder.Stack(recorder.Symbol("Socket.read"), recorder.Symbol("main"))
	recorder.Pinned(snapshot.Pin{Object: blockStart + 0x2000, Kind: snapshot.PinHandle, Handle: 1, Stack: site})
	recorder.Moved(blockStart+0x100, blockStart, 32)
	recorder.Snapshot("after a collection", heap, snapshot.SnapshotEnd{After: snapshot.AfterCompaction})
	recorder.Unpinned(blockStart+0x2000, 1)

	if err := recorder.Flush(); err != nil {
		log.Fatal(err)
	}
	if err := writer.Close(); err != nil {
		log.Fatal(err)
	}

	summary, err := snapshot.Summarize(context.Background(), snapshot.NewReader(&file))
	if err != nil {
		log.Fatal(err)
	}
	only := summary.Snapshots[0]
	fmt.Printf("%d events; %s: %d objects, %d bytes, %d pin\n", summary.Events, only.Label, only.Objects, only.Bytes, only.Pins)
	// Output: 4 events; after a collection: 2 objects, 4128 bytes, 1 pin
}

// pinPrinter is a Sink that looks at two kinds of record and ignores the rest.
type pinPrinter struct{}

func (pinPrinter) Write(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Pins:
		for _, pin := range r {
			fmt.Println(pin.Kind, "pin of", pin.Object)
		}
	case snapshot.Loss:
		fmt.Println("warning:", r.Text)
	}
	return nil
}

// With an index, a Reader goes straight to the snapshot that is wanted.
func ExampleReader_SendSelection() {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	recorder := snapshot.NewRecorder(writer)
	for _, pinned := range []snapshot.Address{0x1000, 0x2000, 0x3000} {
		recorder.BeginSnapshot(snapshot.SnapshotStart{})
		recorder.Pin(snapshot.Pin{Object: pinned, Kind: snapshot.PinStack})
		recorder.EndSnapshot(snapshot.SnapshotEnd{})
	}
	if err := writer.Close(); err != nil {
		log.Fatal(err)
	}

	reader := snapshot.NewReader(bytes.NewReader(file.Bytes()))
	summary, ok := reader.Index()
	if !ok {
		log.Fatal("the file has no index; Send reads all of it")
	}
	last := snapshot.Selection{Snapshots: []int{len(summary.Snapshots)}}
	if err := reader.SendSelection(context.Background(), pinPrinter{}, last); err != nil {
		log.Fatal(err)
	}
	// Output: stack pin of 0x3000
}
