package snapshot

import (
	"encoding/binary"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/internal/lists"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

const (
	// indexTailSize is the checksum and the length of the Index, and the trailer.
	indexTailSize = 4 + 4 + len(indexTrailer)
	indexRows     = 1 << 18
)

// An index says what a file holds, and where.
type index struct {
	spans   []span
	summary *Summary
}

// A span is a run of frames of one part.
type span struct {
	part     part
	length   int64
	sections uint64
}

// parts returns the set of parts that a reader of the selection needs.
func (s Selection) parts() map[part]bool {
	parts := map[part]bool{{}: true, {events: true}: s.Events}
	for _, number := range s.Snapshots {
		if number <= limit.Snapshots {
			parts[part{snapshot: uint32(max(number, 0))}] = true
		}
	}
	return parts
}

// encode returns the index's frame, or nil if no reader would take one so large.
func (x index) encode() ([]byte, error) {
	s := x.summary
	payload, err := proto.Marshal(&pb.Index{
		Spans: lists.Map(x.spans, func(s span) *pb.Span {
			return &pb.Span{Length: uint64(s.length), Sections: s.sections, Events: s.part.events, Snapshot: s.part.snapshot}
		}),
		Snapshots: lists.Map(s.Snapshots, func(s SnapshotSummary) *pb.SnapshotSummary {
			return &pb.SnapshotSummary{
				Start: snapshotStartToWire(s.SnapshotStart), End: snapshotEndToWire(s.SnapshotEnd),
				Objects: s.Objects, Bytes: s.Bytes, Edges: s.Edges, Pins: s.Pins,
			}
		}),
		Origin: originToWire(s.Origin), Notes: lists.Map(s.Notes, noteToWire), Losses: lists.Map(s.Losses, lossToWire),
		Events: s.Events, Duration: int64(s.Duration), FailedAllocations: s.FailedAllocations,
	})
	if err != nil || len(payload)+indexTailSize > limit.FrameBytes {
		return nil, err
	}
	length := len(payload)
	payload = binary.LittleEndian.AppendUint32(payload, checksum(payload))
	payload = binary.LittleEndian.AppendUint32(payload, uint32(length))
	return appendSkippable(nil, indexMagic, append(payload, indexTrailer...)), nil
}

// indexPayload returns the encoded Index, if the frame is an intact one's.
func indexPayload(frame []byte) ([]byte, bool) {
	if len(frame) < skippableHeader+indexTailSize || string(frame[:len(indexMagic)]) != indexMagic {
		return nil, false
	}
	payload, tail := frame[skippableHeader:len(frame)-indexTailSize], frame[len(frame)-indexTailSize:]
	return payload, string(tail[8:]) == indexTrailer && binary.LittleEndian.Uint32(tail) == checksum(payload)
}

// readIndex returns nil if the file has no index that can be trusted. The
// records then say all that it would have.
func readIndex(file *io.SectionReader) *index {
	var tail [indexTailSize]byte
	if !readAt(file, tail[:], file.Size()-int64(len(tail))) || string(tail[8:]) != indexTrailer {
		return nil
	}
	size := skippableHeader + int64(binary.LittleEndian.Uint32(tail[4:])) + int64(len(tail))
	if size > min(file.Size(), skippableHeader+limit.FrameBytes) {
		return nil
	}
	frame := make([]byte, size)
	if !readAt(file, frame, file.Size()-size) {
		return nil
	}
	var wire pb.Index
	if payload, ok := indexPayload(frame); !ok || unmarshal(payload, &wire, indexRows) != nil {
		return nil
	}
	if x := indexFromWire(&wire); x.covers(file.Size()-size) && x.plausible() {
		return x
	}
	return nil
}

func readAt(file io.ReaderAt, into []byte, offset int64) bool {
	n, _ := file.ReadAt(into, offset) // A short count says all that matters here.
	return n == len(into)
}

func indexFromWire(wire *pb.Index) *index {
	return &index{
		spans: lists.Map(wire.GetSpans(), func(s *pb.Span) span {
			return span{part{s.GetEvents(), s.GetSnapshot()}, int64(s.GetLength()), s.GetSections()}
		}),
		summary: &Summary{
			Snapshots: lists.Map(wire.GetSnapshots(), func(s *pb.SnapshotSummary) SnapshotSummary {
				return SnapshotSummary{
					SnapshotStart: snapshotStartFromWire(s.GetStart()), SnapshotEnd: snapshotEndFromWire(s.GetEnd()),
					Objects: s.GetObjects(), Bytes: s.GetBytes(), Edges: s.GetEdges(), Pins: s.GetPins(),
				}
			}),
			Origin: originFromWire(wire.GetOrigin()),
			Notes:  lists.Map(wire.GetNotes(), noteFromWire), Losses: lists.Map(wire.GetLosses(), lossFromWire),
			Events: wire.GetEvents(), Duration: time.Duration(wire.GetDuration()), FailedAllocations: wire.GetFailedAllocations(),
		},
	}
}

// covers reports whether the spans are exactly the bytes before the index. They
// are not where files were joined, or where a piece is missing.
func (x *index) covers(length int64) bool {
	for _, span := range x.spans {
		known := span.part.snapshot == 0 || !span.part.events && uint64(span.part.snapshot) <= uint64(len(x.summary.Snapshots))
		if !known || span.length <= 0 || span.length > length {
			return false
		}
		length -= span.length
	}
	return length == 0
}

// plausible holds the summary to the limits, and its totals to what the spans
// could unpack to, because readers size their arrays by them.
func (x *index) plausible() bool {
	s := x.summary
	ok := len(s.Snapshots) <= limit.Snapshots && len(s.Notes) <= limit.Notes && len(s.Losses) <= limit.Losses &&
		check(s.Origin) == nil
	for _, note := range s.Notes {
		ok = ok && check(note) == nil
	}
	for _, loss := range s.Losses {
		ok = ok && check(loss) == nil
	}
	room := make(map[part]uint64)
	for _, span := range x.spans {
		room[span.part] += uint64(span.length) * limit.FrameExpansion
	}
	const objectBytes, pinBytes = 4, 2 // the least that each takes, unpacked
	for i, one := range s.Snapshots {
		room := room[part{snapshot: uint32(i + 1)}]
		ok = ok && checkText(one.Label, one.Incomplete) == nil && one.Pins <= room/pinBytes &&
			one.Objects <= min(room/objectBytes, limit.Objects) && one.Edges <= min(room, limit.Edges)
	}
	return ok && s.Events <= room[part{events: true}]
}
