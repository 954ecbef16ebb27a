package analyze_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

const seesEverything = snapshot.HasClock | snapshot.FromStart | snapshot.HasPinEvents | snapshot.HasMoveEvents |
	snapshot.HasReclaimEvents | snapshot.HasBlockEvents | snapshot.HasCollectionEvents | snapshot.HasCallEvents

// A specimen writes a stream for Verify. It has an old space, a young one and one
// of guessed size, and the type Node.
type specimen struct {
	*snapshot.Recorder
	sink snapshot.Sink
	end  snapshot.SnapshotEnd
}

func specimenOf(t testing.TB, traits snapshot.Traits, write func(*specimen)) *heaptest.Capture {
	t.Helper()
	capture := heaptest.NewCapture()
	s := &specimen{Recorder: snapshot.NewRecorder(capture), sink: capture}
	s.Describe(snapshot.Origin{Traits: traits})
	s.Space(snapshot.Space{ID: 1, Name: "old", Alignment: 8})
	s.Space(snapshot.Space{ID: 2, Name: "young", Young: true})
	s.Space(snapshot.Space{ID: 3, Name: "guessed", Estimated: true})
	s.Type("Node")
	write(s)
	if err := s.Flush(); err != nil {
		t.Fatal(err)
	}
	return capture
}

// heap writes a sound snapshot, with an old object at 0x1000 and a young one at
// 0x2000, and then whatever more adds to it.
func (s *specimen) heap(more func(*specimen)) {
	s.end = snapshot.SnapshotEnd{HasRemembered: true}
	s.BeginSnapshot(snapshot.SnapshotStart{})
	s.Block(snapshot.Block{Address: 0x1000, Reserved: 0x1000, Used: 0x100, Space: 1})
	s.Block(snapshot.Block{Address: 0x2000, Reserved: 0x100, Used: 0x100, Space: 2})
	s.Root(snapshot.Root{Object: 0x1000})
	s.Object(0x2000, 32, 1, 0)
	s.Edge(0x1000, snapshot.Strong, 0)
	s.Object(0x1000, 32, 1, 0)
	if more != nil {
		more(s)
	}
	s.EndSnapshot(s.end)
}

func (s *specimen) dangle() { s.Edge(0xbad0, snapshot.Strong, snapshot.FieldLabel(s.Symbol("next"))) }

func verified(t testing.TB, stream snapshot.Stream, options analyze.VerifyOptions) *analyze.Verification {
	t.Helper()
	result, err := analyze.Verify(t.Context(), stream, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantProblems(t *testing.T, got *analyze.Verification, verdict analyze.Soundness, want string) {
	t.Helper()
	var problems []string
	for _, p := range got.Problems {
		problems = append(problems, fmt.Sprint(p.Severity, " ", p.Kind, " ", p.Address))
	}
	if text := strings.Join(problems, ", "); got.Verdict != verdict || text != want {
		t.Errorf("got %s with %q, want %s with %q", got.Verdict, text, verdict, want)
	}
}

func verdictFor(problems string) analyze.Soundness {
	if strings.Contains(problems, "error") {
		return analyze.SoundnessCorrupt
	}
	return analyze.SoundnessOK
}

var heapFaults = []struct {
	name, want string
	inRoots    bool
	add        func(*specimen)
}{
	{"nothing", "", false, nil},
	{"dangling", "error dangling-reference 0x1000", false, (*specimen).dangle},
	{"interior reference", "error dangling-reference 0x1000", false, func(s *specimen) { s.Edge(0x1008, snapshot.Weak, 0) }},
	{"link to nowhere", "error dangling-reference 0x2000", false, func(s *specimen) { s.Link(snapshot.Link{From: 0x2000, To: 0xbad0}) }},
	{"link from nowhere", "error dangling-reference 0xbad0", false, func(s *specimen) { s.Link(snapshot.Link{From: 0xbad0, To: 0x1000}) }},
	{"neighbour", "", false, func(s *specimen) { s.Object(0x1020, 0xe0, 1, 0) }},
	{"overlap", "error overlap 0x1000", false, func(s *specimen) { s.Object(0x1018, 16, 1, 0) }},
	{"twice", "error overlap 0x1000", false, func(s *specimen) { s.Object(0x1000, 32, 1, 0) }},
	{"empty", "error bad-size 0x1020", false, func(s *specimen) { s.Object(0x1020, 0, 1, 0) }},
	{"wraps", "error bad-size 0xfffffffffffffff8", false, func(s *specimen) { s.Object(math.MaxUint64-7, 16, 1, snapshot.Permanent) }},
	{"leaves its block", "error outside-block 0x1020", false, func(s *specimen) { s.Object(0x1020, 0xe8, 1, 0) }},
	{"between blocks", "error outside-block 0x1100", false, func(s *specimen) { s.Object(0x1100, 16, 1, 0) }},
	{"above all blocks", "error outside-block 0x9008", false, func(s *specimen) { s.Object(0x9000, 32, 1, snapshot.Prefixed) }},
	{"permanent", "", false, func(s *specimen) { s.Object(0x9000, 16, 1, snapshot.Permanent) }},
	{"no blocks", "", false, func(s *specimen) { s.Object(0x9000, 16, 1, 0); s.end.NoBlocks = true }},
	{"guessed block", "warning outside-block 0x9000", false, func(s *specimen) {
		s.Block(snapshot.Block{Address: 0x8000, Used: 0x100, Space: 3})
		s.Object(0x9000, 16, 1, 0)
	}},
	{"misaligned", "error misaligned 0x1024", false, func(s *specimen) { s.Object(0x1024, 16, 1, 0) }},
	{"blocks overlap", "error bad-block 0x10f0", false, func(s *specimen) { s.Block(snapshot.Block{Address: 0x10f0, Used: 0x20, Space: 1}) }},
	{"block overfull", "error bad-block 0x8000", false, func(s *specimen) { s.Block(snapshot.Block{Address: 0x8000, Reserved: 8, Used: 16, Space: 1}) }},
	{"block wraps", "error bad-block 0xfffffffffffffff8", false, func(s *specimen) { s.Block(snapshot.Block{Address: math.MaxUint64 - 7, Used: 16, Space: 1}) }},
	{"nameless type", "error unknown-type 0x1020", false, func(s *specimen) { s.Object(0x1020, 16, s.Type(""), 0) }},
	{"not remembered", "error not-remembered 0x1000", false, func(s *specimen) { s.Edge(0x2000, snapshot.Strong, 0) }},
	{"remembered", "", false, func(s *specimen) { s.Edge(0x2000, snapshot.Strong, 0); s.Remember(0x1000) }},
	{"no remembered set", "", false, func(s *specimen) { s.Edge(0x2000, snapshot.Strong, 0); s.end.HasRemembered = false }},
	{"remembers nothing", "error dangling-remembered 0x1008", false, func(s *specimen) { s.Remember(0x1008) }},
	{"figures agree", "", false, func(s *specimen) {
		s.Object(0x1020, 16, 1, snapshot.Hidden)
		s.Figure(snapshot.Figure{Kind: snapshot.FigureObjects, Value: 2})
		s.Figure(snapshot.Figure{Kind: snapshot.FigureFreeBytes, Space: 1, Value: 0x100 - 48})
		s.Figure(snapshot.Figure{Kind: snapshot.FigureFootprint, Value: 0x208, Slack: 8})
		s.Figure(snapshot.Figure{Kind: 99, Value: 1})
	}},
	{"figure differs", "error figure-mismatch 0x0", false, func(s *specimen) {
		s.Figure(snapshot.Figure{Kind: snapshot.FigureFootprint, Value: 0x1f7, Slack: 8})
	}},
	{"producer's error", "error free-list 0x1040", false, func(s *specimen) { s.Problem(snapshot.Problem{Kind: "free-list", Address: 0x1040}) }},
	{"producer's warning", "warning odd 0x0", true, func(s *specimen) { s.Problem(snapshot.Problem{Kind: "odd", Warning: true, InRoots: true}) }},
	{"root", "error dangling-root 0x1008", true, func(s *specimen) { s.Root(snapshot.Root{Object: 0x1008}) }},
	{"interior root", "", true, func(s *specimen) { s.Root(snapshot.Root{Object: 0x1008, Interior: true}) }},
	{"root just past an object", "warning dangling-root 0x1020", true, func(s *specimen) { s.Root(snapshot.Root{Object: 0x1020, Interior: true}) }},
	{"handle", "error dangling-pin 0x1008", true, func(s *specimen) { s.Pin(snapshot.Pin{Object: 0x1008}) }},
	{"stack pin", "error dangling-pin 0x1080", true, func(s *specimen) { s.Pin(snapshot.Pin{Object: 0x1080, Kind: snapshot.PinStack}) }},
	{"stale stack word", "warning dangling-pin 0x1080", true, func(s *specimen) {
		s.Describe(snapshot.Origin{Traits: snapshot.ConservativeStacks})
		s.Pin(snapshot.Pin{Object: 0x1080, Kind: snapshot.PinStack})
	}},
}

func TestVerifyFindsEachFaultInItsScope(t *testing.T) {
	for _, fault := range heapFaults {
		t.Run(fault.name, func(t *testing.T) {
			stream := specimenOf(t, seesEverything, func(s *specimen) { s.heap(fault.add) })
			for scope, applies := range map[analyze.Scope]bool{analyze.ScopeAll: true, analyze.ScopeSpaces: !fault.inRoots, analyze.ScopeRoots: fault.inRoots} {
				want := ""
				if applies {
					want = fault.want
				}
				wantProblems(t, verified(t, stream, analyze.VerifyOptions{Scope: scope}), verdictFor(want), want)
			}
		})
	}
}

func TestIncompleteSnapshotProvesNoFault(t *testing.T) {
	for _, fault := range heapFaults[1:] {
		stream := specimenOf(t, seesEverything, func(s *specimen) {
			s.heap(func(s *specimen) { fault.add(s); s.end.Incomplete = "cut" })
		})
		if got := verified(t, stream, analyze.VerifyOptions{}); got.Verdict != analyze.SoundnessIncomplete || got.Complete {
			t.Errorf("%s: %s", fault.name, got.Verdict)
		}
	}
}

func TestVerifyTellsBadCaptureFromBadHeap(t *testing.T) {
	const dangling = "dangling-reference 0x1000"
	inFile := func(s *specimen) { _ = s.sink.Write(snapshot.Loss{Kind: snapshot.LossDamaged, InContainer: true}) }
	for _, c := range []struct {
		name    string
		verdict analyze.Soundness
		want    string
		write   func(*specimen)
	}{
		{"no snapshot", analyze.SoundnessIncomplete, "", func(*specimen) {}},
		{"lost events", analyze.SoundnessIncomplete, "", func(s *specimen) { s.Loss(snapshot.LossEvents, ""); s.heap(nil) }},
		{"corrupt, then cut off", analyze.SoundnessCorrupt, "error " + dangling, func(s *specimen) { s.heap((*specimen).dangle); s.Loss(snapshot.LossCutOff, "") }},
		{"corrupt, under checksums", analyze.SoundnessCorrupt, "error " + dangling, func(s *specimen) { s.heap((*specimen).dangle); inFile(s) }},
		{"a wrapper's checksum fails", analyze.SoundnessIncomplete, "warning " + dangling, func(s *specimen) { s.heap((*specimen).dangle); s.Loss(snapshot.LossDamaged, "") }},
		{"too corrupt to read in full", analyze.SoundnessCorrupt, "error object-extent 0x0", func(s *specimen) {
			s.heap(func(s *specimen) {
				s.dangle()
				s.Problem(snapshot.Problem{Kind: "object-extent"})
				s.Loss(snapshot.LossDamaged, "")
			})
		}},
		{"a name is lost", analyze.SoundnessIncomplete, "", func(s *specimen) {
			s.heap(func(s *specimen) { s.Object(0x1020, 16, s.Type(""), 0) })
			s.Loss(snapshot.LossCutOff, "")
		}},
		{"a name comes late", analyze.SoundnessOK, "", func(s *specimen) {
			s.heap(func(s *specimen) { s.Object(0x1020, 16, s.Type(""), 0) })
			s.NameType(2, "Late")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantProblems(t, verified(t, specimenOf(t, seesEverything, c.write), analyze.VerifyOptions{}), c.verdict, c.want)
		})
	}
}

func TestLostEventsMatterOnlyInScope(t *testing.T) {
	stream := specimenOf(t, seesEverything, func(s *specimen) { s.Loss(snapshot.LossEvents, "dropped"); s.heap(nil) })
	for _, options := range []analyze.VerifyOptions{{Scope: analyze.ScopeSpaces}, {Snapshot: 1}} {
		if got := verified(t, stream, options); got.Verdict != analyze.SoundnessOK || !slices.Contains(got.Warnings, "dropped") {
			t.Errorf("%+v: %s with the warnings %q", options, got.Verdict, got.Warnings)
		}
	}
}

func TestProblemNamesItsPlaceWithLateNames(t *testing.T) {
	stream := specimenOf(t, seesEverything, func(s *specimen) {
		s.heap(nil)
		s.heap((*specimen).dangle)
		s.heap((*specimen).dangle)
		s.NameType(1, "Renamed")
	})
	want := []analyze.Problem{{
		Kind: "dangling-reference", Severity: analyze.SeverityError, Address: 0x1000,
		Summary: "field next of the Renamed at 0x1000 points at 0xbad0, where no object starts", SummaryHasAddress: true,
		Block: new(snapshot.Address(0x1000)), Space: new("old"), Object: new(snapshot.Address(0x1000)), Type: new("Renamed"),
		Field: new("next"), Target: new(snapshot.Address(0xbad0)), Snapshot: new(2), LastSnapshot: new(3),
	}}
	if diff := cmp.Diff(want, verified(t, stream, analyze.VerifyOptions{}).Problems); diff != "" {
		t.Error(diff)
	}
	for number, want := range map[int]analyze.Soundness{1: analyze.SoundnessOK, 2: analyze.SoundnessCorrupt, -1: analyze.SoundnessCorrupt, -3: analyze.SoundnessOK} {
		if got := verified(t, stream, analyze.VerifyOptions{Snapshot: number}); got.Verdict != want || len(got.Snapshots) != 1 {
			t.Errorf("@%d is %s, want %s", number, got.Verdict, want)
		}
	}
	for _, options := range []analyze.VerifyOptions{{Snapshot: 4}, {Snapshot: -4}, {Scope: "heap"}} {
		if _, err := analyze.Verify(t.Context(), stream, options); err == nil {
			t.Errorf("%+v is accepted", options)
		}
	}
}

func TestLongListsAreCappedWithTrueCounts(t *testing.T) {
	stream := specimenOf(t, seesEverything, func(s *specimen) {
		s.heap(func(s *specimen) {
			for i := range snapshot.Address(2500) {
				s.Edge(0x8000+8*i, snapshot.Strong, 0)
				s.Root(snapshot.Root{Object: 0x8000 + 8*i})
			}
		})
	})
	got := verified(t, stream, analyze.VerifyOptions{})
	want := []analyze.ProblemCount{
		{Kind: "dangling-reference", Severity: analyze.SeverityError, Count: 2500, Unlisted: 1500},
		{Kind: "dangling-root", Severity: analyze.SeverityError, Count: 2500, Unlisted: 1500},
	}
	if !slices.Equal(got.Counts, want) || len(got.Problems) != 2000 || got.Snapshots[0].Errors != 5000 {
		t.Errorf("%d problems are listed, of %d: %+v", len(got.Problems), got.Snapshots[0].Errors, got.Counts)
	}
}
