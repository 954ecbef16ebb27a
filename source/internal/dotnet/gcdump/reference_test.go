package gcdump_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

type total struct{ Objects, Bytes uint64 }

// A reference is what Microsoft's own reader finds in a file.
type reference struct {
	total
	Largest []struct {
		Name string
		total
	} `json:"largest_types_folded"`
	Pinned   map[string][]string
	Sampling *struct {
		Objects int64 `json:"scaled_objects"`
	}
}

func TestReferenceFiles(t *testing.T) {
	answers, _ := filepath.Glob(filepath.Join(heaptest.Shared(t, "gcdump"), "*.json"))
	if len(answers) == 0 {
		t.Fatal("there are no reference files")
	}
	for _, path := range answers {
		name := strings.TrimSuffix(path, ".json")
		t.Run(filepath.Base(name), func(t *testing.T) {
			var want reference
			if err := json.Unmarshal(heaptest.ReadFile(t, path), &want); err != nil {
				t.Fatal(err)
			}
			c := read(t, heaptest.ReadFile(t, name+".gcdump.zst"))
			heap, byType := c.Heaps[0], make(map[string]total)
			if got := (total{c.Snapshots[0].Objects, c.Snapshots[0].Bytes}); got != want.total {
				t.Errorf("%+v, want %+v", got, want.total)
			}
			for _, o := range heap.Objects {
				sum := byType[c.Types[o.Type]]
				byType[c.Types[o.Type]] = total{sum.Objects + 1, sum.Bytes + o.Size}
			}
			for _, typ := range want.Largest {
				if byType[typ.Name] != typ.total {
					t.Errorf("%s: %+v, want %+v", typ.Name, byType[typ.Name], typ.total)
				}
			}
			var pinned []string
			for _, pin := range heap.Pins {
				pinned = append(pinned, pin.Object.String())
			}
			wantPinned := slices.Concat(slices.Collect(maps.Values(want.Pinned))...)
			if diff := cmp.Diff(slices.Sorted(slices.Values(wantPinned)), slices.Sorted(slices.Values(pinned))); diff != "" {
				t.Errorf("pins (-want +got):\n%s", diff)
			}
			if cut := strings.Contains(name, "capped") || strings.Contains(name, "truncated"); cut != (heap.Incomplete != "") {
				t.Errorf("incomplete: %q", heap.Incomplete)
			}
			if want.Sampling != nil && !hasNote(c, snapshot.TopicGeneral, "about "+humanize.Comma(want.Sampling.Objects)+" objects") {
				t.Errorf("notes %v, want an estimate of %d objects", c.Notes, want.Sampling.Objects)
			}
			if slices.ContainsFunc(describe(c), func(line string) bool { return strings.ContainsAny(line, `/\`) }) {
				t.Error("a name holds a path")
			}
		})
	}
}
