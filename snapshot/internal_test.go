package snapshot

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// To reach these limits from outside would take minutes, so the Writer starts just below them.
func TestTheLastObjectAndEdgeFitAndTheNextAreRefused(t *testing.T) {
	object := Objects{Addresses: []Address{8}, Sizes: []uint64{8}, Types: []TypeID{1}, EdgeCounts: []uint32{0}}
	for _, test := range []struct {
		objects, edges uint64
		record         Record
		want           string
	}{
		{limit.Objects - 1, 0, object, "objects in a snapshot is 2147483648"},
		{1, limit.Edges - 1, Objects{Continued: 1, Targets: []Address{8}}, "edges in a snapshot is 4294967296"},
		{1, limit.Edges - 1, Links{{From: 8, To: 8}}, "edges in a snapshot is 4294967296"},
	} {
		w := NewWriter(io.Discard)
		w.position = position{snapshots: 1, inSnapshot: true, openObjects: test.objects, openEdges: test.edges}
		if err := w.Write(test.record); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		if err := w.Write(test.record); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("past the limit: got %v, want %q", err, test.want)
		}
	}
}

func packedField(values []uint64) field {
	f := field{number: 1, wireType: protowire.BytesType}
	for _, value := range values {
		f.bytes = binary.AppendUvarint(f.bytes, value)
	}
	return f
}

func TestAColumnIsReadAsItWasPacked(t *testing.T) {
	run := rapid.OneOf(
		rapid.SliceOfN(rapid.Uint64Max(oneByte-1), 0, 30), rapid.SliceOfN(rapid.Uint64Max(twoBytes), 0, 5), rapid.SliceOfN(rapid.Uint64(), 0, 2),
	)
	rapid.Check(t, func(t *rapid.T) {
		want := slices.Concat(rapid.SliceOf(run).Draw(t, "runs")...)
		f := packedField(want)
		if got, err := readColumn[uint64](nil, f, len(want)); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
		if _, err := readColumn[uint32](nil, f, len(want)); (err != nil) != (largest(want)>>32 != 0) {
			t.Errorf("as 32 bits: %v", err)
		}
		if _, err := readColumn[uint64](nil, f, max(len(want)-1, 0)); err == nil && len(want) > 0 {
			t.Error("a row too many was taken")
		}
		f.bytes = append(f.bytes, oneByte)
		if _, err := readColumn[uint64](nil, f, len(want)+1); err == nil {
			t.Error("a number that is cut off was taken")
		}
	})
}

// BenchmarkColumn compares readColumn with a plain loop, on numbers of one byte and of up to two.
func BenchmarkColumn(b *testing.B) {
	for name, below := range map[string]uint64{"one byte": oneByte, "two bytes": twoBytes} {
		values := make([]uint64, limit.BatchEdges)
		for i := range values {
			values[i] = rand.Uint64N(below)
		}
		f := packedField(values)
		b.Run(name+"/readColumn", func(b *testing.B) {
			for b.Loop() {
				values, _ = readColumn(values, f, len(values))
			}
		})
		b.Run(name+"/plain", func(b *testing.B) {
			for b.Loop() {
				for row, at := 0, 0; at < len(f.bytes); row++ {
					value, n := protowire.ConsumeVarint(f.bytes[at:])
					values[row], at = value, at+n
				}
			}
		})
	}
}
