package analyze_test

import (
	"context"
	"fmt"
	"log"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
)

// Any stream of records can be analyzed: a source.Input, a snapshot.Reader or,
// as here, a simulated run.
func Example() {
	run := &sim.Run{Workload: func(m *sim.Machine) {
		bytes := m.Type("System.Byte[]")
		m.Garbage(bytes, 500, 4096)
		m.In("Server.Receive", func() {
			buffer := m.NewBytes(bytes, 1024)
			m.Pin(buffer)
			m.SetStatic("Server.pending", buffer)
		})
		m.Collect()
		m.Snapshot("idle")
	}}
	heap, err := analyze.Load(context.Background(), run, analyze.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(heap.Diagnose().Verdict)
	for _, pinned := range heap.Pins(analyze.Selector{}).Objects {
		fmt.Println(pinned.Type, pinned.Sites, pinned.Owner.Name, *pinned.TrappedBytes/1e6, "MB")
	}
	// Output:
	// scattered-pins
	// System.Byte[] [Server.Receive] Server.pending 2 MB
}

func ExampleObject_Referrers() {
	run := &sim.Run{Workload: func(m *sim.Machine) {
		session, buffer := m.New(m.Type("Session", "buffer")), m.NewBytes(m.Type("System.Byte[]"), 1024)
		m.Set(session, 0, buffer)
		m.SetStatic("Server.current", session)
		m.Snapshot("idle")
	}}
	heap, err := analyze.Load(context.Background(), run, analyze.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for o := range heap.Objects() {
		for r := range o.Referrers() {
			fmt.Println(o.Type(), "is the", r.Via, "of a", r.From.Type())
		}
	}
	// Output: System.Byte[] is the buffer of a Session
}
