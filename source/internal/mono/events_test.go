package mono

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
)

// story tells a log's pins, collections and moves, one a line.
func story(t *testing.T, log *logBuilder) (lines []string) {
	t.Helper()
	name := func(address snapshot.Address) string {
		if address >= old {
			return fmt.Sprintf("old+%d", address-old)
		}
		return fmt.Sprintf("young+%d", address-young)
	}
	for _, e := range read(t, log.bytes()).EventList {
		var line string
		switch e.Kind {
		case snapshot.EventPin, snapshot.EventUnpin:
			line = fmt.Sprintf("%v %d %s", e.Kind, e.ID, name(e.Address))
		case snapshot.EventMove:
			line = name(e.Address) + " to " + name(e.To)
		case snapshot.EventCollectionStart:
			line = fmt.Sprintf("start %d gen%d", e.ID, e.Generation)
		case snapshot.EventCollectionEnd:
			line = fmt.Sprintf("end %d", e.ID)
		default:
			continue
		}
		lines = append(lines, line+map[snapshot.EventFlags]string{snapshot.Derived: " derived", snapshot.Concurrent: " concurrent"}[e.Flags])
	}
	return lines
}

func TestEvents(t *testing.T) {
	const a, b = young + 64, young + 128
	for name, test := range map[string]struct {
		log  *logBuilder
		want []string
	}{
		"threads are merged by time": {
			newLog().at(200, mainThread).unpin(0).at(100, otherThread).pin(0, a),
			[]string{"pin 1 young+64", "unpin 1 young+64"},
		},
		"a destroy closes its own thread's handle": {
			newLog().pin(0, a).on(otherThread).pin(0, b).unpin(0).on(mainThread).unpin(0),
			[]string{"pin 1 young+64", "pin 2 young+128", "unpin 2 young+128", "unpin 1 young+64"},
		},
		"or else the oldest": {
			newLog().pin(0, a).pin(0, b).on(otherThread).unpin(0),
			[]string{"pin 1 young+64", "pin 2 young+128", "unpin 1 young+64"},
		},
		"a null target pins nothing": {
			newLog().pin(0, 0).unpin(0).unpin(5), nil,
		},
		"a target was set": {
			newLog().pin(0, a).begin().handle(0, b).object(b, 32).end().unpin(0),
			[]string{"pin 1 young+64", "start 1 gen1", "end 1", "unpin 1 young+64 derived", "pin 2 young+128 derived", "unpin 2 young+128"},
		},
		"a destroy is stamped after a collection that moved the object": {
			newLog().pin(0, a).stop().phase(phaseStart, minor).move(a, old).phase(phaseEnd, minor).restart().
				on(otherThread).pin(0, b).on(mainThread).unpin(0),
			[]string{"pin 1 young+64", "start 1 gen0", "unpin 1 young+64 derived", "young+64 to old+0", "end 1", "pin 2 young+128"},
		},
		"a create is stamped after a heapshot that shows it": {
			newLog().pin(1, 0).begin().handle(0, a).object(a, 32).end().pin(0, a).unpin(0),
			[]string{"start 1 gen1", "end 1", "pin 1 young+64 derived", "unpin 1 young+64"},
		},
		"a domain took its handles, and the number is used again": {
			newLog().pin(0, a).event(tagUnload, metaDomain, ptr(1)).plainHeapshot().pin(0, b).unpin(0),
			[]string{"pin 1 young+64", "start 1 gen1", "end 1", "unpin 1 young+64 derived", "pin 2 young+128", "unpin 2 young+128"},
		},
		"the last moves come after their collection's end": {
			newLog().stop().phase(phaseStart, minor).phase(phaseEnd, minor).move(a, old).restart(),
			[]string{"start 1 gen0", "young+64 to old+0", "end 1"},
		},
		"or after a concurrent collection's start": {
			newLog().stop().phase(phaseStart, minor).phase(phaseEnd, minor).phase(phaseStart, major).move(a, old).restart().
				stop().phase(phaseStart, minor).phase(phaseEnd, minor).restart().
				stop().move(old, old+32).phase(phaseEnd, major).restart(),
			[]string{
				"start 1 gen0", "young+64 to old+0", "end 1", "start 2 gen1 concurrent", "start 3 gen0", "end 3",
				"old+0 to old+32", "end 2 concurrent",
			},
		},
		"two collections of one pause move an object": {
			newLog().stop().phase(phaseStart, minor).phase(phaseEnd, minor).
				phase(phaseStart, major).move(a, old).move(old, old+32).move(old+64, old+96).phase(phaseEnd, major).
				move(old+128, old+160).move(b, old+64).restart(),
			[]string{"start 1 gen0", "end 1", "start 2 gen1", "young+128 to old+96", "young+64 to old+32", "old+128 to old+160", "end 2"},
		},
	} {
		if diff := cmp.Diff(test.want, story(t, test.log)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestRetargetedHandleKeepsItsSiteAndAge(t *testing.T) {
	log := newLog().method(1, "App:Run ()").at(500, mainThread).pin(0, young, 1).begin().handle(0, old).object(old, 32).end()
	c := read(t, log.bytes())
	if pin := c.Heaps[0].Pins[0]; pin.Object != old || c.Site(pin.Stack) != "App.Run" || pin.Since != 501 || pin.Timing != snapshot.StartExact {
		t.Errorf("%+v at %q", pin, c.Site(pin.Stack))
	}
}

func TestThreadsThatShareAnIDKeepTheirNames(t *testing.T) {
	log := newLog().on(otherThread)
	for i, name := range []string{"first", "second"} {
		log.event(tagLoad, metaThread, ptr(otherThread)).event(tagName, metaThread, ptr(otherThread), name).
			pin(uint64(i), young).event(tagUnload, metaThread, ptr(otherThread))
	}
	c := read(t, log.bytes())
	if first, second := c.Threads[c.EventList[0].Thread], c.Threads[c.EventList[1].Thread]; first != "first" || second != "second" {
		t.Errorf("the pins are by %q and %q", first, second)
	}
}

func TestFrames(t *testing.T) {
	for _, test := range []struct {
		name, text        string
		plumbing, runtime bool
	}{
		{"Demo.Outer/Inner:Run (object,Demo.Outer/Role)", "Demo.Outer.Inner.Run", false, false},
		{"Demo.Pool`2<string, int>:.ctor ()", "Demo.Pool`2<string, int>..ctor", false, false},
		{"System.Runtime.InteropServices.GCHandle:Alloc (object)", "System.Runtime.InteropServices.GCHandle.Alloc", true, false},
		{"System.Memory`1<byte>:Pin ()", "System.Memory`1<byte>.Pin", true, true},
		{"(wrapper managed-to-native) System.IO.MonoIO:Read (intptr)", "(wrapper managed-to-native) System.IO.MonoIO.Read", true, true},
		{"(wrapper managed-to-native) Game.Engine:Keep (object)", "(wrapper managed-to-native) Game.Engine.Keep", true, false},
	} {
		methods := newMethodTable(nil, new(classTable))
		if frame := methods.frameOf(test.name); frame.Text != test.text || frame.Plumbing != test.plumbing || pinsForRuntime(test.name) != test.runtime {
			t.Errorf("%s: %+v, runtime: %v", test.name, frame, pinsForRuntime(test.name))
		}
	}
}
