package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// schemaCommands are run on every input. FILE, GOOD and OUT stand for the input,
// a whole recording and a new path.
var schemaCommands = []struct{ schema, line string }{
	{"analyze", "analyze FILE --top 8"},
	{"pins", "pins FILE --by type,kind,site,owner,space,size,age,thread,holder,caller"},
	{"pins-list", "pins FILE --list"},
	{"frag", "frag FILE --unpin size<2KiB"},
	{"paths", "paths FILE"},
	{"leaks", "leaks FILE"},
	{"top", "top FILE --top 8"},
	{"top", "top FILE --where size>40 --top 8"},
	{"top", "top FILE --drop owner~e --drop size>4KiB --top 8"},
	{"top", "top FILE --by holder --top 8"},
	{"paths", "paths FILE --every-owner --top 8"},
	{"timeline", "timeline FILE"},
	{"diff", "diff FILE --top 8"},
	{"diff", "diff GOOD FILE --top 8"},
	{"check", "check FILE --budget BUDGET"},
	{"check", "check FILE --baseline GOOD --max pinned_objects=+0 --max pin_age=1ms --max trapped_bytes=1GB"},
	{"verify", "verify FILE"},
	{"info", "info FILE"},
	{"dump", "dump FILE --top 30"},
	{"record", "convert FILE -o OUT"},
	{"export-pprof", "export FILE --to pprof -o OUT"},
}

// sometimesAbsent matches the keys that a schema may leave optional.
var sometimesAbsent = regexp.MustCompile(`\.(owner_kind|owner_name|caller|within|finalizer|like|nursery_bytes)$|` +
	`findings\.(maybe_interned|holes|growth|nursery|heap_growth|unexplained|orphans|brief|steady|pending_io|blockers|pool)$|` +
	`^pins\.groups\.keys\.|^timeline\.moments\.(snapshot|bytes)$|\.choices$|^info\.captures$`)

// schemaSet holds the published schemas, and the keys that have been probed.
type schemaSet struct {
	schemas map[string]*jsonschema.Schema
	probed  map[string]bool
}

func loadSchemas(t *testing.T) schemaSet {
	t.Helper()
	set := schemaSet{make(map[string]*jsonschema.Schema), make(map[string]bool)}
	paths, err := filepath.Glob(heaptest.Repo(t, "docs", "schema", "*.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		if set.schemas[strings.TrimSuffix(filepath.Base(path), ".json")], err = jsonschema.NewCompiler().Compile(path); err != nil {
			t.Fatal(err)
		}
	}
	return set
}

// validate also shows that the schema misses each key of the output, and takes a new one.
func (s schemaSet) validate(t *testing.T, name, what, output string) {
	t.Helper()
	schema := s.schemas[name]
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(output))
	if err == nil {
		err = schema.Validate(document)
	}
	if err != nil {
		t.Errorf("%s: %.600v", what, err)
		return
	}
	s.probe(name, document, func(changed any) any { return changed }, func(path string, without, with any) {
		if schema.Validate(without) == nil && !sometimesAbsent.MatchString(path) {
			t.Errorf("docs/schema/%s.json does not require %s", name, path)
		}
		if err := schema.Validate(with); err != nil {
			t.Errorf("docs/schema/%s.json refuses a new key beside %s: %v", name, path, err)
		}
	})
}

// probe tries each key once. It makes the document without the key, and with one
// more beside it. Within puts a changed value back in its document.
func (s schemaSet) probe(path string, value any, within func(any) any, try func(path string, without, with any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.probe(path, item, func(changed any) any { return within([]any{changed}) }, try)
		}
	case map[string]any:
		set := func(key string, to any) any {
			changed := maps.Clone(value)
			changed[key] = to
			return within(changed)
		}
		if kind, isRecord := value["record"].(string); isRecord {
			path += "." + kind
		}
		for key, child := range value {
			if !s.probed[path+"."+key] {
				s.probed[path+"."+key] = true
				without := maps.Clone(value)
				delete(without, key)
				try(path+"."+key, within(without), set("added_later", true))
			}
			s.probe(path+"."+key, child, func(changed any) any { return set(key, changed) }, try)
		}
	}
}

// smallRecording has the least that a producer may write: one pinned object in
// each snapshot, no clock and no blocks.
func smallRecording(t *testing.T, ends ...snapshot.SnapshotEnd) string {
	t.Helper()
	var file strings.Builder
	w := snapshot.NewWriter(&file)
	r := snapshot.NewRecorder(w)
	r.Describe(snapshot.Origin{Runtime: "other"})
	for _, end := range ends {
		r.BeginSnapshot(snapshot.SnapshotStart{})
		r.Object(0x1000, 64, r.Type("Buffer"), 0)
		r.Pin(snapshot.Pin{Object: 0x1000})
		r.EndSnapshot(end)
	}
	if err := r.Flush(); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return savedAs(t, "small.heapsnap", []byte(file.String()))
}

func schemaInputs(t *testing.T) map[string]string {
	t.Helper()
	simulated := func(scenario string, settings ...string) string {
		path, _ := recordWithTruth(t, scenario, settings...)
		return path
	}
	holes, err := heaptest.Sketch("block never-moves\nfree 5MB\nlarge Bytes 1KB\nroot static cache large")
	if err != nil {
		t.Fatal(err)
	}
	const blocked = "m Method 16 method=A>>b literal->s\nfree 4MB\ns String 16\nroot runtime r m\npin flag s\n" +
		"b Bytes 4096\nroot global Buffer b\npin flag b\n"
	blockless := snapshot.SnapshotEnd{NoBlocks: true}
	return map[string]string{
		"leak":          simulated("handle-leak", "requests=400"),
		"no pins":       simulated("steady", "requests=100"),
		"nursery":       simulated("socket-server", "collector=nursery", "connections=300", "requests=100"),
		"out of memory": simulated("socket-server", "limit=12MiB", "requests=1000"),
		"wild write":    simulated("wild-write", "fault=pointer", "calls=4"),
		"wild root":     simulated("wild-write", "fault=root", "calls=4"),
		"growing heap":  sketchFile(t, growingLog(1, 3, 5, 7)),
		"subscribers":   sketchFile(t, subscribers(10, 40, 70)),
		"blocked":       sketchFile(t, blocked),
		"not pins":      savedAs(t, "holes.heapsnap", holes),
		"missing pin":   simulated("missing-pin", "fault=moved", "calls=4"),
		"image":         heaptest.Repo(t, "testdata", "spur", "pinned-literal.image.zst"),
		"mono":          heaptest.Repo(t, "testdata", "mono", "mixed.mlpd.zst"),
		"dotnet":        heaptest.Repo(t, "testdata", "dotnet", "launch-net10.nettrace.zst"),
		"lossy":         heaptest.Repo(t, "testdata", "dotnet", "lossy-net10.nettrace.zst"),
		"no blocks":     smallRecording(t, blockless, blockless),
		"partial":       smallRecording(t, snapshot.SnapshotEnd{Incomplete: "it was cut"}),
		"no snapshot":   smallRecording(t),
	}
}

func TestJSONOutputFollowsItsSchema(t *testing.T) {
	set, inputs := loadSchemas(t), schemaInputs(t)
	folder := t.TempDir()
	budget := savedAs(t, "pins.toml", []byte("[[ignore]]\nwhere = 'size<100'\nreason = 'They are small.'"))
	runs := 0
	run := func(schema, line, input string) {
		runs++
		places := strings.NewReplacer("FILE", inputs[input], "GOOD", inputs["no pins"], "BUDGET", budget,
			"OUT", filepath.Join(folder, fmt.Sprint(runs)), "FOLDER", heaptest.Repo(t, "testdata", "mono"), "PARENT", filepath.Dir(inputs[input]))
		args := []string{"--format", "json"}
		for word := range strings.FieldsSeq(line) {
			args = append(args, places.Replace(word))
		}
		// One snapshot cannot be compared with itself.
		if got := heapsnap(args...); got.code != exitUsage {
			set.validate(t, schema, line+" on "+input, got.stdout)
		} else if !strings.HasPrefix(line, "diff FILE") {
			t.Errorf("%s on %s: %s", line, input, got.stderr)
		}
	}
	for _, input := range slices.Sorted(maps.Keys(inputs)) {
		for _, command := range schemaCommands {
			run(command.schema, command.line, input)
		}
	}
	for _, input := range []string{"image", "dotnet", "leak"} {
		for _, pin := range runJSON[imagePins](t, exitDone, "pins", "--list", "--top", "2", inputs[input]).Objects {
			run("show", "show FILE "+pin.Address, input)
		}
	}
	largest := runJSON[struct{ Dominators []imagePin }](t, exitDone, "top", inputs["image"]).Dominators[0]
	run("show", "show FILE "+largest.Address, "image")
	run("info", "info FOLDER", "")
	run("info", "info PARENT", "partial")
	run("check", "check FOLDER --max orphan_pins=0", "")
	run("check", "check FILE", "blocked")
	run("unpin", "unpin FILE -o OUT", "image")
	run("unpin", "unpin FILE --where size>1GB -o OUT", "image")
	run("export-parquet", "export FILE --to parquet -o OUT", "partial")
	run("record", "record sim steady --set requests=10 -o OUT", "")
	run("record-sim-list", "record sim --list", "")
	for _, processes := range [][]report.Process{{}, {{PID: 1}}} {
		var output strings.Builder
		if err := report.Processes(render.Output{Writer: &output, Format: render.JSON}, processes); err != nil {
			t.Fatal(err)
		}
		set.validate(t, "record-dotnet-list", "record dotnet --list", output.String())
	}

	t.Run("released keys", func(t *testing.T) {
		requireReleased(t, "json-keys.txt", slices.Collect(maps.Keys(set.probed)))
	})
	for name := range set.schemas {
		if !set.probed[name+".schema"] && name != "finding" { // that is a part of four others
			t.Errorf("no output was validated against docs/schema/%s.json", name)
		}
	}
	for _, command := range new(app).rootCommand().Commands() {
		if name := command.Name(); set.schemas[name] == nil && name != "convert" && name != "export" {
			t.Errorf("%s has no schema", name)
		}
	}
}

// Release 1.0 promised that a schema refers to no other file, and its archives keep to that.
func TestBundledSchemasStandAlone(t *testing.T) {
	folder, input := t.TempDir(), sketchFile(t, growingLog(1, 3, 5, 7))
	if output, err := exec.CommandContext(t.Context(), "sh", heaptest.Repo(t, "scripts", "bundle-schemas.sh"), folder).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if err := os.Remove(filepath.Join(folder, "finding.json")); err != nil {
		t.Fatal(err)
	}
	set := schemaSet{make(map[string]*jsonschema.Schema), make(map[string]bool)}
	for _, command := range []string{"analyze", "check", "diff", "leaks"} {
		var err error
		if set.schemas[command], err = jsonschema.NewCompiler().Compile(filepath.Join(folder, command+".json")); err != nil {
			t.Fatal(err)
		}
		set.validate(t, command, command, heapsnap(command, input, "--format", "json").stdout)
	}
}
