package spur

import (
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

func TestRealImages(t *testing.T) {
	for _, want := range spurtest.RealImages(t) {
		t.Run(want.Name, func(t *testing.T) {
			v := read(t, heaptest.ReadFile(t, want.Path))
			checkCounts(t, v, want)
			checkPins(t, v, want)
			equal(t, "segments", len(v.Blocks), want.Second.Segments)
			equal(t, "free bytes", v.freeBytes(), want.Second.FreeBytes)
			if !want.Corrupt() {
				v.assertSound(t)
				return
			}
			equal(t, "dangling pointers", v.dangling(), []string{"Metaclass class", "Ephemeron", "mourn queue"})
			equal(t, "errors besides them", v.problemKinds(false), nil)
		})
	}
}

func checkCounts(t *testing.T, v *view, want spurtest.RealImage) {
	type counts struct{ Objects, Bytes, Hidden, HiddenBytes, Reachable uint64 }
	var got counts
	alive, instances := v.alive(), make(map[string]uint64)
	for _, o := range v.Objects {
		if o.Flags&snapshot.Hidden != 0 {
			got.Hidden, got.HiddenBytes = got.Hidden+1, got.HiddenBytes+o.Size
			continue
		}
		got.Objects, got.Bytes = got.Objects+1, got.Bytes+o.Size
		instances[v.capture.Types[o.Type]]++
		if alive[o.Address] {
			got.Reachable++
		}
	}
	equal(t, "counts", got, counts{want.VM.Objects, want.VM.ObjectBytes, want.Second.HiddenObjects, want.Second.HiddenBytes, want.Second.StronglyReachable})
	for _, top := range want.VM.TopClasses {
		equal(t, "instances of "+top.Class, instances[top.Class], top.Instances)
	}
}

func checkPins(t *testing.T, v *view, want spurtest.RealImage) {
	type pin struct {
		Address, Text      string
		Bytes              uint64
		Literal, Immutable bool
		Methods            []string
	}
	var got, wanted []pin
	byClass, literalsOf := make(map[string]uint64), v.literalsOf()
	for _, p := range v.Pins {
		if p.Runtime {
			continue
		}
		o := v.objects[p.Object]
		byClass[v.typeOf(p.Object)]++
		address := p.Object
		if o.Flags&snapshot.Prefixed != 0 {
			address += snapshot.PrefixBytes
		}
		got = append(got, pin{
			address.String(), v.notes[p.Object].Preview, o.Size,
			o.Flags&snapshot.Literal != 0, o.Flags&snapshot.Immutable != 0, literalsOf[p.Object],
		})
	}
	for _, p := range want.Second.PinnedObjects {
		wanted = append(wanted, pin{p.Address, p.Text(), p.Bytes, len(p.LiteralOf) > 0, p.Immutable, p.Methods()})
	}
	equal(t, "pins", got, wanted)
	equal(t, "pins by class", byClass, want.VM.PinnedByClass)
}

func TestRealDialectsAndNames(t *testing.T) {
	for _, test := range []struct{ file, details, owner, field string }{
		{"cuis5-leak-32", "Cuis, 32-bit, image format 6521", "global DemoBuffers", "suspendedContext"},
		{"pins-64", "Pharo, 64-bit, image format 68021", "static SmalltalkImage.MemoryHogs", "suspendedContext"},
		{"candle-64", "Smalltalk of an unknown dialect, 64-bit, image format 68021", "static PCSystem.SpecialObjectsArray", "suspendedContext"},
	} {
		v := read(t, heaptest.ReadFile(t, heaptest.Shared(t, "spur", test.file+".image.zst")))
		equal(t, "details", v.capture.Origin.Details, test.details)
		names := make(map[string]bool)
		for _, note := range v.Annotations {
			names[note.Kind.String()+" "+note.Name] = true
		}
		for _, symbol := range v.capture.Symbols {
			names[symbol.Text] = true
		}
		if !names[test.owner] || !names[test.field] {
			t.Errorf("%s lacks the owner %q or the field %q", test.file, test.owner, test.field)
		}
	}
}
