package spur

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// A fault spoils an image while it is built, or after it is written.
type fault struct {
	name, kind string
	build      func(*spurtest.Builder)
	patch      func(b *spurtest.Builder, file []byte)
}

func last(b *spurtest.Builder) *spurtest.Object { return b.Objects()[len(b.Objects())-1] }

func put(file []byte, offset int, value uint64) { binary.LittleEndian.PutUint64(file[offset:], value) }

func (f fault) read(t *testing.T) *view {
	t.Helper()
	b := spurtest.New(spurtest.Pharo, 64)
	if f.build != nil {
		f.build(b)
	}
	file := b.File()
	if f.patch != nil {
		f.patch(b, file)
	}
	return read(t, file)
}

func secondPage(b *spurtest.Builder) *spurtest.Object {
	return b.HiddenRoots.Slots[1].(*spurtest.Object)
}

func hole(size uint64) func(*spurtest.Builder) { return func(b *spurtest.Builder) { b.Hole(size) } }

var corruptions = []fault{
	{"format 6", "object-header", func(b *spurtest.Builder) { b.Array().Format = 6 }, nil},
	{"unused bit", "object-header", func(b *spurtest.Builder) { b.Array().Bits = 1 << 54 }, nil},
	{"forwarder with a class", "forwarder", func(b *spurtest.Builder) { b.Array(nil).Format = spurtest.Forwarder }, nil},
	{"forwarder's index only", "forwarder", func(b *spurtest.Builder) { b.Forward(nil).Format = spurtest.Indexed }, nil},
	{"circular forwarders", "forwarder", func(b *spurtest.Builder) { f := b.Forward(nil); f.Slots[0] = b.Forward(f) }, nil},
	{"no class", "class-index", func(b *spurtest.Builder) { o := b.Array(); o.Class, o.ClassIndex = nil, 99999 }, nil},
	{"immediate's class", "class-index", func(b *spurtest.Builder) { o := b.Float(1); o.Class, o.ClassIndex = nil, 4 }, nil},
	{"remembered", "remembered-bit", func(b *spurtest.Builder) { b.Array().Bits = spurtest.RememberedBit }, nil},
	{"too many slots", "slot-count", func(b *spurtest.Builder) { b.New(b.Kernel("Association"), nil, nil, nil) }, nil},
	{"too few slots", "slot-count", func(b *spurtest.Builder) { b.New(b.Kernel("Context")).Slots = nil }, nil},
	{"method header", "method-header", func(b *spurtest.Builder) { b.Block().Slots[0] = nil }, nil},
	{"literal count", "method-header", func(b *spurtest.Builder) { o := b.Block(); o.Slots[0], o.Data = spurtest.Int(9), nil }, nil},
	{"tag", "immediate-tag", func(b *spurtest.Builder) { b.Array(spurtest.Raw(0x4141414141414143)) }, nil},
	{"hidden target", "hidden-reference", func(b *spurtest.Builder) { b.Array(b.HiddenRoots) }, nil},
	{"special objects", "vm-roots", func(b *spurtest.Builder) { b.SpecialObjects.Slots[2] = b.False }, nil},
	{"special objects are bytes", "vm-roots", func(b *spurtest.Builder) { b.SpecialObjects = b.String("x") }, nil},
	{"nil with slots", "vm-roots", func(b *spurtest.Builder) { b.True.Slots, b.True.Format = make([]spurtest.Value, 1), spurtest.Indexed }, nil},
	{"few hidden roots", "vm-roots", func(b *spurtest.Builder) { b.HiddenRoots.Slots = b.HiddenRoots.Slots[:4100] }, nil},
	{"immediate root", "vm-roots", func(b *spurtest.Builder) { b.HiddenRoots.Slots[7] = spurtest.Int(1) }, nil},
	{"page twice", "class-table", func(b *spurtest.Builder) { b.HiddenRoots.Slots[2] = secondPage(b) }, nil},
	{"short page", "class-table", func(b *spurtest.Builder) { secondPage(b).Slots = secondPage(b).Slots[:1000] }, nil},
	{"entry is no class", "class-table", func(b *spurtest.Builder) { secondPage(b).Slots[900] = b.Array() }, nil},
	{"class without hash", "class-table", func(b *spurtest.Builder) { secondPage(b).Slots[900] = b.Class("Unused", nil) }, nil},
	{"stack's root", "object-stack", func(b *spurtest.Builder) { b.MournQueue.Slots[1] = spurtest.Raw(5) }, nil},
	{"stack's count", "object-stack", func(b *spurtest.Builder) { b.MournQueue.Slots[0] = spurtest.Raw(5000) }, nil},
	{"circular stack", "object-stack", func(b *spurtest.Builder) { b.MournQueue.Slots[3] = b.MournQueue }, nil},
	{"spare page", "object-stack", func(b *spurtest.Builder) { b.MournQueue.Slots[2] = b.Array() }, nil},
	{"mourned integer", "object-stack", func(b *spurtest.Builder) { b.Mourn(spurtest.Int(1)) }, nil},
	{"full mark stack", "object-stack", func(b *spurtest.Builder) {
		b.Mourn(b.True)
		b.MournQueue.Slots[1], b.HiddenRoots.Slots[4096], b.HiddenRoots.Slots[4098] = spurtest.Raw(4096), b.MournQueue, nil
	}, nil},
	{"unlisted chunk", "free-list", hole(32), func(b *spurtest.Builder, file []byte) { put(file, b.FreeLists.Offset+8+4*8, 0) }},
	{"listed object", "free-list", hole(32), func(b *spurtest.Builder, file []byte) { put(file, last(b).Offset+8, b.True.Address) }},
	{"circular tree", "free-list", hole(4096), func(b *spurtest.Builder, file []byte) { put(file, last(b).Offset+8+4*8, last(b).Address) }},
	{"wrong list", "free-list", hole(32), func(b *spurtest.Builder, file []byte) {
		put(file, b.FreeLists.Offset+8+4*8, 0)
		put(file, b.FreeLists.Offset+8+5*8, last(b).Address)
	}},
	{"pointer to a size word", "misplaced-pointer", func(b *spurtest.Builder) { b.ByteArray(make([]byte, 4096)); b.Array(nil) },
		func(b *spurtest.Builder, file []byte) { put(file, last(b).Offset+8, last(b).Start-4112) }},
	{"bridge to nowhere", "segment-chain", nil, func(_ *spurtest.Builder, file []byte) { put(file, len(file)-8, 4096) }},
}

var oddities = []fault{
	{"forwarder", "leftover-forwarder", func(b *spurtest.Builder) { b.Forward(b.True) }, nil},
	{"mark", "leftover-mark", func(b *spurtest.Builder) { b.Array().Bits = spurtest.MarkedBit }, nil},
	{"fired ephemeron", "class-format", func(b *spurtest.Builder) { b.New(b.Kernel("Ephemeron")).Format = spurtest.Named }, nil},
	{"pinned nil", "pinned-constant", func(b *spurtest.Builder) { b.Nil.Pin() }, nil},
	{"second entry", "duplicate-class-entry", func(b *spurtest.Builder) { secondPage(b).Slots[900] = b.Kernel("Array") }, nil},
	{"second index", "class-hash", func(b *spurtest.Builder) {
		o := b.Array()
		o.Class, o.ClassIndex, secondPage(b).Slots[900] = nil, 1924, b.Kernel("Array")
	}, nil},
}

func TestCorruptionIsAnError(t *testing.T) {
	for _, f := range corruptions {
		t.Run(f.name, func(t *testing.T) {
			v := f.read(t)
			equal(t, "errors", v.problemKinds(false), []string{f.kind})
			equal(t, "losses", v.losses(), nil)
		})
	}
}

func TestOddityIsAWarning(t *testing.T) {
	for _, f := range oddities {
		t.Run(f.name, func(t *testing.T) {
			v := f.read(t)
			v.assertSound(t)
			warnings := v.problemKinds(true)
			equal(t, "warning", warnings[max(0, len(warnings)-1):], []string{f.kind})
		})
	}
}

func TestTraitInTheClassTableIsSound(t *testing.T) {
	b := spurtest.New(spurtest.Squeak, 64)
	trait := b.New(b.Kernel("ClassDescription"))
	trait.Hash, secondPage(b).Slots[900] = 1924, trait
	readSound(t, b)
}

func TestDanglingPointersStayEdges(t *testing.T) {
	b := spurtest.New(spurtest.Squeak, 32)
	b.Array(b.Hole(16), spurtest.Raw(0), b.Forward(spurtest.Raw(64)))
	b.Mourn(spurtest.Raw(8))
	v := read(t, b.File())
	equal(t, "dangling", v.dangling(), []string{"(forwarder)", "Array", "Array", "Array", "mourn queue"})
	equal(t, "errors", v.problemKinds(false), nil)
}

func TestProblemsAreSummarised(t *testing.T) {
	b := spurtest.New(spurtest.Cuis, 64)
	for range maxListed + 50 {
		b.Forward(b.True)
		b.Array().Bits = spurtest.RememberedBit
	}
	problems := read(t, b.File()).Problems
	equal(t, "rows", len(problems), 1+maxListed)
	equal(t, "warning", strings.HasSuffix(problems[0].Text, "(and 149 more like it)"), true)
	equal(t, "last error", strings.HasSuffix(problems[maxListed].Text, "(and 50 more like it)"), true)
}

// The file is whole, so the heap can be called corrupt; but counts fall short.
func TestHeapThatCannotBeWalkedIsCorruptAndALoss(t *testing.T) {
	large := func(b *spurtest.Builder) { b.ByteArray(make([]byte, 4096)) }
	for _, f := range []fault{
		{"slot count", "object-extent", func(b *spurtest.Builder) { b.Array() }, func(b *spurtest.Builder, file []byte) { file[last(b).Offset+7] = 200 }},
		{"overflow count", "object-extent", large, func(b *spurtest.Builder, file []byte) { put(file, last(b).Offset-8, 1<<64-1) }},
		{"overflow header", "object-extent", large, func(b *spurtest.Builder, file []byte) { file[last(b).Offset+7] = 1 }},
		{"bridge", "segment-chain", func(b *spurtest.Builder) { b.Segment(0); b.Array() }, func(b *spurtest.Builder, file []byte) { put(file, last(b).Offset-8, 0) }},
	} {
		t.Run(f.name, func(t *testing.T) {
			v := f.read(t)
			equal(t, "errors", v.problemKinds(false), []string{f.kind})
			equal(t, "losses", v.losses(), []snapshot.LossKind{snapshot.LossDamaged})
			equal(t, "incomplete", v.Incomplete, "")
			equal(t, "free bytes", v.freeBytes(), 0)
		})
	}
}
