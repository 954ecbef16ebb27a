package mono

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestNumbersOfEveryLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.Int64().Draw(t, "value") >> rapid.IntRange(0, 63).Draw(t, "shift")
		padding := bytes.Repeat([]byte{0xff}, rapid.IntRange(0, 9).Draw(t, "padding"))
		b := buffer{data: append(appendSigned(binary.AppendUvarint(nil, uint64(value)), value), padding...)}
		if u, s := b.unsigned(), b.signed(); u != uint64(value) || s != uint64(value) || b.broken || b.pos != len(b.data)-len(padding) {
			t.Fatalf("read %d and %d, up to %d of %x", u, s, b.pos, b.data)
		}
	})
}

// The pin's stack is right only if every event before it was stepped over exactly,
// and the methods in them were added up.
func TestEveryUnusedEventIsSteppedOver(t *testing.T) {
	const m, big = methodRef(0x777), uleb(1 << 40)
	events := [][]any{
		{0x00, ptr(1), obj(8), big}, {0x10, ptr(1), obj(8), big, uleb(2), m, m + 9}, {0x21, big}, {0x81}, {0x91}, {0xa1, obj(8)}, {0xb1, obj(8)},
		{0x13, m}, {0x23, m}, {0x33, m}, {0x04, obj(8)}, {0x84, obj(8), uleb(1), m}, {0x14, 0x80, big, m, obj(8)},
		{0x05, 0x80, obj(8)}, {0x85, 1, obj(8), uleb(1), m}, {0x07, ptr(1), uleb(2), ptr(1), ptr(2), uleb(1), m},
		{0x17, ptr(1), big, "symbol"}, {0x27, ptr(1), big, big, "binary"}, {0x1a, "aot"},
		{0x18, 4, ptr(1), big}, {0x18, 5, ptr(1), big, "trampoline"},
		{0x37, uleb(2), uleb(0x8000), "section", "a", big, big, big, uleb(1), uleb(0x100), "b", big, big, big, uleb(2)},
		{0x47, uleb(1), uleb(0), ptr(1), uleb(2), uleb(4), big, uleb(3), uleb(5), 0x80, 0, 0, 0, 0, 0, 0, 0x80, uleb(4), uleb(6), 1, "text", uleb(5), uleb(6), 0, uleb(0)},
		{0x09, "a", "b", "c", big, big, big}, {0x19, "a", "b", "c", "d", "e", big, big, big}, {0x29, big, big, big, big, big}, {0x39, "a", "b", big, big, big},
		{tagLoad, metaImage, ptr(1), "path", "guid"}, {tagUnload, metaImage, ptr(1), "path"}, {tagLoad, metaAssembly, ptr(1), ptr(2), "name"},
		{tagLoad, metaDomain, ptr(1)}, {tagName, metaDomain, ptr(1), "name"}, {tagLoad, metaContext, ptr(1), ptr(2)},
		{tagHandleCreated | tagWithStack, uleb(2), uleb(3), obj(8), uleb(1), m}, {tagHandleDestroyed | tagWithStack, uleb(0), uleb(1), uleb(1), m},
	}
	for _, event := range events {
		log := newLog().method(1, "App:Run ()").event(byte(event[0].(int)), event[1:]...).pin(0, young, 1)
		c := read(t, log.bytes())
		if len(c.Losses) > 0 || len(c.EventList) != 1 || c.Site(c.EventList[0].Stack) != "App.Run" {
			t.Errorf("after event %#x: losses %v, events %v", event[0], c.Losses, c.EventList)
		}
	}
}

func TestTimeCanStepBack(t *testing.T) {
	back := int64(-40)
	log := newLog().at(100, mainThread).raw(0x21, uleb(back), uleb(0)).pin(0, young)
	if got := read(t, log.bytes()).EventList[0].Time; got != 61*time.Nanosecond {
		t.Errorf("the pin is at %v, want 61ns", got)
	}
}

func TestObjectOver2GiB(t *testing.T) {
	log := newLog().begin().root(mainStack, old).object(old, 0xffffffff96000020).end()
	if got := read(t, log.bytes()).Heaps[0].Objects[0].Size; got != 2_516_582_432 {
		t.Errorf("size %d", got)
	}
}

func TestReferencesGoOnInLaterRecords(t *testing.T) {
	log := newLog().begin().root(mainStack, young).
		object(young, 4000, uleb(32), obj(young), uleb(8), obj(old)).on(mainThread).
		object(young, 0, uleb(1056), obj(old)).object(old, 32).end()
	want := []heaptest.Edge{
		{Target: young, Label: snapshot.OffsetLabel(32)}, {Target: old, Label: snapshot.OffsetLabel(40)}, {Target: old, Label: snapshot.OffsetLabel(1056)},
	}
	objects := read(t, log.bytes()).Heaps[0].Objects
	if diff := cmp.Diff(want, objects[0].Edges); diff != "" || len(objects) != 2 {
		t.Errorf("%d objects\n%s", len(objects), diff)
	}
}

func TestNamesMayComeLateOrBeReplaced(t *testing.T) {
	log := newLog().pin(0, young, 7).begin().handle(0, young).objectOf(0x50, young, 32).end().
		class(0x50, "Late").method(7, "App:Late ()").
		class(bytesVTable, "Reused").plainHeapshot()
	c := read(t, log.bytes())
	got := []string{c.Types[c.Heaps[0].Objects[0].Type], c.Site(c.Heaps[0].Pins[0].Stack), c.Types[c.Heaps[1].Objects[0].Type]}
	if diff := cmp.Diff([]string{"Late", "App.Late", "Reused"}, got); diff != "" {
		t.Error(diff)
	}
}

// Format 15 has no start time in its header, no GUID for an image and no generation
// for an object, and reports the roots before the heapshot starts.
func TestFormat15(t *testing.T) {
	log := newLogOf(15, 8).event(tagLoad, metaImage, ptr(1), "path").pin(0, young+0x8000+usualBlockHeader).
		stop().phase(phaseStart, major).handle(0, young+0x8000+usualBlockHeader).phase(phaseEnd, major).phase(phaseRestarting, major).
		event(tagHeapshotStart).object(young+8, 40).object(young+0x8000+usualBlockHeader, 32).object(old, 32).event(tagHeapshotEnd)
	c := read(t, log.bytes())
	want := snapshot.Blocks{
		{Address: young, Reserved: defaultNursery, Used: 0x8000 + usualBlockHeader + 32, Space: spaceNursery},
		{Address: blockOf(old), Reserved: blockBytes, Used: blockBytes, Space: spaceMajor, SlotSize: 32},
	}
	if diff := cmp.Diff(want, c.Heaps[0].Blocks); diff != "" || len(c.Losses) > 0 || len(handlesOf(c.Heaps[0])) != 1 {
		t.Errorf("losses %v, pins %v\n%s", c.Losses, c.Heaps[0].Pins, diff)
	}
}

func TestPointersOf32Bits(t *testing.T) {
	const high = math.MaxUint64 &^ math.MaxUint32
	log := newLogOf(newestFormat, 4).begin().root(high|(pinnedBucket+4*3), young).objectOf(high|bytesVTable, young, 32).end()
	c := read(t, log.bytes())
	if heap := c.Heaps[0]; handlesOf(heap)[numberOf(3)] != young || c.Types[heap.Objects[0].Type] != "System.Byte[]" {
		t.Errorf("pins %v, types %v", heap.Pins, c.Types)
	}
}

func TestRefusals(t *testing.T) {
	good := newLog().bytes()
	with := func(offset int, values ...byte) []byte {
		log := bytes.Clone(good)
		copy(log[offset:], values)
		return log
	}
	for want, log := range map[string][]byte{
		"format 13, which does not say what is pinned": with(6, 13),
		"format 14, which does not say what is pinned": with(6, 14),
		"format 18, and heapsnap reads":                with(6, 18),
		"pointers of 7 bytes":                          with(7, 7),
		"a text of 4294967295 bytes":                   with(38, 255, 255, 255, 255),
		"ends inside its header":                       good[:45],
		"not a Mono log":                               with(0, 'x'),
	} {
		c := heaptest.NewCapture()
		if err := Read(t.Context(), bytes.NewReader(log), c, Options{}); err == nil || !strings.Contains(err.Error(), want) || len(c.Records) > 0 {
			t.Errorf("got %v and %d records, want %q", err, len(c.Records), want)
		}
	}
}

func TestReadStopsWithItsSinkOrContext(t *testing.T) {
	log, full := newLog().plainHeapshot().bytes(), errors.New("disk full")
	if err := Read(t.Context(), bytes.NewReader(log), heaptest.Failing(full), Options{}); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Read(ctx, bytes.NewReader(log), heaptest.Discard, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
