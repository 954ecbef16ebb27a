package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/repair"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// tinyRun has a little of everything that a stream can hold.
func tinyRun(collector sim.Collector) *sim.Run {
	return &sim.Run{Collector: collector, Young: 16 << 10, Block: 16 << 10, Workload: func(m *sim.Machine) {
		const rounds = 4
		buffer, node := m.Type("Buffer"), m.Type("Node", "next", "data")
		table := m.NewArray(m.Type("Node[]"), rounds)
		m.SetStatic("Server.Table", table)
		for i := range rounds {
			m.In("Server.Accept", func() {
				m.Garbage(buffer, 2, 700)
				m.Set(table, i, m.New(node))
				data := m.NewBytes(buffer, 64)
				m.Set(m.Get(table, i), 1, data)
				m.Pin(data)
				m.Pin(m.NewBytes(buffer, 32))
				m.Call("recv", data).Return()
			})
			m.Mark("accepted")
			m.Collect()
			m.Snapshot("round")
		}
	}}
}

func fileOf(t testing.TB, stream snapshot.Stream) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	if err := stream.Send(t.Context(), repair.NewSpaceFiller(writer)); err != nil {
		t.Fatal(err)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func unpacked(t testing.TB, file []byte) []byte {
	t.Helper()
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	records, err := decoder.DecodeAll(file, nil)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// withoutChecksums returns a file's records without frames or sections, so that
// a change to them reaches the analyzer.
func withoutChecksums(t testing.TB, file []byte) []byte {
	t.Helper()
	var all, bare pb.File
	if err := proto.Unmarshal(unpacked(t, file), &all); err != nil {
		t.Fatal(err)
	}
	all.GetRecords()[0].GetHeader().Sectioned = false
	for _, record := range all.GetRecords() {
		if record.GetSection() == nil {
			bare.Records = append(bare.Records, record)
		}
	}
	records, err := proto.Marshal(&bare)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// addSeed refuses a seed that would not get past the parser.
func addSeed(f *testing.F, input []byte) {
	f.Helper()
	if got := heapsnapWithInput(input, "verify", "-"); got.code != exitDone {
		f.Fatalf("a seed is not sound: exit code %d\n%s%s", got.code, got.stdout, got.stderr)
	}
	f.Add(input)
}

// addSmallestCapture seeds with one of the project's own captures. Those are too large
// to mutate well, so the fuzzer starts from the small seed in testdata/fuzz alone.
func addSmallestCapture(f *testing.F, folder, pattern string) {
	f.Helper()
	if fuzzing() {
		return
	}
	paths, _ := filepath.Glob(heaptest.Repo(f, "testdata", folder, pattern))
	var smallest []byte
	for _, path := range paths {
		data := heaptest.ReadFile(f, path)
		if (smallest == nil || len(data) < len(smallest)) && heapsnapWithInput(data, "verify", "-").code == exitDone {
			smallest = data
		}
	}
	addSeed(f, smallest)
}

func FuzzHeapsnapReports(f *testing.F) {
	for _, collector := range []sim.Collector{sim.Sliding, sim.Regions, sim.Nursery} {
		addSeed(f, withoutChecksums(f, fileOf(f, tinyRun(collector))))
	}
	f.Fuzz(exercise)
}

func FuzzNettraceReports(f *testing.F) {
	addSmallestCapture(f, "dotnet", "*.nettrace*")
	f.Fuzz(exercise)
}

func FuzzMlpdReports(f *testing.F) {
	addSmallestCapture(f, "mono", "*.mlpd*")
	f.Fuzz(exercise)
}

func FuzzSpurReports(f *testing.F) {
	leaky, _, _, _ := leakyImage()
	addSeed(f, leaky.File())
	small := spurtest.New(spurtest.Pharo11, 32)
	small.Hole(64)
	small.Method(small.Kernel("Object"), "name", small.Array(small.String("text").Pin()))
	addSeed(f, small.File())
	f.Fuzz(exercise)
}

func FuzzAbsurdReports(f *testing.F) {
	for _, seed := range []uint64{0, 1, 121, 125, 149} { // the last three have blocks that wrap around
		f.Add(randomChoices(seed))
	}
	f.Fuzz(func(t *testing.T, choices []byte) {
		file := fileOf(t, &absurdStream{choices: choices})
		if got := heapsnapWithInput(file, "info", "-"); got.code == exitUsage {
			t.Fatalf("a file that the Writer made cannot be read: %s", got.stderr)
		}
		exercise(t, file)
	})
}

func FuzzSelectorReports(f *testing.F) {
	for _, seed := range []string{
		"all", "literal and orphan", "type=Buffer and size>=4KiB", `site~"Server and" and age>1.5ms`, "owner!=Server.Table",
		"kind=handle and space=gen2 and thread~main", "address=0x1000400000",
	} {
		f.Add(seed)
	}
	file := fileOf(f, tinyRun(sim.Regions))
	selecting := []string{"frag --unpin", "pins --where", "paths --all --where", "leaks --where", "diff --where", "check --where"}
	f.Fuzz(func(t *testing.T, text string) {
		selector, err := analyze.ParseSelector(text)
		if err != nil {
			checkOutcome(t, file, "text", "pins", "-", "--where="+text)
			return
		}
		// Reports print selectors in commands that are meant to be run.
		if again, err := analyze.ParseSelector(selector.String()); err != nil || again.String() != selector.String() {
			t.Fatalf("%q is written %q, which reads as %q: %v", text, selector, again, err)
		}
		for _, format := range choicesToTry([]byte(text), "text", "json", "markdown") {
			for _, command := range choicesToTry([]byte(text+"."), selecting...) {
				checkOutcome(t, file, format, append(strings.Fields(command), text, "-")...)
			}
		}
	})
}
