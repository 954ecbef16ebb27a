package snapshot_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// shapes are the bulky kinds of record. The objects have two edges on average.
var shapes = []struct {
	name    string
	rows    int
	produce func(*snapshot.Recorder, int)
}{{"5M objects", 5_000_000, recordHeap}, {"5M events", 5_000_000, recordMoves}, {"1M pins", 1_000_000, recordPins}}

func recordMoves(r *snapshot.Recorder, moves int) {
	for i := range moves {
		from, to := snapshot.Address(0x1000_0000+8*(i*i%65521)), snapshot.Address(0x2000_0000+32*i)
		r.Event(snapshot.Event{Kind: snapshot.EventMove, Time: time.Duration(i / 128 * 900), Address: from, To: to, Size: 32})
	}
}

func recordPins(r *snapshot.Recorder, pins int) {
	r.BeginSnapshot(snapshot.SnapshotStart{})
	for i := range uint64(pins) {
		r.Pin(snapshot.Pin{Object: snapshot.Address(0x7f00_0000_0000 + 4096*i), ID: snapshot.PinID(i), Handle: 0x7e00_0000_0000 + 8*i})
	}
	r.EndSnapshot(snapshot.SnapshotEnd{})
}

// BenchmarkRecord includes making the rows, and the Recorder.
func BenchmarkRecord(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			var file []byte
			for b.Loop() {
				file = recordFile(b, func(r *snapshot.Recorder) { shape.produce(r, shape.rows) })
			}
			b.ReportMetric(float64(len(file))/float64(shape.rows), "file-B/row")
		})
	}
}

func BenchmarkRead(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			file := recordFile(b, func(r *snapshot.Recorder) { shape.produce(r, shape.rows) })
			b.ReportAllocs()
			for b.Loop() {
				must(b, snapshot.NewReader(bytes.NewReader(file)).Send(context.Background(), heaptest.Discard))
			}
		})
	}
}
