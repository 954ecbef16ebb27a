package snapshot_test

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

var (
	anywhere = []snapshot.Record{
		snapshot.Origin{}, snapshot.Note{}, snapshot.Loss{}, snapshot.Space{}, snapshot.Types{},
		snapshot.Symbols{}, snapshot.Stacks{}, snapshot.Threads{}, snapshot.Events{},
	}
	contents = []snapshot.Record{
		snapshot.Objects{}, snapshot.Blocks{}, snapshot.Links{}, snapshot.Roots{}, snapshot.Pins{},
		snapshot.Annotations{}, snapshot.Remembered{}, snapshot.Figures{}, snapshot.Problems{},
	}
)

// The records are filled by reflection, so a field that is added to one of them
// but not to the format fails this test.
func TestWhatIsWrittenIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := drawStream(t)
		file := write(t, records...)
		want := capture(t, records...)
		for name, input := range map[string]io.Reader{
			"file":         bytes.NewReader(file),
			"pipe":         pipe(file),
			"decompressed": pipe(decompress(t, file)),
			"recompressed": pipe(compress(t, decompress(t, file))),
		} {
			if diff := difference(want.Records, read(t, input).Records); diff != "" {
				t.Fatalf("%s (-written +read):\n%s", name, diff)
			}
		}
		summary, ok := snapshot.NewReader(bytes.NewReader(file)).Index()
		if diff := difference(&want.Summary, summary); !ok || diff != "" {
			t.Fatalf("index (-written +read):\n%s", diff)
		}
	})
}

func drawStream(t *rapid.T) (records []snapshot.Record) {
	some := func(kinds []snapshot.Record) {
		for _, kind := range rapid.SliceOfN(rapid.SampledFrom(kinds), 0, 12).Draw(t, "kinds") {
			record := drawRecord(t, kind)
			records = append(append(records, record), spacesOf(record)...)
		}
	}
	for range rapid.IntRange(0, 3).Draw(t, "snapshots") {
		some(anywhere)
		records = append(records, drawRecord(t, snapshot.SnapshotStart{}), drawObjects(t, 0))
		some(slices.Concat(anywhere, contents))
		records = append(records, drawRecord(t, snapshot.SnapshotEnd{}))
	}
	some(anywhere)
	return records
}

// spacesOf defines the spaces of a batch of blocks, as a Writer demands.
func spacesOf(record snapshot.Record) (spaces []snapshot.Record) {
	blocks, _ := record.(snapshot.Blocks)
	for _, block := range blocks {
		if block.Space != 0 {
			spaces = append(spaces, snapshot.Space{ID: block.Space})
		}
	}
	return spaces
}

func drawRecord(t *rapid.T, kind snapshot.Record) snapshot.Record {
	if _, ok := kind.(snapshot.Objects); ok {
		return drawObjects(t, rapid.Uint32Range(0, 10).Draw(t, "continued"))
	}
	value := reflect.New(reflect.TypeOf(kind)).Elem()
	fill(t, value, "")
	return value.Interface().(snapshot.Record)
}

func drawObjects(t *rapid.T, continued uint32) snapshot.Objects {
	o := snapshot.Objects{Continued: continued, EdgeCounts: rapid.SliceOfN(rapid.Uint32Range(0, 10), 1, 6).Draw(t, "counts")}
	edges := int(continued)
	for _, count := range o.EdgeCounts {
		edges += int(count)
	}
	for field, column := range reflect.ValueOf(&o).Elem().Fields() {
		rows := len(o.EdgeCounts)
		switch field.Name {
		case "EdgeCounts", "Continued":
			continue
		case "Targets", "Kinds", "Labels":
			rows = edges
		}
		if slices.Contains([]string{"Flags", "Kinds", "Labels"}, field.Name) && rapid.Bool().Draw(t, "absent") {
			continue
		}
		fillSlice(t, column, rows, field.Name)
	}
	aligned := ^uint64(0) << rapid.IntRange(0, 14).Draw(t, "alignment")
	for i := range o.Addresses {
		o.Addresses[i] &= snapshot.Address(aligned)
		o.Sizes[i] &= aligned
	}
	for i := range o.Targets {
		o.Targets[i] &= snapshot.Address(aligned)
	}
	return o
}

func fillSlice(t *rapid.T, slice reflect.Value, rows int, name string) {
	slice.Set(reflect.MakeSlice(slice.Type(), rows, rows))
	for i := range rows {
		fill(t, slice.Index(i), name)
	}
}

func fill(t *rapid.T, value reflect.Value, name string) {
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(time.Unix(0, rapid.Int64().Draw(t, name)).UTC()))
	case kind == reflect.Struct:
		for field, member := range value.Fields() {
			fill(t, member, field.Name)
		}
	case kind == reflect.Slice:
		fillSlice(t, value, rapid.IntRange(1, 4).Draw(t, "rows"), name)
	case kind == reflect.String:
		value.SetString(rapid.StringN(0, 20, -1).Draw(t, name))
	case kind == reflect.Bool:
		value.SetBool(rapid.Bool().Draw(t, name))
	case value.CanInt():
		value.SetInt(rapid.Int64().Draw(t, name))
	default:
		least, most := bounds(value, name)
		value.SetUint(rapid.Uint64Range(least, most).Draw(t, name))
	}
}

func bounds(value reflect.Value, name string) (least, most uint64) {
	if name == "ID" {
		least = 1
	}
	switch value.Interface().(type) {
	case snapshot.TypeID:
		return least, limit.Types
	case snapshot.SymbolID, snapshot.Label:
		return least, limit.Symbols
	case snapshot.StackID:
		return least, limit.Stacks
	case snapshot.SpaceID:
		return least, limit.Spaces
	case snapshot.Role:
		return 0, uint64(snapshot.RolePool)
	}
	if name == "Sizes" || name == "Reserved" || name == "Used" || name == "Committed" {
		return 0, limit.ObjectBytes
	}
	return 0, 1<<value.Type().Bits() - 1
}
