package sim_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A flaw is what an audit finds, from the records alone.
type flaw struct {
	kind    sim.FaultKind
	address snapshot.Address
}

// auditHeap returns the flaws of one snapshot.
func auditHeap(c *heaptest.Capture, heap *heaptest.Heap) (flaws []flaw) {
	objects := slices.SortedFunc(slices.Values(heap.Objects), func(a, b heaptest.Object) int { return cmp.Compare(a.Address, b.Address) })
	young := make(map[snapshot.Address]bool, len(objects))
	blocks := heap.Blocks
	for i, o := range objects {
		for len(blocks) > 1 && blocks[1].Address <= o.Address {
			blocks = blocks[1:]
		}
		block, end := blocks[0], o.Address+snapshot.Address(o.Size)
		space := c.Spaces[block.Space]
		young[o.Address] = space.Young
		offset := uint64(o.Address-block.Address) - uint64(space.BlockHeader)
		if o.Address < block.Address || end > block.Address+snapshot.Address(block.Used) || block.Used > block.Reserved ||
			offset%uint64(max(space.Alignment, block.SlotSize)) != 0 || i+1 < len(objects) && end > objects[i+1].Address {
			flaws = append(flaws, flaw{sim.BadSize, o.Address})
		}
	}
	for _, o := range objects {
		for _, edge := range o.Edges {
			switch targetIsYoung, exists := young[edge.Target]; {
			case !exists:
				flaws = append(flaws, flaw{sim.BadPointer, o.Address})
			case targetIsYoung && !young[o.Address] && !slices.Contains(heap.Remembered, o.Address):
				flaws = append(flaws, flaw{sim.SkippedBarrier, o.Address})
			}
		}
	}
	for _, root := range heap.Roots {
		if _, exists := young[root.Object]; !exists {
			flaws = append(flaws, flaw{sim.BadRoot, root.Object})
		}
	}
	return flaws
}

// A replay follows the events of a recording, and nothing else.
type replay struct {
	t      *testing.T
	blocks map[snapshot.Address]snapshot.Event
	pins   map[uint64]snapshot.Event
	loans  map[uint64]snapshot.Address
	// objects has the present address of those in the latest snapshot.
	objects map[sim.Object]snapshot.Address
	step    []snapshot.Event
	inside  bool // a collection
	// betrayed has the calls whose loans moved or died.
	betrayed map[uint64]flaw
}

// checkReplay plays the events from each snapshot to the next, and compares the
// result with that snapshot. It returns the calls that lost what they were lent.
func checkReplay(t *testing.T, r recording) map[uint64]flaw {
	t.Helper()
	p := &replay{
		t: t, blocks: make(map[snapshot.Address]snapshot.Event), pins: make(map[uint64]snapshot.Event),
		loans: make(map[uint64]snapshot.Address), betrayed: make(map[uint64]flaw),
	}
	played, before := 0, sim.SnapshotTruth{}
	for i, heap := range r.Heaps {
		p.objects = maps.Clone(before.Objects)
		for ; played < heap.EventsBefore; played++ {
			if played > 0 && r.EventList[played].Time < r.EventList[played-1].Time {
				t.Fatalf("event %d goes back in time", played)
			}
			p.play(r.EventList[played])
		}
		truth := r.truth.Snapshots[i]
		for object := range before.Objects {
			if p.objects[object] != truth.Objects[object] {
				t.Fatalf("snapshot %d: the events put %v at %v, but it is at %v", i+1, object, p.objects[object], truth.Objects[object])
			}
		}
		p.compare(heap)
		before = truth
	}
	return p.betrayed
}

func (p *replay) compare(heap *heaptest.Heap) {
	if len(p.blocks) != len(heap.Blocks) || len(p.pins) != len(heap.Pins) {
		p.t.Fatalf("the events leave %d blocks and %d pins, not %d and %d", len(p.blocks), len(p.pins), len(heap.Blocks), len(heap.Pins))
	}
	for _, b := range heap.Blocks {
		if e := p.blocks[b.Address]; e.Size != b.Reserved || e.Space != b.Space {
			p.t.Fatalf("block %+v was announced as %+v", b, e)
		}
	}
	for _, pin := range heap.Pins {
		if e := p.pins[uint64(pin.ID)]; e.Address != pin.Object || e.PinKind != pin.Kind || e.Time != pin.Since || e.Stack != pin.Stack {
			p.t.Fatalf("pin %+v was announced as %+v", pin, e)
		}
	}
}

func covers(e snapshot.Event, address snapshot.Address) bool {
	return uint64(address-e.Address) < e.Size
}

func (p *replay) require(holds bool, what string, e snapshot.Event) {
	if !holds {
		p.t.Fatalf("%s: %+v", what, e)
	}
}

func (p *replay) play(e snapshot.Event) {
	block, knownBlock := p.blocks[e.Address]
	switch e.Kind {
	case snapshot.EventBlockAlloc:
		for _, other := range p.blocks {
			p.require(!covers(other, e.Address) && !covers(e, other.Address), "blocks overlap", e)
		}
		p.blocks[e.Address] = e
	case snapshot.EventBlockReassign:
		p.require(knownBlock, "an unknown block is reassigned", e)
		block.Space = e.Space
		p.blocks[e.Address] = block
	case snapshot.EventBlockFree:
		p.require(knownBlock, "a block is freed twice", e)
		p.requireNoPin(e)
		delete(p.blocks, e.Address)
	case snapshot.EventPin:
		p.pins[e.ID] = e
	case snapshot.EventUnpin:
		p.require(p.pins[e.ID].Address == e.Address, "an unpin has no pin", e)
		delete(p.pins, e.ID)
	case snapshot.EventLend:
		p.loans[e.ID] = e.Address
	case snapshot.EventCallEnd:
		delete(p.loans, e.ID)
	case snapshot.EventMove, snapshot.EventReclaim:
		p.requireNoPin(e)
		p.checkLoans(e)
		if p.step = append(p.step, e); !p.inside {
			p.endStep()
		}
	case snapshot.EventCollectionStart, snapshot.EventCollectionEnd:
		p.require(p.inside == (e.Kind == snapshot.EventCollectionEnd), "collections nest", e)
		p.inside = !p.inside
		p.endStep()
	}
}

func (p *replay) requireNoPin(e snapshot.Event) {
	for _, pin := range p.pins {
		if covers(e, pin.Address) {
			p.t.Fatalf("%v under the pin at %v: %+v", e.Kind, pin.Address, e)
		}
	}
}

func (p *replay) checkLoans(e snapshot.Event) {
	for call, address := range p.loans {
		if covers(e, address) {
			kind := sim.FreedWhileLent
			if e.Kind == snapshot.EventMove {
				kind = sim.MovedWhileLent
			}
			p.betrayed[call] = flaw{kind, address}
			delete(p.loans, call)
		}
	}
}

// endStep applies moves and reclaims, which the simulator never lets overlap.
func (p *replay) endStep() {
	if len(p.step) == 0 {
		return
	}
	slices.SortFunc(p.step, func(a, b snapshot.Event) int { return cmp.Compare(a.Address, b.Address) })
	for i := 1; i < len(p.step); i++ {
		p.require(!covers(p.step[i-1], p.step[i].Address), "the ranges of one step overlap", p.step[i])
	}
	for object, address := range p.objects {
		i, exact := slices.BinarySearchFunc(p.step, address, func(e snapshot.Event, a snapshot.Address) int { return cmp.Compare(e.Address, a) })
		if !exact {
			i--
		}
		switch {
		case i < 0 || !covers(p.step[i], address):
		case p.step[i].Kind == snapshot.EventMove:
			p.objects[object] = p.step[i].To + (address - p.step[i].Address)
		default:
			delete(p.objects, object)
		}
	}
	p.step = p.step[:0]
}

func checkHealthy(t *testing.T, r recording) {
	t.Helper()
	for i, heap := range r.Heaps {
		if flaws := auditHeap(r.Capture, heap); len(flaws) > 0 {
			t.Fatalf("snapshot %d has flaws: %v", i+1, flaws)
		}
	}
	if betrayed := checkReplay(t, r); len(betrayed)+len(r.truth.Faults) > 0 {
		t.Fatalf("a healthy run has faults: %v in its events, %v in its truth", betrayed, r.truth.Faults)
	}
	if v := r.verify(t); v.Verdict != analyze.SoundnessOK || len(v.Problems) > 0 {
		t.Fatalf("verify calls a healthy run %s: %+v", v.Verdict, v.Problems)
	}
}

func (r recording) verify(t *testing.T) *analyze.Verification {
	t.Helper()
	v, err := analyze.Verify(t.Context(), r.Capture, analyze.VerifyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (f flaw) String() string { return fmt.Sprint(f.kind, " at ", f.address) }
