package spur

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

func TestEveryObjectHasItsPlaceAndSize(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		holes := make(map[*spurtest.Object]bool)
		for i, size := range []uint64{16, 24, 16, 248, 256, 512, 1024, 1032, 2048, 2056, 512, 70000} {
			holes[b.Hole(size)] = true
			b.Array(make([]spurtest.Value, 250+i)...)
			b.ByteArray(make([]byte, i))
			if i%4 == 3 {
				b.Segment(uint64(i/4) << 20)
			}
		}
		v := readSound(t, b)
		var got, want [][2]uint64
		for _, o := range v.Objects {
			got = append(got, [2]uint64{uint64(o.Address), o.Size})
		}
		for _, o := range b.Objects() {
			if !holes[o] {
				want = append(want, [2]uint64{o.Start, o.Size})
				equal(t, "prefixed", v.objects[at(o)].Flags&snapshot.Prefixed != 0, o.Start != o.Address)
			}
		}
		equal(t, "objects", got, want)
		equal(t, "blocks", len(v.Blocks), 4)
		equal(t, "warnings", v.problemKinds(true), nil)
	})
}

func TestDialects(t *testing.T) {
	for dialect, name := range map[spurtest.Dialect]string{spurtest.Cuis: "Cuis", spurtest.Squeak: "Squeak", spurtest.Pharo: "Pharo", spurtest.Pharo11: "Pharo"} {
		equal(t, "details", readSound(t, spurtest.New(dialect, 32)).capture.Origin.Details, name+", 32-bit, image format 6521")
	}
}

func TestClassesAndFields(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		proxy := b.Class("Proxy", nil, "target")
		plain := b.Class("Plain", proxy)
		table := b.ClassOfFormat("Table", plain, spurtest.Mixed, "first", "second")
		unused := b.Class("Unused", table)
		anonymous := b.Class("Temporary", proxy)
		anonymous.Set("name", nil)
		instance := b.New(table, b.True, spurtest.Int(-5), b.String("x"), nil, b.Array(), spurtest.Char('c'))
		orphan := b.New(anonymous)

		v := readSound(t, b)
		equal(t, "edges", v.edges(instance), []string{"target strong True", "second strong ByteString", "2 strong Array", "- class Table class"})
		equal(t, "anonymous", v.typeOf(at(orphan)), "a subclass of Proxy")
		equal(t, "root class", v.owner(proxy.Object), "class Proxy")
		equal(t, "metaclass", v.owner(proxy.Meta.Object), "class Proxy class")
		equal(t, "class outside the table", v.owner(unused.Object), "class Unused")
	})
}

func TestOwners(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		c := b.Class("Cache", b.Kernel("Object"))
		pool := b.Dictionary()
		b.Global("Constants", pool)
		c.Set("sharedPools", b.Array(pool))
		undeclared := b.New(b.Kernel("Association"), b.Symbol("Lost"), nil)
		want := map[*spurtest.Object]string{
			b.Global("Buffers", nil):                   "global Buffers",
			b.ClassVariable(c, "Default", nil):         "static Cache.Default",
			b.Bind(pool, "Limit", nil):                 "static Constants.Limit",
			b.Bind(b.Dictionary(), "ordinaryKey", nil): "",
			undeclared:                         "global Lost",
			b.Method(c, "at:put:", undeclared): "method Cache>>at:put:",
			b.Method(c.Meta, "new"):            "method Cache class>>new",
			b.LooseMethod(c, "removed"):        "method Cache>>removed",
			b.Block():                          "method (no class)>>(no selector)",
			b.ActiveProcess:                    "thread active process",
			b.New(b.Kernel("Process"), nil, nil, spurtest.Int(70)):                            "thread process at priority 70",
			b.New(b.Class("Worker", b.Kernel("Process")), nil, nil, nil, nil, b.String("UI")): "thread UI",
		}
		stripped, shared := b.Method(c, "stripped"), b.LooseMethod(c.Meta, "original")
		stripped.Slots = []spurtest.Value{spurtest.Int(0)}
		b.Install(c, "alias", shared)
		b.Install(c.Meta, "original", shared)
		want[stripped], want[shared] = "method Cache>>stripped", "method Cache class>>original"

		v := readSound(t, b)
		for o, owner := range want {
			equal(t, "owner", v.owner(o), owner)
		}
	})
}

func TestLiterals(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		c := b.Class("Demo", b.Kernel("Object"))
		want := make(map[*spurtest.Object][]string)
		in := func(selectors ...string) *spurtest.Object {
			o := b.String("text")
			want[o] = nil
			for _, selector := range selectors {
				want[o] = append(want[o], "Demo>>"+selector)
			}
			return o
		}
		circular := b.Array(nil, in("circular"))
		circular.Slots[0] = circular
		twice := in("once", "again")
		b.Method(c, "direct", spurtest.Int(3), in("direct"))
		b.Method(c, "nested", b.Array(b.Array(in("nested")), b.True, nil, c))
		b.Method(c, "circular", circular)
		b.Method(c, "blocks", b.Block(b.Block(in("blocks"))))
		b.Method(c, "closures", b.CleanClosure(b.Block(in("closures"))), b.ConstantClosure(in("closures")))
		b.Pragma(b.Method(c, "tagged", in("tagged")), "module:", in("tagged"), b.Array(in("tagged")))
		b.Method(c, "once", twice)
		b.Method(c, "again", b.Forward(twice))
		b.Method(c, "sends", b.Symbol("direct"))
		global, holder := b.Global("G", in()), b.New(b.Class("Holder", nil, "count", "held"), nil, in())
		b.Method(c, "refers", global, b.Array(b.ClassVariable(c, "V", in())), holder)
		want[b.Symbol("direct")], want[holder] = []string{"Demo>>sends"}, []string{"Demo>>refers"}
		for _, o := range []*spurtest.Object{b.True, b.Nil, c.Object, global, b.Symbol("tagged"), b.Symbol("module:"), b.Symbol("Demo")} {
			want[o] = nil
		}

		v := readSound(t, b)
		literalsOf := v.literalsOf()
		for o, methods := range want {
			equal(t, "methods", literalsOf[at(o)], methods)
		}
		for _, o := range v.Objects {
			equal(t, "literal flag", o.Flags&snapshot.Literal != 0, len(literalsOf[o.Address]) > 0)
		}
	})
}

func TestEdgesOfCode(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	block := b.Block(b.Float(1))
	method := b.Method(b.Kernel("Object"), "run", spurtest.Int(1), b.String("a"), b.Global("G", nil), block)
	v := readSound(t, b)
	equal(t, "method", v.edges(method), []string{
		"2 literal ByteString", "3 strong Association", "4 literal CompiledBlock", "5 strong ByteSymbol", "6 strong Association", "- class CompiledMethod class",
	})
	equal(t, "block", v.edges(block), []string{"1 literal BoxedFloat64", "2 strong CompiledMethod", "- class CompiledBlock class"})
	equal(t, "block's owner", v.owner(block), "method Object>>run")
	equal(t, "flags", v.objects[at(method)].Flags, snapshot.Code)
}

func TestWhatKeepsObjectsAlive(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		want := make(map[*spurtest.Object]bool)
		object := func(alive bool) *spurtest.Object {
			o := b.Array().Pin()
			want[o] = alive
			return o
		}
		object(false)
		b.Global("Weak", b.New(b.ClassOfFormat("WeakSend", nil, spurtest.Weak, "selector"), object(true), object(false)))
		pair := b.New(b.Kernel("Ephemeron"), object(true), object(true))
		b.Global("Pair", pair)
		b.Global("Moved", b.Forward(b.Forward(object(true))))
		b.Forward(object(false))
		b.Mourn(object(true))
		context := b.Context(nil, b.Method(b.Kernel("Object"), "wait"), object(true), object(true))
		context.Slots = append(context.Slots, object(false), spurtest.Raw(8))
		b.ActiveProcess.Set("suspendedContext", context)
		for _, used := range []bool{false, true} {
			removed := b.Class(fmt.Sprint("Removed", used), nil)
			b.RemoveGlobal(removed)
			want[removed.Object] = used
			if instance := b.New(removed); used {
				b.Global("Survivor", instance)
			}
		}

		v := readSound(t, b)
		alive := v.alive()
		for o, wanted := range want {
			equal(t, "life of "+at(o).String(), alive[at(o)], wanted)
		}
		equal(t, "ephemeron", v.edges(pair), []string{"key ephemeron Array", "value ephemeron Array", "- class Ephemeron class"})
	})
}

func TestOnlyHiddenPinsAreTheRuntimes(t *testing.T) {
	b := spurtest.New(spurtest.Cuis, 32)
	b.ByteArray(nil).Pin()
	v := readSound(t, b)
	var got []string
	for _, pin := range v.Pins {
		got = append(got, fmt.Sprint(v.typeOf(pin.Object), " ", pin.Kind, " ", pin.Runtime))
	}
	equal(t, "pins", got, []string{"(remembered set) flag true", "ByteArray flag false"})
}

func TestPreviews(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		large := b.New(b.Kernel("LargeNegativeInteger"))
		large.Data = []byte{0, 0, 0, 0, 0, 0, 0, 0, 1}
		array := b.Array(spurtest.Int(-1), spurtest.Char('é'), b.String("it's"), b.Symbol("key"), nil, b.False, b.Array(), b.Float(2), b.ByteArray([]byte("secret")))
		const hidden = "(none)"
		literals := map[*spurtest.Object]string{
			b.Float(0.25): "0.25", large: "-18446744073709551616", b.ByteArray([]byte("secret")): hidden,
			array: "#(-1 $é 'it''s' #key nil false #(…) 2.0 …)",
		}
		want := map[*spurtest.Object]string{
			b.String(""): "", b.String("café"): "café", b.String("λ→x"): "λ→x", b.Symbol("name"): "name",
			b.String(strings.Repeat("é", 300)): strings.Repeat("é", 200),
			b.Float(1.5):                       hidden, b.Array(b.String("secret")): hidden,
		}
		for o, preview := range literals {
			b.Method(b.Kernel("Object"), "m", o)
			want[o] = preview
		}
		for o := range want {
			o.Pin()
		}
		want[b.String("not pinned")] = hidden

		v := readSound(t, b)
		for o, preview := range want {
			got := v.notes[at(o)]
			if !got.HasPreview {
				got.Preview = hidden
			}
			equal(t, "preview", got.Preview, preview)
		}
	})
}

func TestSmallFloatsArePrinted(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	array := b.Array(spurtest.Raw(4), spurtest.Raw(0x7f00000000000004), spurtest.Raw(0x7f8000000000000c)).Pin()
	b.Method(b.Kernel("Object"), "m", array)
	equal(t, "preview", readSound(t, b).notes[at(array)].Preview, "#(0.0 1.0 -1.5)")
}

func TestComposedImage(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		b.Segment(1 << 24)
		b.Hole(4096)
		literal := b.String("libc.so").Pin()
		var method *spurtest.Object
		b.Permanently(func() {
			method = b.Method(b.Class("Library", b.Kernel("Object")), "path", b.Forward(literal))
			method.Bits |= spurtest.RememberedBit
		})
		dir := b.Dir()
		v := newView(t, func(to snapshot.Sink) error { return ReadDir(t.Context(), dir, to) })
		v.assertSound(t)
		var policies []snapshot.Policy
		for _, block := range v.Blocks {
			policies = append(policies, v.capture.Spaces[block.Space].Policy)
		}
		equal(t, "policies", policies, []snapshot.Policy{snapshot.SlidesAcrossBlocks, snapshot.SlidesAcrossBlocks, snapshot.NeverMoves})
		equal(t, "method", v.objects[at(method)].Flags, snapshot.Code|snapshot.Permanent)
		equal(t, "literal", v.objects[at(literal)].Flags, snapshot.Literal)
		equal(t, "its method", v.literalsOf()[at(literal)], []string{"Library>>path"})
	})
}

func TestContainersHoldTheSameHeap(t *testing.T) {
	b := spurtest.New(spurtest.Pharo11, 64)
	b.Segment(4096)
	b.String("x").Pin()
	file := b.File()
	want := read(t, file).Objects
	launcher := []byte(fmt.Sprintf("%-512s", "#!/usr/bin/env squeak\n"))
	sista := slices.Clone(file)
	sista[1] |= 2

	equal(t, "composed", newView(t, func(to snapshot.Sink) error { return ReadDir(t.Context(), b.Dir(), to) }).Objects, want)
	equal(t, "after a launcher", read(t, slices.Concat(launcher, file)).Objects, want)
	equal(t, "several bytecode sets", read(t, sista).Objects, want)
	equal(t, "trailing bytes", read(t, slices.Concat(file, launcher)).Objects, want)
}
