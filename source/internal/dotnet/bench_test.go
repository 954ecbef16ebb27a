package dotnet_test

import (
	"bytes"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
)

func BenchmarkRead(b *testing.B) {
	for _, step := range []string{"big:5000000", "bytes:5000000"} {
		b.Run(step, func(b *testing.B) {
			trace := dump(b, dotnettest.Net10.Start(b, step), 0x1d80001, 1024)
			b.SetBytes(int64(len(trace)))
			b.ReportAllocs()
			for b.Loop() {
				var summary snapshot.Summary
				if err := dotnet.Read(b.Context(), bytes.NewReader(trace), &summary); err != nil || summary.Snapshots[0].Incomplete != "" {
					b.Fatal(err, summary.Snapshots)
				}
			}
		})
	}
}
