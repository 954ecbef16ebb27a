package mono

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func read(t testing.TB, log []byte) *heaptest.Capture {
	t.Helper()
	return readWith(t, log, Options{})
}

// readWith also holds every stream against the rules of replay.
func readWith(t testing.TB, log []byte, options Options) *heaptest.Capture {
	t.Helper()
	capture := heaptest.NewCapture()
	if err := Read(t.Context(), bytes.NewReader(log), capture, options); err != nil {
		t.Fatal(err)
	}
	if err := replay(capture); err != nil {
		t.Fatal(err)
	}
	return capture
}

// A replayer follows a stream's events, and knows what may come next.
type replayer struct {
	pins   map[uint64]snapshot.Address
	pinsOn map[snapshot.Address]int
	blocks map[snapshot.Address]uint64
}

func replay(c *heaptest.Capture) error {
	r := replayer{map[uint64]snapshot.Address{}, map[snapshot.Address]int{}, map[snapshot.Address]uint64{}}
	heaps := c.Heaps
	for i := 0; i <= len(c.EventList); i++ {
		for ; len(heaps) > 0 && heaps[0].EventsBefore == i; heaps = heaps[1:] {
			if err := r.agrees(heaps[0]); err != nil {
				return fmt.Errorf("snapshot %d: %w", len(c.Heaps)-len(heaps)+1, err)
			}
		}
		if i == len(c.EventList) {
			break
		}
		e := c.EventList[i]
		if i > 0 && e.Time < c.EventList[i-1].Time {
			return fmt.Errorf("event %d goes back in time: %+v", i, e)
		}
		if fault := r.step(e); fault != "" {
			return fmt.Errorf("event %d: %s: %+v", i, fault, e)
		}
	}
	return nil
}

func (r *replayer) step(e snapshot.Event) (fault string) {
	switch e.Kind {
	case snapshot.EventPin:
		if _, open := r.pins[e.ID]; open || e.ID == 0 {
			return "a pin's id is not new"
		}
		r.pins[e.ID] = e.Address
		r.pinsOn[e.Address]++
	case snapshot.EventUnpin:
		if r.pins[e.ID] != e.Address {
			return "an unpin lacks its pin"
		}
		delete(r.pins, e.ID)
		r.pinsOn[e.Address]--
	case snapshot.EventMove:
		if r.pinsOn[e.Address] > 0 {
			return "a pinned object moves"
		}
	case snapshot.EventBlockAlloc:
		r.blocks[e.Address] = e.Size
	case snapshot.EventBlockFree:
		return r.free(e)
	}
	return ""
}

func (r *replayer) free(e snapshot.Event) (fault string) {
	if _, known := r.blocks[e.Address]; !known {
		return "a block is freed twice"
	}
	delete(r.blocks, e.Address)
	for _, object := range r.pins {
		if object >= e.Address && uint64(object-e.Address) < e.Size {
			return "a block is freed under a pin"
		}
	}
	return ""
}

func (r *replayer) agrees(heap *heaptest.Heap) error {
	if heap.Incomplete != "" || !slices.ContainsFunc(heap.Pins, func(pin snapshot.Pin) bool { return pin.ID != 0 }) && len(r.pins) == 0 {
		return nil
	}
	handles := 0
	for _, pin := range heap.Pins {
		if pin.Kind == snapshot.PinHandle {
			if handles++; r.pins[uint64(pin.ID)] != pin.Object {
				return fmt.Errorf("no event opened %+v", pin)
			}
		}
	}
	if handles != len(r.pins) {
		return fmt.Errorf("%d handles, but the events leave %d open", handles, len(r.pins))
	}
	return nil
}

// checkSound holds the capture of a healthy process against what must be true of one.
func checkSound(t *testing.T, c *heaptest.Capture) {
	t.Helper()
	if len(c.Losses) > 0 {
		t.Errorf("losses: %v", c.Losses)
	}
	for i, heap := range c.Heaps {
		if heap.Incomplete != "" || heap.NoBlocks {
			t.Fatalf("snapshot %d: %+v", i+1, heap.SnapshotEnd)
		}
		checkGraph(t, c, heap)
		checkBlocks(t, heap)
	}
	checkMoves(t, c)
}

// checkGraph wants the objects named and reachable, and every reference to land.
func checkGraph(t *testing.T, c *heaptest.Capture, heap *heaptest.Heap) {
	t.Helper()
	objects := heap.ByAddress()
	var queue []snapshot.Address
	for _, root := range heap.Roots {
		queue = append(queue, root.Object)
	}
	for _, pin := range heap.Pins {
		queue = append(queue, pin.Object)
	}
	reached := make(map[snapshot.Address]bool)
	for ; len(queue) > 0; queue = queue[1:] {
		object, ok := objects[queue[0]]
		if name := c.Types[object.Type]; !ok || name == "" || strings.HasPrefix(name, "(class") {
			t.Fatalf("%v is no object, or has no type: %q", queue[0], name)
		}
		if !reached[object.Address] {
			reached[object.Address] = true
			for _, edge := range object.Edges {
				queue = append(queue, edge.Target)
			}
		}
	}
	// The collector does not report all that a thread holds while it is ending.
	if len(heap.Objects)-len(reached) > 8 {
		t.Errorf("%d of %d objects are reachable", len(reached), len(heap.Objects))
	}
}

func checkBlocks(t *testing.T, heap *heaptest.Heap) {
	t.Helper()
	for i := 1; i < len(heap.Blocks); i++ {
		if before := heap.Blocks[i-1]; before.Address+snapshot.Address(before.Reserved) > heap.Blocks[i].Address {
			t.Errorf("%+v overlaps %+v", before, heap.Blocks[i])
		}
	}
	for _, object := range heap.Objects {
		block := blockHolding(heap, object.Address)
		if uint64(object.Address-block.Address)+object.Size > block.Used || block.Space == spaceMajor && uint64(block.SlotSize) != object.Size {
			t.Fatalf("%v, of %d bytes, does not fit %+v", object.Address, object.Size, block)
		}
	}
}

func blockHolding(heap *heaptest.Heap, object snapshot.Address) snapshot.Block {
	i, _ := slices.BinarySearchFunc(heap.Blocks, object, func(block snapshot.Block, object snapshot.Address) int {
		if block.Address <= object {
			return -1
		}
		return 1
	})
	if i == 0 {
		return snapshot.Block{}
	}
	return heap.Blocks[i-1]
}

// checkMoves wants each move inside a collection, and no object moved twice in one step.
func checkMoves(t *testing.T, c *heaptest.Capture) {
	t.Helper()
	open, arrived := make(map[uint64]bool), make(map[snapshot.Address]bool)
	for _, e := range c.EventList {
		switch e.Kind {
		case snapshot.EventCollectionStart, snapshot.EventCollectionEnd:
			if open[e.ID] == (e.Kind == snapshot.EventCollectionStart) {
				t.Fatalf("out of turn: %+v", e)
			}
			if open[e.ID] = true; e.Kind == snapshot.EventCollectionEnd {
				delete(open, e.ID)
			}
			clear(arrived)
		case snapshot.EventMove:
			if len(open) == 0 || arrived[e.Address] {
				t.Fatalf("a move outside a collection, or a second in one step: %+v", e)
			}
			arrived[e.To] = true
		}
	}
}

// handlesOf returns the objects of the application's pinned handles, by number.
func handlesOf(heap *heaptest.Heap) map[uint64]snapshot.Address {
	handles := make(map[uint64]snapshot.Address)
	for _, pin := range heap.Pins {
		if pin.Kind == snapshot.PinHandle && !pin.Runtime {
			handles[pin.Handle] = pin.Object
		}
	}
	return handles
}

// pinnedObjects counts, as the collector does, those in the nursery and the rest.
func pinnedObjects(heap *heaptest.Heap) (young, old int) {
	seen := make(map[snapshot.Address]bool)
	for _, pin := range heap.Pins {
		switch {
		case seen[pin.Object]:
		case blockHolding(heap, pin.Object).Space == spaceNursery:
			young++
		default:
			old++
		}
		seen[pin.Object] = true
	}
	return young, old
}

func majorBlocks(heap *heaptest.Heap) (count int) {
	for _, block := range heap.Blocks {
		if block.Space == spaceMajor || block.Space == spaceImmobile {
			count++
		}
	}
	return count
}

func notesOn(c *heaptest.Capture, topic snapshot.Topic) (text string) {
	for _, note := range c.Notes {
		if note.Topic == topic {
			text += note.Text
		}
	}
	return text
}

func isLiteral(heap *heaptest.Heap, object snapshot.Address) bool {
	return slices.Contains(heap.Annotations, snapshot.Annotation{Object: object, Flags: snapshot.Literal})
}
