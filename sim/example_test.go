package sim_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A workload of one's own: a hundred frames stay pinned, each among the garbage
// of decoding it.
func Example() {
	run := sim.Run{Name: "camera", Collector: sim.Regions, Workload: func(m *sim.Machine) {
		bytes := m.Type("System.Byte[]")
		frames := m.NewArray(m.Type("System.Byte[][]"), 100)
		m.SetStatic("Camera.Frames", frames)
		for i := range 100 {
			m.In("Camera.Capture", func() {
				m.Garbage(bytes, 15, 4096)
				frame := m.NewBytes(bytes, 4096)
				m.Set(frames, i, frame)
				m.Pin(frame)
			})
		}
		m.Collect()
		m.Snapshot("captured")
	}}

	file := snapshot.NewWriter(io.Discard) // or a file, for heapsnap analyze
	truth, err := run.Record(context.Background(), file)
	if err != nil {
		log.Fatal(err)
	}
	if err := file.Close(); err != nil {
		log.Fatal(err)
	}
	heap := truth.Snapshots[0]
	fmt.Printf("%d pins from %s\n", len(heap.Pins), heap.Pins[0].Site)
	fmt.Printf("%d KiB of objects in %d KiB\n", heap.Bytes>>10, heap.Footprint>>10)
	// Output:
	// 100 pins from Camera.Capture
	// 403 KiB of objects in 6398 KiB
}

func ExampleNewRun() {
	run, err := sim.NewRun("socket-server", 7, "pool=slab", "collector=nursery")
	if err != nil {
		log.Fatal(err)
	}
	summary, err := snapshot.Summarize(context.Background(), run)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Origin.Details)
	fmt.Println(len(summary.Snapshots), "snapshots")
	// Output:
	// socket-server on the nursery collector, seed 7, pool=slab
	// 4 snapshots
}
