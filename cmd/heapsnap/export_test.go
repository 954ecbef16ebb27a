package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// awkwardRecording has what a streaming exporter could get wrong: names that
// come last, pins and flags that come apart from their objects, an interior pin,
// an object with pins of several sorts, and edges that span batches.
func awkwardRecording(t *testing.T) string {
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	r := snapshot.NewRecorder(writer)
	r.Describe(snapshot.Origin{Runtime: "toy", CommandLine: "toy --password secret", Traits: snapshot.HasClock})
	text, list, frame := r.Type(""), r.Type("List<T>"), r.Frame(snapshot.Symbol{Address: 0x99})
	r.BeginSnapshot(snapshot.SnapshotStart{Time: 500})
	r.Pin(snapshot.Pin{Object: 0x1000, Stack: r.Stack(frame, r.Symbol("Main")), Timing: snapshot.StartBefore})
	r.Pin(snapshot.Pin{Object: 0x1000, Stack: r.Stack(r.Symbol("Other"))})
	r.Pin(snapshot.Pin{Object: 0x1010, Kind: snapshot.PinStack})
	r.Pin(snapshot.Pin{Object: 0x1040})
	r.Object(0x1000, 64, text, 0)
	r.Object(0x2000, 1<<21, list, 0)
	for i := range uint64(200_000) {
		r.Edge(0x1040, snapshot.Strong, snapshot.IndexLabel(i))
	}
	r.Object(0x1040, 32, text, 0)
	r.Link(snapshot.Link{From: 0x2000, To: 0x1000, Kind: snapshot.Weak, Label: snapshot.FieldLabel(r.Symbol("first"))})
	r.Root(snapshot.Root{Object: 0x2000, Kind: snapshot.OwnerStatic, Name: r.Symbol("Cache")})
	r.Annotate(snapshot.Annotation{Object: 0x1000, Flags: snapshot.Literal, Preview: "secret", HasPreview: true})
	r.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
	r.Event(snapshot.Event{Kind: snapshot.EventCollectionStart, Time: 600})
	r.NameType(text, "String")
	r.NameSymbol(snapshot.Symbol{ID: frame, Text: "Late.Name"})
	if r.Flush() != nil || writer.Close() != nil {
		t.Fatal("the recording cannot be written")
	}
	return savedAs(t, "awkward.heapsnap", file.Bytes())
}

// exportTables returns the recording's id.
func exportTables(t *testing.T, spec, folder string, flags ...string) string {
	t.Helper()
	return runJSON[struct {
		ID string `json:"recording_id"`
	}](t, exitDone, append([]string{"export", spec, "--to", "parquet", "-o", folder}, flags...)...).ID
}

// duckDB runs a query in a folder, and returns its rows with "|" between the columns.
func duckDB(t *testing.T, folder, query string) []string {
	t.Helper()
	if _, err := exec.LookPath("duckdb"); err != nil {
		heaptest.Missing(t, "DuckDB")
	}
	cmd := exec.CommandContext(t.Context(), "duckdb", "-list", "-noheader", "-nullvalue", "NULL", "-c", query)
	cmd.Dir = folder
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", query, err, out)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func wantRows(t *testing.T, folder, query string, want ...string) {
	t.Helper()
	if got := duckDB(t, folder, query); !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func TestParquetJoinsWhatComesLate(t *testing.T) {
	path, folder := awkwardRecording(t), t.TempDir()
	exportTables(t, path, folder)
	wantRows(t, folder, "SELECT address, type, size, kind, literal, value, site, stack, age_ns, age_at_least FROM 'pins.parquet'",
		"4096|String|64|handle|true|secret|Late.Name|[Late.Name, Main]|500|true",
		"4096|String|64|handle|true|secret|Other|[Other]|NULL|false",
		"4096|String|64|stack|true|secret|NULL|[]|NULL|false",
		"4160|String|32|handle|false|NULL|NULL|[]|NULL|false")
	wantRows(t, folder, "SELECT address, type, pinned, literal FROM 'objects.parquet'",
		"4096|String|true|true", "8192|List<T>|false|false", "4160|String|true|false")
	wantRows(t, folder, "SELECT source, target, kind, field, count(*), min(element), max(element) FROM 'edges.parquet' GROUP BY ALL ORDER BY target",
		"8192|4096|weak|first|1|NULL|NULL", "8192|4160|strong|NULL|200000|0|199999")
	wantRows(t, folder, "SELECT address, kind, name FROM 'roots.parquet'", "8192|static|Cache")
	wantRows(t, folder, "SELECT snapshot, time_ns, kind, generation, address FROM 'events.parquet'", "NULL|600|collection-start|0|NULL")
	wantRows(t, folder, "SELECT command_line FROM 'snapshots.parquet'", "toy --password secret")

	private := t.TempDir()
	exportTables(t, path, private, "--no-values")
	wantRows(t, private, "SELECT count(value), count(command_line), count(*) FILTER (literal) FROM 'pins.parquet', 'snapshots.parquet'", "0|0|3")
}

func TestParquetAgreesWithTheSimulator(t *testing.T) {
	path, truth := recordWithTruth(t, "handle-leak", "requests=400")
	folder := t.TempDir()
	exportTables(t, path, filepath.Join(folder, "all"))
	var want []string
	for i, s := range truth.Snapshots {
		want = append(want, fmt.Sprintf("%d|%d|%d|%d|%d", i+1, len(s.Objects), s.Bytes, len(s.Pins), s.Footprint))
		exportTables(t, fmt.Sprintf("%s@%d", path, i+1), filepath.Join(folder, fmt.Sprint("part", i)))
	}
	for _, tables := range []string{"all", "part*"} {
		wantRows(t, folder, strings.ReplaceAll(`SELECT snapshot, count(*), sum(size),
			(SELECT count(*) FROM 'T/pins.parquet' WHERE snapshot = o.snapshot), (SELECT sum(used) FROM 'T/blocks.parquet' WHERE snapshot = o.snapshot)
			FROM 'T/objects.parquet' AS o GROUP BY snapshot ORDER BY snapshot`, "'T/", "'"+tables+"/"), want...)
	}
	wantRows(t, folder, "SELECT count(*) FROM 'all/edges.parquet' AS e ANTI JOIN 'all/objects.parquet' AS o ON o.address = e.target AND o.snapshot = e.snapshot", "0")
	wantRows(t, folder, "SELECT count(*) FROM (FROM 'all/events.parquet' WHERE snapshot IS NOT NULL EXCEPT ALL FROM 'part*/events.parquet')", "0")
}

func TestDocumentedQueries(t *testing.T) {
	manual := heaptest.ReadFile(t, heaptest.Repo(t, "docs", "export.md"))
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	if len(queries) != 3 {
		t.Fatalf("the manual has %d queries", len(queries))
	}
	folder := t.TempDir()
	if err := os.Mkdir(filepath.Join(folder, "tables"), 0o777); err != nil {
		t.Fatal(err)
	}
	open := make(map[string]int)
	for _, requests := range []string{"400", "800"} {
		path, truth := recordWithTruth(t, "handle-leak", "requests="+requests)
		exportTables(t, path, filepath.Join(folder, "tables", requests))
		for _, pin := range truth.Snapshots[len(truth.Snapshots)-1].Pins {
			open[pin.Site]++
		}
	}
	worst := slices.MaxFunc(slices.Sorted(maps.Keys(open)), func(a, b string) int { return open[a] - open[b] })
	if got, want := duckDB(t, folder, queries[0][1])[0], fmt.Sprintf("%s|2|%d", worst, open[worst]); got != want {
		t.Errorf("the first query begins with %q, want %q", got, want)
	}
	if got := strings.Split(duckDB(t, folder, queries[2][1])[0], "|"); got[0] != worst || got[2] != fmt.Sprint(open[worst]) {
		t.Errorf("the third query begins with %q, want %d unreleased at %s", got, open[worst], worst)
	}
	id := exportTables(t, awkwardRecording(t), filepath.Join(folder, "tables", "awkward"))
	if got, want := duckDB(t, folder, queries[1][1])[0], id+"|1|List<T>|String|200000"; got != want {
		t.Errorf("the second query begins with %q, want %q", got, want)
	}
}

func TestRecordingIDFollowsTheRecordsAlone(t *testing.T) {
	path, _ := recordWithTruth(t, "steady", "requests=400")
	other, _ := recordWithTruth(t, "steady", "requests=401")
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(heaptest.ReadFile(t, path)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	id := exportTables(t, path, t.TempDir())
	if got := exportTables(t, savedAs(t, "b.gz", packed.Bytes())+"@2", t.TempDir(), "--no-values"); got != id {
		t.Errorf("one recording has the ids %s and %s", id, got)
	}
	if exportTables(t, other, t.TempDir()) == id {
		t.Errorf("two recordings have the id %s", id)
	}
}

// exportProfile returns the file that was written, and its contents.
func exportProfile(t *testing.T, spec string) (string, *profile.Profile) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pins.pb.gz")
	runJSON[analyze.Status](t, exitDone, "export", spec, "--to", "pprof", "-o", path)
	parsed, err := profile.ParseData(heaptest.ReadFile(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return path, parsed
}

func TestProfileUsesStacksAndElsePaths(t *testing.T) {
	_, parsed := exportProfile(t, awkwardRecording(t))
	var got []string
	for _, sample := range parsed.Sample {
		line := fmt.Sprint(sample.Value, sample.Label["frames"])
		for _, location := range slices.Backward(sample.Location) {
			line += " / " + location.Line[0].Function.Name
		}
		got = append(got, line)
	}
	want := []string{
		"[1 64] [stack] / Main / Late.Name / String",
		"[1 0] [stack] / Other / String",
		"[1 32] [path] / static Cache / List<T> / String",
		"[1 0] [path] / thread / String",
	}
	if !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}

func TestProfileAddsUpToTheAnalysis(t *testing.T) {
	check := func(t *testing.T, spec string) {
		want := runJSON[struct{ Pins analyze.Tally }](t, exitDone, "analyze", spec).Pins
		trapped := runJSON[analyze.Tally](t, exitDone, "frag", spec).Trapped()
		_, parsed := exportProfile(t, spec)
		var got [3]uint64
		for _, sample := range parsed.Sample {
			for i, value := range sample.Value {
				got[i] += uint64(value)
			}
		}
		if got != [3]uint64{want.Pins, want.Bytes, trapped} || trapped == 0 {
			t.Errorf("%s: the samples add up to %d, want %d pins, %d bytes and %d trapped", spec, got, want.Pins, want.Bytes, trapped)
		}
	}
	path, _ := recordWithTruth(t, "socket-server", "requests=400", "connections=50")
	check(t, path)
	t.Run("real", func(t *testing.T) {
		for _, name := range []string{"dotnet/mixed-launch-stacks-net10.nettrace.zst", "mono/v17-oldpin.mlpd.zst", "spur/bloat-1-pinned-64.image.zst"} {
			check(t, heaptest.Shared(t, name))
		}
	})
}

func TestGoToolPprofReadsTheProfile(t *testing.T) {
	if testing.Short() {
		heaptest.Skip(t, "the go command may have to build pprof first")
	}
	path, _ := exportProfile(t, awkwardRecording(t))
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", "tool", "pprof", "-sample_index=pins", "-top", "-cum", path)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("%v\n%s", err, &complaints)
	}
	for _, want := range []string{`100% of 4 total`, `(?m)^ +4 +100% .* String$`, `(?m) 1 +25.00% +List<T>$`, `(?m) Late\.Name$`} {
		if !regexp.MustCompile(want).Match(out) {
			t.Errorf("no %s in:\n%s", want, out)
		}
	}
}
