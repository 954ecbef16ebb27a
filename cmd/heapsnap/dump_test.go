package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
)

const unrulyName = "a \"b\"\n```\x1b[31m\u202e\\"

func everyKindOfRecord(t *testing.T) []byte {
	file, _ := encodeRecords(t,
		snapshot.Origin{Runtime: "toy", PID: 7, Started: time.Unix(86400, 0), Traits: snapshot.HasClock | 1<<20, HeapLimit: 4096, Duration: time.Minute},
		snapshot.Note{Topic: snapshot.TopicSites, Text: "No stacks."},
		snapshot.Space{ID: 1, Name: "old", Policy: snapshot.Copies, Young: true, Refilled: true},
		snapshot.Types{{ID: 1, Name: unrulyName, Framework: true, Role: snapshot.RolePendingIO}},
		snapshot.Symbols{
			{ID: 1, Text: "pin", Plumbing: true, Framework: true, File: "Pin.cs", Line: 8}, {ID: 2, Address: 0xc0de}, {ID: 3, Text: "next"},
		},
		snapshot.Stacks{{ID: 1, Frames: []snapshot.SymbolID{1, 2, 9}}},
		snapshot.Threads{{ID: 5, Name: "main"}},
		snapshot.Events{{Kind: snapshot.EventPin, Time: 1500, ID: 1, Address: 0x10, Stack: 1}, {Kind: snapshot.EventCollectionStart, ID: 1}},
		snapshot.SnapshotStart{Time: time.Second, Label: "only"},
		snapshot.Objects{
			Addresses: []snapshot.Address{0x10, 0x30}, Sizes: []uint64{32, 16}, Types: []snapshot.TypeID{1, 2},
			Flags: []snapshot.Flags{0, snapshot.Literal | snapshot.Hidden}, EdgeCounts: []uint32{1, 1},
			Targets: []snapshot.Address{0x30, 0x10}, Labels: []snapshot.Label{snapshot.FieldLabel(3), snapshot.IndexLabel(0)},
		},
		snapshot.Objects{Continued: 1, Targets: []snapshot.Address{0x30}, Kinds: []snapshot.EdgeKind{snapshot.Weak}},
		snapshot.Blocks{{Address: 0x10, Reserved: 64, Used: 48, Space: 1, Heap: 1, Rank: 2, Committed: 56}},
		snapshot.Links{{From: 0x10, To: 0x30, Label: snapshot.OffsetLabel(8)}},
		snapshot.Roots{{Object: 0x10, Kind: snapshot.OwnerStatic, Name: 3}},
		snapshot.Pins{{Object: 0x10, ID: 1, Timing: snapshot.StartBefore, Since: 1500, Handle: 0xff, Stack: 1}},
		snapshot.Annotations{{Object: 0x30, HasPreview: true}},
		snapshot.Remembered{0x10},
		snapshot.Figures{{Kind: snapshot.FigureFootprint, Value: 48}},
		snapshot.Problems{{Kind: "free-list", Text: "broken", Warning: true}},
		snapshot.SnapshotEnd{After: snapshot.AfterSweep},
		snapshot.Loss{Kind: snapshot.LossEvents, Text: "some were dropped"},
	)
	return file
}

const everyKindDumped = `origin runtime=toy pid=7 started=1970-01-02T00:00:00Z traits=clock,bit-20 heap_limit=4096 duration=1m0s
note topic=sites text="No stacks."
space id=1 name=old policy=copies young refilled
type id=1 name=NAME framework role=pending-io
symbol id=1 text=pin plumbing framework file=Pin.cs line=8
symbol id=2 address=0xc0de
symbol id=3 text=next
stack id=1 frames=pin,0xc0de,"symbol 9"
thread id=5 name=main
event kind=pin time=1.5µs id=1 address=0x10 pin_kind=handle stack=1 site=0xc0de
event kind=collection-start time=0s id=1 generation=0
snapshot number=1 time=1s label=only
  object address=0x10 size=32 type=NAME
    edge from=0x10 to=0x30 kind=strong field=next
  object address=0x30 size=16 type_id=2 flags=literal,hidden
    edge from=0x30 to=0x10 kind=strong index=0
    edge from=0x30 to=0x30 kind=weak
  block address=0x10 reserved=64 used=48 space=old heap=1 rank=2 committed=56
  link from=0x10 to=0x30 kind=strong offset=8
  root object=0x10 kind=static name=next
  pin object=0x10 kind=handle id=1 handle=0xff since=1.5µs or_earlier stack=1 site=0xc0de
  annotation object=0x30 preview=""
  remembered object=0x10
  figure kind=footprint value=48 slack=0
  problem kind=free-list warning text=broken
snapshot-end number=1 after=sweep
loss kind=events text="some were dropped"
`

func TestDumpShowsEveryKindOfRecord(t *testing.T) {
	want := strings.ReplaceAll(everyKindDumped, "NAME", `"a \"b\"\n`+"```"+`\u001b[31m\u202e\\"`)
	for format, want := range map[string]string{"text": want, "markdown": "```\n" + want + "```\n"} {
		got := heapsnapWithInput(everyKindOfRecord(t), "dump", "-", "--format", format)
		if diff := cmp.Diff(want, got.stdout); diff != "" || got.code != exitIncomplete {
			t.Errorf("%s: exit code %d\n%s", format, got.code, diff)
		}
	}
}

func TestDumpIsOneJSONObject(t *testing.T) {
	var got struct {
		Schema   int
		Complete bool
		Warnings []string
		Records  []struct{ Record, Name string }
	}
	if err := json.Unmarshal([]byte(heapsnapWithInput(everyKindOfRecord(t), "dump", "-", "--format", "json").stdout), &got); err != nil {
		t.Fatal(err)
	}
	if got.Schema != 1 || got.Complete || len(got.Warnings) != 1 ||
		len(got.Records) != strings.Count(everyKindDumped, "\n") || got.Records[3].Name != unrulyName {
		t.Errorf("got %+v", got)
	}
}

func TestDumpCountsTheEdgesOfObjectsThatItLeavesOut(t *testing.T) {
	got := heapsnapWithInput(everyKindOfRecord(t), "dump", "-", "--top", "1").stdout
	if strings.Count(got, "    edge ") != 1 || !strings.Contains(got, "left-out kind=edge rows=2\n  left-out kind=object rows=1\n") {
		t.Error(got)
	}
}
