package mono

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
)

func TestNurserySize(t *testing.T) {
	const mib = 1 << 20
	near := func() *logBuilder { return newLog().begin().root(mainStack, young+mib).object(young+mib, 32) }
	for name, test := range map[string]struct {
		log       *logBuilder
		given     uint64
		want      uint64
		estimated bool
		topic     snapshot.Topic
	}{
		"default":           {near(), 0, 4 * mib, true, snapshot.TopicBlocks},
		"objects lie wider": {near().object(young+9*mib, 32), 0, 16 * mib, true, snapshot.TopicBlocks},
		"an earlier minor collection moved from further up": {
			newLog().stop().phase(phaseStart, minor).move(young+40*mib, old).phase(phaseEnd, minor).restart().
				begin().root(mainStack, young).object(young, 32), 0, 64 * mib, true, snapshot.TopicBlocks,
		},
		"given":             {near(), 16 * mib, 16 * mib, false, 0},
		"given too small":   {near().object(young, 32), mib, 4 * mib, true, snapshot.TopicGeneral},
		"given over blocks": {near().object(old, 32), 1024 * mib, 4 * mib, true, snapshot.TopicGeneral},
	} {
		c := readWith(t, test.log.end().bytes(), Options{NurserySize: test.given})
		block, noted := c.Heaps[0].Blocks[0], strings.Contains(notesOn(c, test.topic), "--nursery-size")
		if block.Address != young || block.Reserved != test.want || c.Spaces[spaceNursery].Estimated != test.estimated || noted != test.estimated {
			t.Errorf("%s: %+v in %+v, notes %v", name, block, c.Spaces[spaceNursery], c.Notes)
		}
	}
	if err := (Options{NurserySize: 3 * mib}).Validate(); err == nil {
		t.Error("3 MiB is no power of two")
	}
}

func TestSmallNurseryIsNotEstimatedOverOtherBlocks(t *testing.T) {
	n := nursery{low: young, high: young + 100}
	if _, size, _ := n.extent([]snapshot.Block{{Address: young + 1<<20 + blockBytes}}); size != 1<<20 {
		t.Errorf("size %d", size)
	}
}

func TestNurserySizeOfACommand(t *testing.T) {
	for _, test := range []struct {
		parameters, argument string
		want                 uint64
	}{
		{"", "", 0}, {"major=marksweep,nursery-size=16m", "", 16 << 20}, {"nursery-size=512K", "", 512 << 10}, {"nursery-size=1048576", "", 1 << 20},
		{"nursery-size=8m", "--gc-params=nursery-size=1g", 1 << 30}, {"nursery-size=3m", "", 0}, {"nursery-size=m", "", 0},
	} {
		command := &exec.Cmd{Args: []string{"mono", test.argument}, Env: []string{"MONO_GC_PARAMS=" + test.parameters}}
		if got := NurserySizeOf(command); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestEachObjectGetsItsSpace(t *testing.T) {
	const typeObject, large = old + blockBytes, old + 8*blockBytes
	log := newLog().class(0x50, "System.RuntimeType").begin().root(mainStack, young+64).
		object(young+64, 4128).object(old+8000, 8000).objectOf(0x50, typeObject, 48).object(large, 8008).end()
	want := snapshot.Blocks{
		{Address: young, Reserved: 4 << 20, Used: 64 + 4128, Space: spaceNursery},
		{Address: blockOf(old), Reserved: blockBytes, Used: blockBytes, Space: spaceMajor, SlotSize: 8000},
		{Address: blockOf(typeObject), Reserved: blockBytes, Used: blockBytes, Space: spaceImmobile},
		{Address: large, Reserved: 8008, Used: 8008, Space: spaceLarge},
	}
	if diff := cmp.Diff(want, read(t, log.bytes()).Heaps[0].Blocks); diff != "" {
		t.Error(diff)
	}
}

func TestBlocksOfOtherShapes(t *testing.T) {
	heapshot := func() *logBuilder { return newLog().begin().root(mainStack, young).object(young, 32) }

	c := read(t, heapshot().object(blockOf(old)+160, 48).object(blockOf(old)+blockBytes+160+64, 64).end().bytes())
	if header := c.Spaces[spaceMajor].BlockHeader; header != 160 {
		t.Errorf("another header: got %d", header)
	}

	c = read(t, heapshot().object(blockOf(old)+16000, 8000).end().bytes())
	if !c.Heaps[0].NoBlocks || notesOn(c, snapshot.TopicBlocks) == "" {
		t.Errorf("larger blocks: %+v, notes %v", c.Heaps[0].SnapshotEnd, c.Notes)
	}

	log := heapshot()
	for i := range snapshot.Address(20) {
		log.object(old+i*blockBytes, 32)
	}
	c = read(t, log.object(0x30000010, 1<<32+32).end().bytes())
	if block := blockHolding(c.Heaps[0], 0x30000010); block.Space != spaceLarge || !strings.Contains(notesOn(c, snapshot.TopicGeneral), "4 GiB") {
		t.Errorf("a size that wrapped: %+v, notes %v", block, c.Notes)
	}
}

func TestBlockEventsAreDerivedFromHeapshots(t *testing.T) {
	const second, large = old + blockBytes, old + 8*blockBytes
	log := newLog().
		begin().root(mainStack, old).object(old, 32).object(second, 32).object(large, 20000).end().
		pin(0, large+4096). // in memory that the large object had
		begin().handle(0, large+4096).object(second, 64).object(large+4096, 9000).end().
		unpin(0).
		begin().root(mainStack, second).object(second, 64).end()
	var got []string
	for _, e := range read(t, log.bytes()).EventsOf(snapshot.EventBlockAlloc, snapshot.EventBlockFree) {
		if got = append(got, fmt.Sprint(e.Kind, " ", e.Address, " ", e.Size)); e.Flags != snapshot.Derived {
			t.Errorf("not marked as derived: %+v", e)
		}
	}
	want := []string{
		"block-alloc 0x20000000 16384", "block-alloc 0x20004000 16384", "block-alloc 0x20020130 20000",
		"block-free 0x20000000 16384", "block-alloc 0x20021130 9000",
		"block-free 0x20020130 20000", "block-free 0x20021130 9000",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
