package snapshot_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestAPolicyThatIsNotKnownStaysSo(t *testing.T) {
	for _, test := range []struct {
		inFile, writtenAgain pb.Policy
		known                bool
	}{
		{pb.Policy_POLICY_UNSPECIFIED, pb.Policy_POLICY_UNSPECIFIED, false},
		{pb.Policy_POLICY_NEVER_MOVES, pb.Policy_POLICY_NEVER_MOVES, true},
		{pb.Policy_POLICY_COPIES, pb.Policy_POLICY_COPIES, true},
		{6, 6, false},
		{257, pb.Policy_POLICY_UNSPECIFIED, false}, // its low byte is that of POLICY_NEVER_MOVES
		{-1, pb.Policy_POLICY_UNSPECIFIED, false},
	} {
		text := fmt.Sprintf(`records {space {id: 1 policy: %d}} records {end {}}`, test.inFile)
		space := read(t, pipe(fromText(t, plainHeader+text))).Spaces[1]
		if space.Policy.Known() != test.known || (space.Policy.String() != "unknown") != test.known {
			t.Errorf("policy %d is read as %s, and Known is %t", test.inFile, space.Policy, space.Policy.Known())
		}
		if unset := test.writtenAgain == pb.Policy_POLICY_UNSPECIFIED; unset != (space.Policy == snapshot.PolicyUnknown) {
			t.Errorf("policy %d is read as number %d", test.inFile, space.Policy)
		}
		var file pb.File
		must(t, proto.Unmarshal(decompress(t, write(t, space)), &file))
		const afterHeaderAndSection = 2
		if got := file.GetRecords()[afterHeaderAndSection].GetSpace(); got.GetId() != 1 || got.GetPolicy() != test.writtenAgain {
			t.Errorf("policy %d is written again as %v", test.inFile, got)
		}
	}
}

func TestABlockInAnUndefinedSpaceIsRefused(t *testing.T) {
	block := snapshot.Block{Address: 0x4000, Reserved: 64, Space: 2}
	snapshotOf := func(r *snapshot.Recorder, block snapshot.Block, end snapshot.SnapshotEnd) {
		r.BeginSnapshot(snapshot.SnapshotStart{})
		r.Block(block)
		r.EndSnapshot(end)
	}
	for _, test := range []struct {
		name    string
		refused bool
		produce func(*snapshot.Recorder)
	}{
		{"another space is defined", true, func(r *snapshot.Recorder) {
			r.Space(snapshot.Space{ID: 1})
			snapshotOf(r, block, snapshot.SnapshotEnd{})
		}},
		{"defined after the snapshot", true, func(r *snapshot.Recorder) {
			snapshotOf(r, block, snapshot.SnapshotEnd{})
			r.Space(snapshot.Space{ID: 2})
		}},
		{"events were dropped", true, func(r *snapshot.Recorder) {
			r.Loss(snapshot.LossEvents, "some")
			snapshotOf(r, block, snapshot.SnapshotEnd{})
		}},
		{"defined after its blocks", false, func(r *snapshot.Recorder) {
			r.BeginSnapshot(snapshot.SnapshotStart{})
			for range 10_000 { // more than the Recorder holds back
				r.Block(block)
			}
			r.Space(snapshot.Space{ID: 2})
			r.EndSnapshot(snapshot.SnapshotEnd{})
		}},
		{"the block names no space", false, func(r *snapshot.Recorder) {
			snapshotOf(r, snapshot.Block{Reserved: 64}, snapshot.SnapshotEnd{})
		}},
		{"the snapshot was cut off", false, func(r *snapshot.Recorder) {
			snapshotOf(r, block, snapshot.SnapshotEnd{Incomplete: "cut"})
			snapshotOf(r, snapshot.Block{}, snapshot.SnapshotEnd{})
		}},
		{"the definition was lost to damage", false, func(r *snapshot.Recorder) {
			r.Loss(snapshot.LossDamaged, "a frame")
			snapshotOf(r, block, snapshot.SnapshotEnd{})
		}},
	} {
		for checker, sink := range map[string]snapshot.Sink{"Recorder": heaptest.Discard, "Writer": snapshot.NewWriter(io.Discard)} {
			recorder := snapshot.NewRecorder(sink)
			test.produce(recorder)
			err := recorder.Flush()
			if (err != nil) != test.refused || err != nil && !strings.Contains(err.Error(), "block at 0x4000 is in space 2") {
				t.Errorf("%s: the %s gives %v", test.name, checker, err)
			}
		}
	}
}

func TestASpaceMayBeWrittenPastTheRecorder(t *testing.T) {
	writer := snapshot.NewWriter(io.Discard)
	must(t, writer.Write(snapshot.Space{ID: 1}))
	recorder := snapshot.NewRecorder(writer)
	recorder.Snapshot("", toyHeap{}, snapshot.SnapshotEnd{})
	must(t, recorder.Flush())
}
