package nettrace_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace/nettracetest"
)

var kind = &nettrace.Kind{Provider: "p", ID: 7, Version: 1}

func event(thread uint64, tick int64, lost uint64, stack string) nettrace.Event {
	e := nettrace.Event{Kind: kind, Thread: thread, Tick: tick, Lost: lost, Payload: []byte{byte(tick)}}
	if stack != "" {
		e.Stack = []byte(stack)
	}
	return e
}

func TestEventsComeInTimeOrderWithTheirOwnStacks(t *testing.T) {
	for _, version := range []uint32{4, 5} {
		w := nettracetest.NewWriter(version, 8)
		w.Events(event(1, 10, 0, "first"), event(1, 40, 0, ""), event(2, 20, 0, "second"))
		w.Events(event(3, 5, 0, ""), event(3, 30, 0, ""))
		w.SequencePoint(45, 1, 2, 3)
		w.Events(event(2, 50, 0, "the first id again"))
		want := []nettrace.Event{
			event(3, 5, 0, ""), event(1, 10, 0, "first"), event(2, 20, 0, "second"), event(3, 30, 0, ""), event(1, 40, 0, ""),
			event(2, 50, 0, "the first id again"),
		}
		if diff := cmp.Diff(want, nettracetest.Events(t, w.End())); diff != "" {
			t.Errorf("version %d (-want +got):\n%s", version, diff)
		}
	}
}

func TestLosses(t *testing.T) {
	w := nettracetest.NewWriter(4, 8)
	w.Events(event(1, 1, 2, ""), event(1, 2, 0, ""), event(1, 3, 5, ""), event(2, 4, 0, ""), nettrace.Event{Thread: 2, Lost: 9})
	w.Restart(1)
	w.Events(event(1, 5, 0, ""))
	w.SequencePoint(6, 1, 2)
	w.Events(event(2, 7, 0, ""))
	var got []uint64
	for _, e := range nettracetest.Events(t, w.End()) {
		got = append(got, e.Lost)
	}
	if diff := cmp.Diff([]uint64{2, 0, 5, 0, 0, 9, 0}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRefusals(t *testing.T) {
	for want, trace := range map[string][]byte{
		"version 6 is not supported": nettracetest.Pack([]byte("Nettrace"), uint32(0), uint32(6), uint32(0)),
		"version 3 is not supported": nettracetest.NewWriter(3, 8).End(),
		"pointer size":               nettracetest.NewWriter(4, 2).End(),
		"inside its header":          nettracetest.NewWriter(4, 8).End()[:60],
	} {
		if _, err := nettrace.NewReader(bytes.NewReader(trace)); !nettrace.Detect(trace) || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEndings(t *testing.T) {
	after := func(name string, body []byte) []byte {
		w := nettracetest.NewWriter(4, 8)
		w.Events(event(1, 1, 0, ""))
		w.Block(name, body)
		return w.End()
	}
	whole := after("SPBlock", make([]byte, 12))
	for want, trace := range map[string][]byte{
		"cut off at byte":   whole[:len(whole)-1],
		"not at the end":    append(whole[:len(whole):len(whole)], 0),
		"a bad StackBlock":  after("StackBlock", nettracetest.Pack(uint32(1), uint32(1<<31))),
		"a bad EventBlock":  after("EventBlock", nettracetest.Pack(uint16(4), uint16(1), []byte{1, 99, 0})),
		"more than 16 MiB":  after("EventBlock", make([]byte, nettrace.MaxBlockBytes+1)),
		"a bad NewestBlock": after("NewestBlock", nil),
	} {
		reader, err := nettrace.NewReader(bytes.NewReader(trace))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := reader.Next(); err != nil {
			t.Errorf("%s: the event before is lost: %v", want, err)
		}
		_, err = reader.Next()
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, nettrace.ErrCutOff) != strings.HasPrefix(want, "cut") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
