package analyze

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/analyze/internal/timeline"
	"github.com/heapsnap/heapsnap/snapshot"
)

const timelineAllTraits = snapshot.HasClock | snapshot.FromStart | snapshot.HasPinEvents | snapshot.HasMoveEvents |
	snapshot.HasBlockEvents | snapshot.HasCollectionEvents

// A history is a stream that is made anew whenever it is sent.
type history struct {
	traits snapshot.Traits
	record func(*snapshot.Recorder)
}

func (h history) Send(_ context.Context, to snapshot.Sink) error {
	r := snapshot.NewRecorder(to)
	r.Describe(snapshot.Origin{Runtime: "toy", Traits: h.traits})
	h.record(r)
	return r.Flush()
}

type timelineTester interface {
	Helper()
	Fatal(...any)
	Context() context.Context
}

// timeline reads the history directly and through an indexed file, which must agree.
func (h history) timeline(t timelineTester) *Timeline {
	t.Helper()
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	if err := h.Send(t.Context(), writer); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	direct, err := ReadTimeline(t.Context(), h)
	if err != nil {
		t.Fatal(err)
	}
	indexed, err := ReadTimeline(t.Context(), snapshot.NewReader(bytes.NewReader(file.Bytes())))
	if diff := cmp.Diff(direct, indexed); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	return direct
}

func timelineEvents(r *snapshot.Recorder, events ...snapshot.Event) {
	for _, e := range events {
		r.Event(e)
	}
}

func TestTimelineLifetimesAgreeWithBruteForce(t *testing.T) {
	type pin struct {
		site       int
		start, end time.Duration // end is 0 while open
	}
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.SliceOfN(rapid.IntRange(0, 999), 1, 200).Draw(t, "steps")
		var pins []pin
		var collections []time.Duration
		var now time.Duration
		got := history{timelineAllTraits, func(r *snapshot.Recorder) {
			pins, collections, now = nil, nil, 0
			for _, step := range steps {
				now += time.Duration(1 + step)
				switch chosen := step / 4 % max(len(pins), 1); {
				case step%4 == 0:
					collections = append(collections, now)
					timelineEvents(r, snapshot.Event{Kind: snapshot.EventCollectionStart, Time: now}, snapshot.Event{Kind: snapshot.EventCollectionEnd, Time: now})
				case step%4 == 1 && len(pins) > 0 && pins[chosen].end == 0:
					pins[chosen].end = now
					r.Event(snapshot.Event{Kind: snapshot.EventUnpin, Time: now, ID: uint64(chosen + 1)})
				default:
					pins = append(pins, pin{site: step % 3, start: now})
					stack := r.Stack(r.Frame(snapshot.Symbol{Address: snapshot.Address(1 + step%3)}), r.Symbol(fmt.Sprint("caller", step%5)))
					r.Event(snapshot.Event{Kind: snapshot.EventPin, Time: now, ID: uint64(len(pins)), Stack: stack})
				}
			}
			for site := range 3 { // as on .NET, names come last
				r.NameSymbol(snapshot.Symbol{ID: r.Frame(snapshot.Symbol{Address: snapshot.Address(1 + site)}), Text: fmt.Sprint(site)})
			}
		}}.timeline(t)

		total := 0
		for _, site := range got.Sites {
			var lengths []time.Duration
			var open, survived uint64
			for _, p := range pins {
				if fmt.Sprint(p.site) != *site.Site {
					continue
				}
				if p.end == 0 {
					open, p.end = open+1, now
				}
				lengths = append(lengths, p.end-p.start)
				within := slices.DeleteFunc(slices.Clone(collections), func(at time.Duration) bool { return at < p.start || at > p.end })
				survived = max(survived, uint64(len(within)))
			}
			slices.Sort(lengths)
			total += len(lengths)
			if site.Pins != uint64(len(lengths)) || site.Open != open || *site.Survived != survived || site.LongestAtLeast != (open > 0) ||
				*site.Median != lengths[(len(lengths)-1)/2] || *site.Longest != slices.Max(lengths) || !site.MedianExact {
				t.Fatalf("%+v, but the lifetimes are %v, %d open, surviving %d", site, lengths, open, survived)
			}
		}
		if total != len(pins) {
			t.Fatalf("the sites have %d of %d pins", total, len(pins))
		}
	})
}

func TestTimelineNestedCollections(t *testing.T) {
	got := history{timelineAllTraits, func(r *snapshot.Recorder) {
		timelineEvents(r,
			snapshot.Event{Time: 1, Kind: snapshot.EventBlockAlloc, Address: 0x1000, Size: 100},
			snapshot.Event{Time: 2, Kind: snapshot.EventPin, ID: 1},
			snapshot.Event{Time: 10, Kind: snapshot.EventCollectionStart, ID: 7, Generation: 2, Flags: snapshot.Concurrent},
			snapshot.Event{Time: 20, Kind: snapshot.EventCollectionStart, ID: 8},
			snapshot.Event{Time: 21, Kind: snapshot.EventMove, Address: 8, To: 16, Size: 24},
			snapshot.Event{Time: 21, Kind: snapshot.EventMove, Address: 64, To: 64, Size: 1000},
			snapshot.Event{Time: 25, Kind: snapshot.EventCollectionEnd, ID: 8, Flags: snapshot.Compacted},
			snapshot.Event{Time: 26, Kind: snapshot.EventPinsMet, ID: 8, Size: 3},
			snapshot.Event{Time: 30, Kind: snapshot.EventBlockFree, Address: 0x1000},
			snapshot.Event{Time: 31, Kind: snapshot.EventMove, Address: 8, To: 16},
			snapshot.Event{Time: 90, Kind: snapshot.EventCollectionEnd, ID: 7, Generation: 2},
		)
	}}.timeline(t)
	zero, one, pause := new(uint64(0)), new(uint64(1)), new(time.Duration(5))
	want := []TimelineCollections{
		{Number: 7, Count: 1, Generation: 2, Start: new(time.Duration(10)), Concurrent: 1, Moves: one, PinsOpen: new(int64(1)), BlocksTaken: zero, BlocksFreed: one},
		{Number: 8, Count: 1, Start: new(time.Duration(20)), Pause: pause, LongestPause: pause, Compacted: 1, Moves: one, MovedBytes: new(uint64(24)),
			PinsMet: new(uint64(3)), PinsOpen: new(int64(1)), BlocksTaken: one, BlocksFreed: zero},
	}
	if diff := cmp.Diff(want, got.Collections); diff != "" {
		t.Error(diff)
	}
	if first, last := got.Periods[0], got.Periods[len(got.Periods)-1]; *first.ReservedBytes != 100 || *last.ReservedBytes != 0 || *last.End != 90 {
		t.Errorf("reserved %d at first, and %d at %d", *first.ReservedBytes, *last.ReservedBytes, *last.End)
	}
}

func TestTimelineOfARecordingThatBeganLate(t *testing.T) {
	got := history{timelineAllTraits &^ snapshot.FromStart, func(r *snapshot.Recorder) {
		r.Event(snapshot.Event{Time: 100, Kind: snapshot.EventUnpin, Handle: 1})
		r.Event(snapshot.Event{Time: 110, Kind: snapshot.EventBlockFree, Address: 0x9000, Size: 50})
		for _, incomplete := range []string{"half of it is missing", "", ""} {
			r.BeginSnapshot(snapshot.SnapshotStart{Time: 200})
			r.Block(snapshot.Block{Address: 0x1000, Reserved: 700})
			r.Pin(snapshot.Pin{Object: 8, Handle: 2, Timing: snapshot.StartBefore})
			r.Pin(snapshot.Pin{Object: 8, Handle: 3, Timing: snapshot.StartBefore})
			r.Pin(snapshot.Pin{Object: 8, Handle: 4, Runtime: true})
			r.Pin(snapshot.Pin{Object: 8, Kind: snapshot.PinStack})
			r.EndSnapshot(snapshot.SnapshotEnd{Incomplete: incomplete})
		}
		r.Event(snapshot.Event{Time: 300, Kind: snapshot.EventUnpin, Handle: 2})
		r.Event(snapshot.Event{Time: 400, Kind: snapshot.EventMark})
	}}.timeline(t)
	want := []TimelineSite{{
		Older: true, Pins: 3, Open: 1, Median: new(time.Duration(300)), MedianExact: true, MedianAtLeast: true,
		Longest: new(time.Duration(400)), LongestAtLeast: true, Survived: new(uint64(0)),
	}}
	if diff := cmp.Diff(want, got.Sites); diff != "" || got.RuntimePins.Open != 1 {
		t.Error(diff, got.RuntimePins)
	}
	first, last := got.Periods[0], got.Periods[len(got.Periods)-1]
	if *first.OpenPins != 3 || *first.ReservedBytes != 750 || *last.OpenPins != 1 || *last.ReservedBytes != 700 {
		t.Errorf("from %d pins and %d bytes to %d and %d", *first.OpenPins, *first.ReservedBytes, *last.OpenPins, *last.ReservedBytes)
	}
}

func TestTimelineOfBlocksSeenOnlyAtSnapshots(t *testing.T) {
	got := history{timelineAllTraits, func(r *snapshot.Recorder) {
		for _, at := range []time.Duration{100, 900} {
			timelineEvents(r, snapshot.Event{Kind: snapshot.EventCollectionStart, Time: at}, snapshot.Event{Kind: snapshot.EventCollectionEnd, Time: at})
		}
		r.BeginSnapshot(snapshot.SnapshotStart{Time: 900})
		r.Event(snapshot.Event{Time: 900, Kind: snapshot.EventBlockAlloc, Address: 0x1000, Size: 64, Flags: snapshot.Derived})
		r.EndSnapshot(snapshot.SnapshotEnd{})
	}}.timeline(t)
	if got.Collections[0].BlocksTaken != nil || *got.Collections[1].BlocksTaken != 1 {
		t.Errorf("collections: %+v", got.Collections)
	}
	for i, period := range got.Periods {
		if (period.Blocks != nil) != (i == len(got.Periods)-1) {
			t.Errorf("period %d has blocks %v", i, period.Blocks)
		}
	}
}

func TestTimelineDoesNotCallFoundBlocksTaken(t *testing.T) {
	got := history{timelineAllTraits &^ snapshot.FromStart, func(r *snapshot.Recorder) {
		timelineEvents(r,
			snapshot.Event{Time: 500, Kind: snapshot.EventCollectionStart},
			snapshot.Event{Time: 500, Kind: snapshot.EventBlockAlloc, Address: 0x1000, Size: 1, Flags: snapshot.Derived},
			snapshot.Event{Time: 500, Kind: snapshot.EventBlockAlloc, Address: 0x2000, Size: 2, Flags: snapshot.Derived},
			snapshot.Event{Time: 600, Kind: snapshot.EventPinsMet},
			snapshot.Event{Time: 700, Kind: snapshot.EventBlockAlloc, Address: 0x3000, Size: 4, Flags: snapshot.Derived},
			snapshot.Event{Time: 700, Kind: snapshot.EventCollectionEnd},
		)
	}}.timeline(t)
	if last := got.Periods[len(got.Periods)-1]; *got.Collections[0].BlocksTaken != 1 || *last.ReservedBytes != 7 || got.Periods[0].Blocks != nil {
		t.Errorf("%d taken, %d reserved, at first %v", *got.Collections[0].BlocksTaken, *last.ReservedBytes, got.Periods[0].Blocks)
	}
}

func TestTimelineTellsNotRecordedFromNone(t *testing.T) {
	nothing := func(*snapshot.Recorder) {}
	if got := (history{0, nothing}).timeline(t); got.Collections != nil || got.Sites != nil || got.Periods != nil || got.Duration != nil || !got.Complete {
		t.Errorf("without traits: %+v", got)
	}
	if got := (history{timelineAllTraits, nothing}).timeline(t); got.Collections == nil || got.Sites == nil || *got.Periods[0].Blocks != 0 {
		t.Errorf("with traits: %+v", got)
	}
}

func TestTimelineAfterLostEvents(t *testing.T) {
	got := history{timelineAllTraits, func(r *snapshot.Recorder) {
		r.Event(snapshot.Event{Time: 1000, Kind: snapshot.EventMark})
		r.Loss(snapshot.LossEvents, "5 events were dropped")
		r.Event(snapshot.Event{Time: 1500, Kind: snapshot.EventUnpin, ID: 9})
		r.Event(snapshot.Event{Time: 1600, Kind: snapshot.EventCollectionEnd, ID: 3})
	}}.timeline(t)
	if got.Complete || !strings.Contains(got.Warnings[0], "dropped") || got.Collections[0].Pause != nil {
		t.Errorf("%+v", got)
	}
	// The pin may have begun anywhere in the gap, so no time is certain.
	if site := got.Sites[0]; site.Older || *site.Longest != 0 || !site.LongestAtLeast {
		t.Errorf("%+v, longest %d", site, *site.Longest)
	}
}

// churn has five events and one collection for each round.
func churn(rounds int) history {
	return history{timelineAllTraits, func(r *snapshot.Recorder) {
		for i := range uint64(rounds) {
			now := time.Duration(i) * time.Second
			r.Event(snapshot.Event{Time: now, Kind: snapshot.EventPin, ID: i + 1})
			r.Event(snapshot.Event{Time: now, Kind: snapshot.EventCollectionStart, ID: i + 1})
			r.Event(snapshot.Event{Time: now, Kind: snapshot.EventMove, To: 8, Size: 16})
			r.Event(snapshot.Event{Time: now + 10, Kind: snapshot.EventCollectionEnd, ID: i + 1})
			r.Event(snapshot.Event{Time: now + time.Duration(i%1000)*time.Millisecond, Kind: snapshot.EventUnpin, ID: i + 1})
		}
	}}
}

func TestTimelineMemoryDoesNotFollowEvents(t *testing.T) {
	const rounds = 1_000_000
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, events := liveBytes(), churn(rounds)
	var held int64
	got, err := ReadTimeline(t.Context(), history{events.traits, func(r *snapshot.Recorder) {
		events.record(r)
		held = liveBytes() - before
	}})
	if err != nil {
		t.Fatal(err)
	}
	if held > 4<<20 {
		t.Errorf("%d bytes are held", held)
	}
	var collections, moved uint64
	for _, row := range got.Collections {
		if row.Number != collections+1 {
			t.Fatalf("a row starts at %d after %d collections", row.Number, collections)
		}
		collections, moved = collections+row.Count, moved+*row.MovedBytes
	}
	if len(got.Collections) > timeline.MaxRows || collections != rounds || moved != 16*rounds || *got.Generations[0].Pause != 10*rounds {
		t.Errorf("%d rows hold %d collections and %d moved bytes", len(got.Collections), collections, moved)
	}
	if site := got.Sites[0]; site.MedianExact || site.MedianAtLeast || (*site.Median-499*time.Millisecond).Abs() > 2*time.Millisecond {
		t.Errorf("%+v, median %v", site, *site.Median)
	}
}

func BenchmarkTimeline(b *testing.B) {
	for _, events := range []int{5_000_000, 50_000_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			for b.Loop() {
				if _, err := ReadTimeline(b.Context(), churn(events/5)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
