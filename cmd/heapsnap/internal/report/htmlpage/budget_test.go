package htmlpage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

const mostPageBytes = 5_000_000

// readData is the part of a heapData that the tests read back.
type readData struct {
	Spaces []struct{ Regions [][6]uint64 }
	Rows   []pinRow
}

func dataOf(t *testing.T, part *heapPart) (data readData) {
	t.Helper()
	if err := json.Unmarshal([]byte(part.Data), &data); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPagesOfHugeHeapsAreSmallAndLoseNoByte(t *testing.T) {
	// Every pin has names of its own, which grow when they are escaped.
	huge := heaptest.HeapWithHoles{Blocks: 70_000, Pins: 12_000, Names: func(pin int) (string, string) {
		name := fmt.Sprint(pin, strings.Repeat("<+>", 40))
		return "Type" + name, "Site" + name
	}}
	var wantTrapped uint64
	for pin := range huge.Pins {
		wantTrapped += huge.Hole(pin)
	}
	for _, page := range []*Page{diagnosisPage(t, loaderOf(t, huge)), differencePage(loadForPage(t, heaptest.ThreePins()), loadForPage(t, huge))} {
		text, heaps := written(t, page), page.views[0].Heaps
		if len(text) > mostPageBytes {
			t.Errorf("%s: the page has %d bytes", page.kind, len(text))
		}
		var footprint, trapped uint64
		for _, r := range dataOf(t, heaps[len(heaps)-1]).Spaces[0].Regions {
			footprint, trapped = footprint+r[0]+r[1]+r[2]+r[3]+r[4], trapped+r[2]
		}
		if footprint != uint64(huge.Blocks)*10_000 || trapped != wantTrapped {
			t.Errorf("%s: the map shows %d bytes, %d trapped; want %d trapped", page.kind, footprint, trapped, wantTrapped)
		}
		rows := strings.Count(text, `<tr class="detail">`)
		if note := phrase.Count(huge.Pins-rows) + " more groups are left out"; rows < 100 || !strings.Contains(text, note) {
			t.Errorf("%s: the page has %d groups, and does not say %q", page.kind, rows, note)
		}
		if !strings.Contains(text, "The page has room for the details of only") {
			t.Errorf("%s: the page does not say that it lacks pins", page.kind)
		}
	}
}

// A wordyRecording has snapshots in which every name is long, and grows when it is
// escaped. Each pin has a block to itself, and traps most in the second snapshot.
type wordyRecording struct{ snapshots, pins, frames, nameBytes int }

func (w wordyRecording) Send(_ context.Context, to snapshot.Sink) error {
	const spaces = 12
	name := func(kind string, n int) string { return fmt.Sprint(kind, n, strings.Repeat("<", w.nameBytes)) }
	r := snapshot.NewRecorder(to)
	r.Describe(snapshot.Origin{Runtime: "test", Details: name("Details", 0)})
	for i := range spaces {
		r.Space(snapshot.Space{ID: snapshot.SpaceID(i + 1), Name: name("Space", i), Policy: snapshot.SlidesWithinBlock})
	}
	for i := range 2 * mostRemarks {
		r.Note(snapshot.TopicGeneral, name("Warning", i))
		r.Note(snapshot.TopicPins, name("Note", i))
	}
	for n := range w.snapshots {
		r.BeginSnapshot(snapshot.SnapshotStart{Label: name("Label", n)})
		hole := uint64(50_000)
		if n == 1 {
			hole = 60_000
		}
		for i := range w.pins {
			block := snapshot.Address(0x7f00_0000_0000 + i<<16)
			var frames []snapshot.SymbolID
			for j := range w.frames {
				frames = append(frames, r.Symbol(name("Site", (i+j)%w.pins)))
			}
			object := block + snapshot.Address(hole)
			r.Object(object, 64, r.Type(name("Type", i)), 0)
			r.Root(snapshot.Root{Object: object, Kind: snapshot.OwnerStatic, Name: r.Symbol(name("Owner", i))})
			r.Pin(snapshot.Pin{Object: object, Stack: r.Stack(frames...)})
			r.Block(snapshot.Block{Address: block, Reserved: hole + 64, Used: hole + 64, Space: snapshot.SpaceID(i%spaces + 1)})
		}
		r.EndSnapshot(snapshot.SnapshotEnd{})
	}
	return r.Flush()
}

func TestPagesOfWordyRecordingsAreSmall(t *testing.T) {
	for _, w := range []wordyRecording{
		{snapshots: 6, pins: 300, frames: 30, nameBytes: 1000},
		{snapshots: 5, pins: 5000, frames: 1, nameBytes: 10},
		{snapshots: 700, pins: 2, frames: 1, nameBytes: 1000},
	} {
		load := loaderOf(t, w)
		// The fourth snapshot is not the first, the worst or the last, so the page needs four views.
		page := diagnosisPage(t, func(number int) (*analyze.Heap, error) { return load(cmp.Or(number, 4)) })
		if bytes := len(written(t, page)); bytes > mostPageBytes {
			t.Errorf("%+v: the page has %d bytes", w, bytes)
		}
		roles := make(map[string]string)
		for _, v := range page.views {
			roles[v.Name] = v.Roles
			if bytes := markupBytes("view", v); bytes > v.bytes {
				t.Errorf("%+v: %s has %d bytes, for a budget of %d", w, v.Name, bytes, v.bytes)
			}
			if data := dataOf(t, v.Heaps[0]); len(data.Spaces) == 0 || len(data.Rows) == 0 {
				t.Errorf("%+v: %s has %d spaces and %d pins", w, v.Name, len(data.Spaces), len(data.Rows))
			}
		}
		if _, hasWorst := roles["@2"]; roles["@1"] != "first" || !hasWorst || roles[fmt.Sprint("@", w.snapshots)] != "last" {
			t.Errorf("%+v: the page has these snapshots: %v", w, roles)
		}
		first, _ := load(1)
		second, _ := load(2)
		if bytes := len(written(t, differencePage(first, second))); bytes > mostPageBytes {
			t.Errorf("%+v: the diff has %d bytes", w, bytes)
		}
	}
}

func TestASnapshotThatCannotBeReadCostsOnlyANote(t *testing.T) {
	load := loaderOf(t, wordyRecording{snapshots: 3, pins: 1, frames: 1})
	page := diagnosisPage(t, func(number int) (*analyze.Heap, error) {
		if number == 2 {
			return nil, errors.New("it needs more memory")
		}
		return load(number)
	})
	if text := written(t, page); len(page.views) != 2 || !strings.Contains(text, "Snapshot 2 is not in this page: it needs more memory") {
		t.Errorf("the page has %d views, and these notes: %q", len(page.views), page.notes)
	}
}
