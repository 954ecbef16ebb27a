package analyze

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

const sliding = "block slides-within-block\n"

func findingsOf(t *testing.T, sketch string) []Finding {
	t.Helper()
	return loadSketch(t, serviceTypes+sketch).Diagnose().Findings
}

func showCause(f Finding) string { return fmt.Sprint(f.Severity, " ", f.Kind, " ", f.Objects, f.Also) }

func TestGrowthFollowsTheObjectsAndNotTheirOwner(t *testing.T) {
	var sketch string
	for i, static := range []string{"First", "Second", "First"} {
		sketch += repeated(50*(i+1), "b$i Byte[] 64\nroot static "+static+" b$i\npin handle b$i") + "snapshot\n"
	}
	expect(t, "growth", findingsOf(t, sketch)[0].Growth, []uint64{50, 100, 150})
}

func TestOneCauseIsOneFinding(t *testing.T) {
	var sketch string
	for i := range 3 {
		sketch += sliding + repeated(20*(i+1), "free 100kB\nb$i Byte[] 64\npin handle b$i site=Leak") + "snapshot\n"
	}
	expect(t, "findings", each(findingsOf(t, sketch), showCause), []string{"error growing-pins 60 [scattered-pins orphan-pin]"})

	// The stacks part ways only above the code that misuses the helper.
	sketch = madeBy("a", 5, "", "Acme.Pin.Take", "Shop.Thumbs.Render", "Shop.Web.Get") + madeBy("b", 3, "", "Acme.Pin.Take", "Shop.Thumbs.Render", "Shop.Web.Put")
	found := findingsOf(t, sketch)
	expect(t, "findings", each(found, showCause), []string{"warning orphan-pin 8 []"})
	expect(t, "stack", each(found[0].Stack, func(f Frame) string { return f.Method }), []string{"Acme.Pin.Take", "Shop.Thumbs.Render"})
}

func TestPinsOlderThanTheRecordingJoinTheSiteThatTheyLookLike(t *testing.T) {
	older := repeated(7, "o$i Byte[] 64\npin handle o$i") + "other Byte[] 4096\npin handle other\n"
	found := findingsOf(t, older+madeBy("a", 5, "", "Shop.Leak"))
	expect(t, "findings", each(found, showCause), []string{"warning orphan-pin 12 []", "warning orphan-pin 1 []"})
	expect(t, "site", *found[0].Site, "Shop.Leak")
}

func TestFinalizerPins(t *testing.T) {
	waiting := func(n int) string { return repeated(n, "z$i ZHandle 40\nroot finalizer queue z$i") }
	orphans := func(name string, n, size int) string {
		return repeated(n, fmt.Sprintf("%s$i Byte[] %d\npin handle %[1]s$i", name, size))
	}
	for name, test := range map[string]struct {
		sketch string
		want   []string
	}{
		"dead holders":                       {repeated(20, "z$i ZHandle 40 ->b$i\nb$i Byte[] 64\npin handle b$i\nroot finalizer queue z$i"), []string{"20 ZHandle"}},
		"one waiting object for each orphan": {waiting(40) + orphans("a", 40, 64), []string{"40 ZHandle"}},
		"beside a leak of another size":      {waiting(40) + orphans("a", 40, 64) + orphans("b", 25, 32), []string{"40 ZHandle", "25 "}},
		"made by the type's own code":        {waiting(12) + madeBy("a", 20, "", "ZHandle..ctor"), []string{"20 ZHandle"}},
		"the counts differ":                  {waiting(40) + orphans("a", 100, 64), []string{"100 "}},
		"too few to tell":                    {waiting(3) + orphans("a", 3, 64), []string{"3 "}},
	} {
		got := each(findingsOf(t, test.sketch), func(f Finding) string {
			if f.Kind != FinalizerPins {
				return fmt.Sprint(f.Objects, " ")
			}
			return fmt.Sprint(f.Objects, " ", f.Finalizer.Type)
		})
		expect(t, name, got, test.want)
	}
}

func TestLargePoolSaysWhatIsIdle(t *testing.T) {
	// A block refers to its pool, whether it lies in the pool's list or is lent to a pipe.
	blocks := func(name string, n int) (sketch, edges string) {
		return repeated(n, fmt.Sprintf("%s$i Block 32 ->pool ->%[1]sdata$i\n%[1]sdata$i Byte[] 1MiB\npin pinned-heap %[1]sdata$i", name)),
			strings.ReplaceAll(repeated(n, "->"+name+"$i"), "\n", " ")
	}
	idle, idleEdges := blocks("idle", 7)
	lent, lentEdges := blocks("lent", 3)
	sketch := "block never-moves\nroot static s_engine socket\nsocket Socket 16 ->pool ->pipe\npool MemoryPool 16 ->list\n" +
		"list List 16 " + idleEdges + "\npipe Pipe 16 " + lentEdges + "\n" + idle + lent
	found := findingsOf(t, sketch)
	expect(t, "findings", each(found, showCause), []string{"warning large-pool 10 []"})
	expect(t, "idle", *found[0].Pool.IdleBytes, 7<<20)
	expect(t, "in a large heap", each(findingsOf(t, sketch+"big Cache 100MB\nroot static Big big"), showCause), []string{})

	own := findingsOf(t, "block never-moves\n"+repeated(10, "b$i Byte[] 1MiB\nroot static Pool b$i\npin pinned-heap b$i"))
	if len(own) != 1 || own[0].Severity != SeverityInfo || own[0].Pool.IdleBytes != nil {
		t.Errorf("the application's own pool: %+v", own)
	}
}

func TestPendingIOShowsInWhoElseRefersToTheBuffer(t *testing.T) {
	connection := sliding + "free 2MB\nb Byte[] 64\nc Connection 16 ->b ->s\ns Socket 16 ->r\nlist Object[] 16 ->b\nroot static All c\n"
	for sketch, want := range map[string]string{
		"r Receive 16 ->b\npin handle b":                "Receive",
		"r Receive 16 ->list\npin handle b":             "Receive",
		"r Receive 16\npin handle b":                    "",
		"r Receive 16 ->b\npin handle b site=Shop.Keep": "",
	} {
		expect(t, sketch, findingsOf(t, connection+sketch)[0].PendingIO, want)
	}
}

func TestBlockersSayWhatElseMustGo(t *testing.T) {
	const literal = "m Method 16 method=A>>b literal->s\nfree 4MB\ns String 16\nroot runtime r m\npin flag s\nb Bytes 4096\nroot global Buffer b\n"
	heap := loadSketch(t, literal+"pin flag b")
	found := heap.Diagnose().Findings[0]
	expect(t, "gain alone", *found.RecoveredBytes, 0)
	expect(t, "blockers", each(found.Blockers.Sources, func(s SourceCount) string { return s.Name }), []string{"Buffer"})
	expect(t, "gain together", heap.Fragmentation(selectorOf(t, found.Blockers.Selector)).WhatIf.RecoveredBytes, 4_000_000)
	expect(t, "promised", found.Blockers.RecoveredBytes, 4_000_000)

	expect(t, "under a stack pin", findingsOf(t, literal+"pin stack b")[0].Blockers.Sources, []SourceCount{})
	underBoth := findingsOf(t, literal+"pin flag b\nc Bytes 16\npin stack c")[0]
	expect(t, "under a lasting pin and a stack pin", underBoth.Blockers.Sources, []SourceCount{})
}

func TestRoomInANurseryRanks(t *testing.T) {
	d := loadSketch(t, "block copies reserve=4MiB\nfree 304\ns Bytes 40\npin stack s site=Passing\n"+
		repeated(200, "b$i Bytes 4096\nroot static S b$i\npin handle b$i site=Serve")).Diagnose()
	expect(t, "the costliest", each(d.Suspects, func(s Suspect) string { return fmt.Sprint(s.Name, " ", s.NurseryBytes) }), []string{"Serve 819200", "Passing 0"})
}

func TestFewPinsThatNeverChangeAreAFixedCost(t *testing.T) {
	pinned := func(gap string) string {
		return sliding + "free " + gap + "\nb Byte[] 64\nroot static S b\npin handle b site=Logo\nsnapshot\n"
	}
	expect(t, "a small cost", each(findingsOf(t, strings.Repeat(pinned("2MB"), 3)), showCause), []string{"info scattered-pins 1 []"})
	expect(t, "a large cost", each(findingsOf(t, strings.Repeat(pinned("20MB"), 3)), showCause), []string{"error scattered-pins 1 []"})
	expect(t, "seen once", each(findingsOf(t, pinned("2MB")), showCause), []string{"error scattered-pins 1 []"})
}

// A snapshot catches an orphan of some age, after some pins of its site were released.
func TestPinsInUseAtTheSnapshotAreNoLeak(t *testing.T) {
	for name, test := range map[string]struct {
		releases uint64
		age      time.Duration
		want     string
	}{
		"young, and its like is released": {100, time.Millisecond, "info scattered-pins 1 []"},
		"old":                             {100, 5 * time.Second, "error orphan-pin 1 [scattered-pins]"},
		"young, but none is released":     {0, time.Millisecond, "error orphan-pin 1 [scattered-pins]"},
	} {
		const now = 10 * time.Second
		stream := history{snapshot.HasClock | snapshot.HasPinEvents, func(r *snapshot.Recorder) {
			stack := r.Stack(r.Symbol("Codec.Run"))
			r.Space(snapshot.Space{ID: 1, Name: "old", Policy: snapshot.SlidesWithinBlock})
			for id := range test.releases {
				timelineEvents(r, snapshot.Event{Kind: snapshot.EventPin, ID: id + 1, Stack: stack}, snapshot.Event{Kind: snapshot.EventUnpin, ID: id + 1})
			}
			r.BeginSnapshot(snapshot.SnapshotStart{Time: now})
			r.Block(snapshot.Block{Address: 0x1000, Used: 2<<20 + 64, Space: 1})
			r.Object(0x1000+2<<20, 64, r.Type("Bytes"), 0)
			r.Pin(snapshot.Pin{Object: 0x1000 + 2<<20, Stack: stack, Timing: snapshot.StartExact, Since: now - test.age})
			r.EndSnapshot(snapshot.SnapshotEnd{})
		}}
		expect(t, name, each(loadStream(t, stream, LoadOptions{History: PinHistory}).Diagnose().Findings, showCause), []string{test.want})
	}
}

// Whatever holds the pins and whoever made them, no pin is in two findings, and a
// finding's selectors choose its pins and no others, also in a heap loaded afresh.
func TestSelectorsOfFindingsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
		sketch := serviceTypes
		for i := range rapid.IntRange(1, 25).Draw(t, "pins") {
			if i%8 == 0 {
				sketch += pick("block", sliding, sliding, "block copies reserve=64MiB\n")
			}
			sketch += strings.ReplaceAll(fmt.Sprintf("free %s\nb# %s %s %s\nh# %s 16 ->b#\no# %s 16 ->h#\n%s\npin %s b# %s\n",
				pick("gap", "0", "80kB", "2MB"), pick("type", "Byte[]", "String"), pick("size", "64", "1MiB"), pick("flag", "", "", "", "literal"),
				pick("holder", "List", "Stream", "Shop.A", "Shop.B`1[X]", "Shop.B`1[Y.X]"), pick("outer", "List", "Shop.A", "Shop.C"),
				pick("root", "", "root static S o#", "root static s_t o#", "root finalizer q o#", "root handle - o#"),
				pick("kind", "handle", "handle", "pinned-heap", "stack"),
				pick("stack", "", "", "site=A.F", "site=A.F site=B.G", "site=A.F site=C.H", "site=P+<>c.<M>b__0_0", "site=P+<>c.<M>b__0_1"),
			), "#", fmt.Sprint(i))
		}
		afresh, seen := loadStream(t, sketched(t, sketch), LoadOptions{}), make(map[snapshot.Address]bool)
		for _, f := range loadSketch(t, sketch).Diagnose().Findings {
			if f.Pins == 0 {
				continue
			}
			for _, where := range []string{f.Selector, f.WrittenSelector} {
				chosen := afresh.table().Pins.Matching(selectorOf(t, where).parsed)
				if fmt.Sprint(chosen.Objects()) != fmt.Sprint(f.list.Objects()) {
					t.Fatalf("%s chooses %v, want %v", where, chosen.Objects(), f.list.Objects())
				}
			}
			for _, p := range f.list {
				if seen[p.Object] {
					t.Fatalf("the pin on %v is in two findings", p.Object)
				}
				seen[p.Object] = true
			}
		}
	})
}

// Two callers of one site each make 500 pins, and lose some.
func TestCallersThatLoseAlikeAreOneCause(t *testing.T) {
	for name, test := range map[string]struct {
		lost     [2]int
		releases bool
		want     []string
	}{
		"the site drops the handle": {[2]int{52, 48}, true, []string{"warning orphan-pin 100 []"}},
		"each has its own fault":    {[2]int{160, 100}, true, []string{"warning orphan-pin 160 []", "warning orphan-pin 100 []"}},
		"neither releases any":      {[2]int{50, 50}, false, []string{"warning orphan-pin 50 []", "warning orphan-pin 50 []"}},
	} {
		stream := history{snapshot.HasClock | snapshot.HasPinEvents, func(r *snapshot.Recorder) {
			stacks := []snapshot.StackID{r.Stack(r.Symbol("Signer.Hash"), r.Symbol("Web.Pay")), r.Stack(r.Symbol("Signer.Hash"), r.Symbol("Web.Refund"))}
			var id uint64
			for caller, stack := range stacks {
				for made := test.lost[caller]; test.releases && made < 500; made++ {
					id++
					timelineEvents(r, snapshot.Event{Kind: snapshot.EventPin, ID: id, Stack: stack}, snapshot.Event{Kind: snapshot.EventUnpin, ID: id})
				}
			}
			r.BeginSnapshot(snapshot.SnapshotStart{Time: time.Minute})
			address := snapshot.Address(0x1000)
			for caller, stack := range stacks {
				for range test.lost[caller] {
					r.Object(address, 64, r.Type("Bytes"), 0)
					r.Pin(snapshot.Pin{Object: address, Stack: stack, Timing: snapshot.StartExact})
					address += 64
				}
			}
			r.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
		}}
		expect(t, name, each(loadStream(t, stream, LoadOptions{History: PinHistory}).Diagnose().Findings, showCause), test.want)
	}
}

// orphansOf describes handles that were lost, with a stack if there are frames.
func orphansOf(name string, count, size int, frames ...string) string {
	sites := strings.Join(lists.Map(frames, func(frame string) string { return "site=" + frame }), " ")
	return repeated(count, fmt.Sprintf("%s$i Byte[] %d\npin handle %[1]s$i %[3]s", name, size, sites))
}

// The helper's sizes lie on both sides of the other site's.
func TestOlderOrphansJoinTheCallerThatMakesTheirSize(t *testing.T) {
	found := findingsOf(t, orphansOf("a", 30, 1024, "Shop.Lease")+orphansOf("oldA", 3, 1024)+
		orphansOf("b", 20, 4096, "Codec.Pin", "Codec.Encode")+orphansOf("oldB", 2, 4096)+
		orphansOf("c", 10, 640, "Codec.Pin", "Codec.Decode")+orphansOf("oldC", 1, 640))
	expect(t, "findings", each(found, func(f Finding) string {
		return fmt.Sprint(f.Objects, " ", f.Stack[len(f.Stack)-1].Method, " ", f.Selector)
	}),
		[]string{"33 Shop.Lease orphan and size=1024", "22 Codec.Encode orphan and size=4096", "11 Codec.Decode orphan and size=640"})
}

func TestOrphansWithoutASiteGiveTheirSizes(t *testing.T) {
	sketch := orphansOf("a", 20, 3024) + orphansOf("b", 30, 8216) + orphansOf("c", 3, 64)
	expect(t, "sizes", findingsOf(t, sketch)[0].Sizes, []SizeCount{{8216, 30}, {3024, 20}})
	expect(t, "with a site", findingsOf(t, orphansOf("a", 20, 64, "Shop.Leak"))[0].Sizes, nil)
}

// A cache keeps 20 pins. Their addresses tell whether they are the same from snapshot to snapshot.
func TestABoundedCacheOfPinsIsNoError(t *testing.T) {
	cache := func(gap string, shifts ...int) (sketch string) {
		for _, shift := range shifts {
			sketch += fmt.Sprintf("%sfree %d\n", sliding, shift) +
				repeated(20, "free "+gap+"\nb$i Byte[] 64\nroot static Cache b$i\npin handle b$i site=Cache.Add") + "snapshot\n"
		}
		return sketch
	}
	expect(t, "replaced", each(findingsOf(t, cache("1MB", 8, 16, 24)), showCause), []string{"warning scattered-pins 20 []"})
	expect(t, "never replaced", each(findingsOf(t, cache("1MB", 8, 8, 8)), showCause), []string{"error scattered-pins 20 []"})
	expect(t, "at a high cost", each(findingsOf(t, cache("2MB", 8, 16, 24)), showCause), []string{"error scattered-pins 20 []"})
}
