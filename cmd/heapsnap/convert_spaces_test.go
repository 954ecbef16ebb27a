package main

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestConvertKeepsTheBlocksOfAnUndefinedSpace(t *testing.T) {
	// A Writer would refuse this file: space 2 is never defined, and 3 too late.
	const text = `records {header {magic: "heapsnap" version: 1}}
		records {space {id: 1 name: "later" policy: 9}}
		records {snapshot_start {}}
		records {blocks {rows {address: 64 space: 1} rows {address: 128 space: 2} rows {address: 192 space: 3}}}
		records {snapshot_end {}}
		records {space {id: 3 name: "young" policy: POLICY_COPIES}}
		records {end {snapshots: 1}}`
	var file pb.File
	if err := prototext.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	input, err := proto.Marshal(&file)
	if err != nil {
		t.Fatal(err)
	}
	got, written := convertBytes(t, input, "-")
	if got.code != exitDone || !strings.Contains(got.stderr, "had not defined") || len(written.Notes) != 1 {
		t.Errorf("exit code %d, notes %v\n%s", got.code, written.Notes, got.stderr)
	}
	if want := (snapshot.Blocks{{Address: 64, Space: 1}, {Address: 128, Space: 2}, {Address: 192, Space: 3}}); !slices.Equal(written.Heaps[0].Blocks, want) {
		t.Errorf("the blocks are %v", written.Heaps[0].Blocks)
	}
	for id, want := range map[snapshot.SpaceID]snapshot.Policy{1: 8, 2: snapshot.PolicyUnknown, 3: snapshot.Copies} {
		if policy := written.Spaces[id].Policy; policy != want {
			t.Errorf("space %d has policy %d, want %d", id, policy, want)
		}
	}
}

func TestConvertTakesAReleasedFileWithoutItsSpace(t *testing.T) {
	got, written := convertBytes(t, heaptest.ReadFile(t, heaptest.Case(t, "producer", "no-space.heapsnap")), "-")
	if got.code != exitDone || len(written.Heaps[0].Blocks) == 0 || written.Spaces[1].Policy != snapshot.PolicyUnknown {
		t.Errorf("exit code %d, spaces %v\n%s", got.code, written.Spaces, got.stderr)
	}
}
