package snapshot_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// These tests play a producer that knows only the schema.

const plainHeader = `records {header {magic: "heapsnap" version: 1}}`

const everyRecord = plainHeader + `
records {origin {runtime: "toy" started {seconds: 86400} traits: 5 ending {kind: ENDING_KIND_KILLED exit_code: 9 signal: "killed"}}}
records {note {topic: TOPIC_SITES text: "No stacks."}}
records {loss {kind: LOSS_KIND_EVENTS text: "some"}}
records {space {id: 1 name: "old" policy: POLICY_COPIES}}
records {types {rows {id: 1 name: "Node"}}}
records {symbols {rows {id: 1 text: "next"}}}
records {stacks {rows {id: 1 frames: [1]}}}
records {threads {rows {id: 9 name: "main"}}}
records {events {
  kinds: [EVENT_KIND_MOVE, EVENT_KIND_PIN, EVENT_KIND_MOVE] time_deltas: [10, 5, -1]
  thread_deltas: [0, 9, 0] id_deltas: [0, 2, 0] address_deltas: [4096, 64, 32] to_deltas: [8192, 0, -16]
  handle_deltas: [0, 3, 0] sizes: [16, 0, 24] stacks: [0, 4, 0] names: [0, 5, 0] spaces: [0, 6, 0] flags: [0, 2, 0]
  pin_kinds: [PIN_KIND_UNSPECIFIED, PIN_KIND_FLAG, PIN_KIND_UNSPECIFIED] generations: [0, 7, 0]
}}
records {snapshot_start {time: 20 label: "only"}}
records {objects {
  unit: 8 address_gaps: [512, 2] sizes: [3, 4] types: [1, 513] flags: [0, 4] edge_counts: [2, 1]
  target_deltas: [5, -512, 1] target_bases: [0, 0, 1]
  edge_kinds: [EDGE_KIND_STRONG, EDGE_KIND_WEAK, EDGE_KIND_CLASS] label_deltas: [5, 61, 3]
}}
records {objects {continued: 3 target_deltas: [4097, 2, 3] target_bases: [0, 2, 4] far_targets: "\x70\x11\x01\x00\x00\x00\x00\x00"}}
records {blocks {rows {address: 4096 reserved: 4096 used: 72 space: 1}}}
records {links {rows {from: 4096 to: 4136 kind: EDGE_KIND_EPHEMERON}}}
records {roots {rows {object: 4096 kind: OWNER_KIND_STATIC name: 1}}}
records {pins {rows {object: 4096 kind: PIN_KIND_HANDLE timing: TIMING_BEFORE stack: 1}}}
records {annotations {rows {object: 4096 kind: OWNER_KIND_STATIC preview: "hi" has_preview: true}}}
records {remembered {address_deltas: [4136, -40]}}
records {figures {rows {kind: FIGURE_KIND_OBJECTS value: 1}}}
records {problems {rows {kind: "free-list" text: "broken"}}}
records {snapshot_end {after: AFTERMATH_COMPACTION}}
records {end {snapshots: 1 events: 3 objects: 2}}
`

func fromText(t fataler, text string) []byte {
	t.Helper()
	var file pb.File
	must(t, prototext.Unmarshal([]byte(text), &file))
	encoded, err := proto.Marshal(&file)
	must(t, err)
	return encoded
}

func TestColumnsMeanWhatTheSchemaSays(t *testing.T) {
	got := read(t, pipe(fromText(t, everyRecord)))
	objects := []heaptest.Object{
		{Address: 4096, Size: 24, Type: 1, Edges: []heaptest.Edge{
			{Target: 4136, Label: snapshot.FieldLabel(1)}, {Target: 0, Kind: snapshot.Weak, Label: snapshot.OffsetLabel(16)},
		}},
		// Types 1 and 513 share their slots.
		{Address: 4136, Size: 32, Type: 513, Flags: snapshot.Hidden, Edges: []heaptest.Edge{
			{Target: 4144, Kind: snapshot.ClassEdge, Label: snapshot.IndexLabel(0)}, {Target: 4097}, {Target: 70002}, {Target: 4100},
		}},
	}
	events := []snapshot.Event{
		{Kind: snapshot.EventMove, Time: 10, Address: 4096, To: 8192, Size: 16},
		{
			Kind: snapshot.EventPin, Time: 15, Thread: 9, ID: 2, Address: 64, Handle: 3, Stack: 4, Name: 5, Space: 6,
			Flags: snapshot.ByRuntime, PinKind: snapshot.PinFlag, Generation: 7,
		},
		{Kind: snapshot.EventMove, Time: 14, Address: 4128, To: 8176, Size: 24},
	}
	diff := difference(objects, got.Heaps[0].Objects) + difference(events, got.EventList) +
		difference(snapshot.Remembered{4136, 4096}, got.Heaps[0].Remembered)
	if diff != "" || len(got.Losses) != 1 {
		t.Errorf("losses %v\n%s", got.Losses, diff)
	}
}

func TestTheRoundTripCoversEveryKindOfRecord(t *testing.T) {
	const structure, startAndEnd = 3, 2
	inSchema := new(pb.Record).ProtoReflect().Descriptor().Fields().Len() - structure
	declared := bytes.Count(heaptest.ReadFile(t, "stream.go"), []byte(") record()"))
	if tested := len(anywhere) + len(contents) + startAndEnd; tested != inSchema || tested != declared {
		t.Errorf("Go has %d kinds of record, the schema has %d, and %d are tested", declared, inSchema, tested)
	}
}

type namedEnum interface {
	~uint8
	String() string
}

// sameEnum compares the names of a Go enum with the schema's, whose numbers are
// higher by shift.
func sameEnum[E namedEnum](t *testing.T, wire protoreflect.Enum, shift int) {
	t.Helper()
	values := wire.Descriptor().Values()
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	for number := 1; number <= values.Len(); number++ {
		want := "UNKNOWN"
		if value := values.ByNumber(protoreflect.EnumNumber(number)); value != nil {
			want = strings.TrimPrefix(string(value.Name()), prefix)
		}
		if got := strings.ToUpper(strings.NewReplacer("-", "_", " ", "_").Replace(E(number - shift).String())); got != want {
			t.Errorf("%s%d is %s in Go and %s in the schema", prefix, number, got, want)
		}
	}
}

func TestEnumsAgreeWithTheSchema(t *testing.T) {
	sameEnum[snapshot.EventKind](t, pb.EventKind(0), 1)
	sameEnum[snapshot.EdgeKind](t, pb.EdgeKind(0), 1)
	sameEnum[snapshot.PinKind](t, pb.PinKind(0), 1)
	sameEnum[snapshot.OwnerKind](t, pb.OwnerKind(0), 1)
	sameEnum[snapshot.FigureKind](t, pb.FigureKind(0), 1)
	sameEnum[snapshot.LossKind](t, pb.LossKind(0), 1)
	sameEnum[snapshot.Policy](t, pb.Policy(0), 1)
	sameEnum[snapshot.Topic](t, pb.Topic(0), 0)
	sameEnum[snapshot.Role](t, pb.Role(0), 0)
	sameEnum[snapshot.Aftermath](t, pb.Aftermath(0), 0)
}

func TestWhatALaterReleaseAddsIsSkipped(t *testing.T) {
	note := slices.Concat(message([]byte("kept"), 2), message([]byte("a new field"), 77))
	events := slices.Concat(message([]byte{99}, 1), message([]byte{1}, 15), message([]byte{1}, 40))
	got := read(t, pipe(inFrames(t,
		message([]byte("a new kind of record"), 1, 99), message(note, 1, 5), message(events, 1, 12),
		fromText(t, `records {space {id: 1 policy: 1000}} records {end {events: 1}}`),
	)))
	if len(got.Records) != 3 || got.Notes[0].Text != "kept" ||
		got.EventList[0].Kind.String() != "unknown" || got.Spaces[1].Policy.String() != "unknown" {
		t.Errorf("got %+v", got.Records)
	}
}

func TestALaterRoleIsNoRole(t *testing.T) {
	got := read(t, pipe(inFrames(t, fromText(t, `
		records {types {rows {id: 1 role: ROLE_POOL} rows {id: 2 role: 4} rows {id: 3 role: 257} rows {id: 4 role: -1}}}
		records {end {}}`))))
	want := snapshot.Types{{ID: 1, Role: snapshot.RolePool}, {ID: 2}, {ID: 3}, {ID: 4}}
	if diff := difference([]snapshot.Record{want}, got.Records); diff != "" {
		t.Error(diff)
	}
}

func TestWhatThisReleaseCannotReadIsRefusedByName(t *testing.T) {
	for header, want := range map[string]string{
		`version: 2`: "heapsnap format 2, and this release reads format 1",
		`version: 1 required_features: "compressed-pointers"`: `feature "compressed-pointers"`,
	} {
		plain := fromText(t, `records {header {magic: "heapsnap" `+header+`}}`)
		for _, file := range [][]byte{plain, append([]byte(signature), compress(t, plain)...)} {
			if _, err := tryRead(pipe(file)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v", header, err)
			}
		}
	}
	laterFrames := strings.Replace(signature, "\x01", "\x03", 1) + "frames of another kind"
	if _, err := tryRead(strings.NewReader(laterFrames)); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("a later signature gives %v", err)
	}
}

func TestAProducersMistakesAreNamed(t *testing.T) {
	const start = `records {snapshot_start {}} `
	for text, want := range map[string]string{
		`records {pins {rows {}}}`:                                    "outside a snapshot",
		`records {snapshot_end {}}`:                                   "has not started",
		`records {end {objects: 1}}`:                                  "the end record counts",
		`records {types {rows {}}}`:                                   "defined with the id 0",
		start + start:                                                 "inside another",
		start + `records {end {}}`:                                    "ends inside a snapshot",
		start + plainHeader:                                           "second header",
		`records {events {sizes: [1]}}`:                               "differ in length",
		start + `records {objects {address_gaps: [1]}}`:               "differ in length",
		start + `records {objects {continued: 1 target_deltas: [1]}}`: "none came before",
		start + `records {objects {continued: 1 target_deltas: [1] target_bases: [3]}}`:                                  "before its batch",
		start + `records {objects {continued: 1 target_deltas: [1] target_bases: [2]}}`:                                  "differ in length",
		start + `records {objects {continued: 1 target_deltas: [1] label_deltas: [-3]}}`:                                 "symbol id",
		start + `records {objects {unit: 16 address_gaps: [0] sizes: [0x1000000000000001] types: [1] edge_counts: [0]}}`: "size of an object",
	} {
		if _, err := tryRead(pipe(inFrames(t, fromText(t, text)))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
		// Without a checksum, a mistake cannot be told from damage.
		if got := read(t, pipe(fromText(t, plainHeader+text))); !hasLoss(got, snapshot.LossDamaged) {
			t.Errorf("%s, uncompressed, gives %v", text, got.Losses)
		}
	}
}

func run(t *testing.T, input []byte, program string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		heaptest.Missing(t, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stderr, cmd.Dir = bytes.NewReader(input), t.Output(), heaptest.Repo(t)
	output, err := cmd.Output()
	must(t, err)
	return output
}

func TestStockZstdUnpacksAndPacksAFile(t *testing.T) {
	want := read(t, pipe(fromText(t, everyRecord)))
	path := filepath.Join(t.TempDir(), "toy.heapsnap")
	must(t, os.WriteFile(path, write(t, want.Records...), 0o600))
	plain := run(t, nil, "zstd", "-dc", path)
	for name, file := range map[string][]byte{"zstd -d": plain, "zstd -d | zstd": run(t, plain, "zstd")} {
		if diff := difference(want.Records, read(t, pipe(file)).Records); diff != "" {
			t.Errorf("after %s:\n%s", name, diff)
		}
	}
}

func TestTheExampleInTheManualIsAFile(t *testing.T) {
	_, example, _ := strings.Cut(string(heaptest.ReadFile(t, heaptest.Repo(t, "docs", "format.md"))), "```textproto\n")
	example, _, _ = strings.Cut(example, "```")
	got := read(t, pipe(fromText(t, example)))
	holder, buffer := got.Heaps[0].Objects[0], got.Heaps[0].Objects[1]
	if len(got.Losses) > 0 || holder.Edges[0].Target != buffer.Address || got.Heaps[0].Pins[0].Object != buffer.Address {
		t.Errorf("got %+v", got.Records)
	}
}
