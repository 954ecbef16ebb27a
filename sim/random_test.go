package sim_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/sim"
)

// A randomProgram does whatever the seed says, within the rules. It keeps its
// own copy of the object graph, which owes nothing to the simulator's tables.
type randomProgram struct {
	*sim.Machine
	// finish, if set, runs after the last step.
	finish func()
	// pinsOld has an object promoted before it is pinned.
	pinsOld      bool
	pinsAreRoots bool

	node, array, bytes sim.Type
	graph
	pins []heldPin
	// atSnapshot has the graph as it was at each snapshot.
	atSnapshot []graph
}

type graph struct {
	slots   map[sim.Object][]sim.Object
	methods map[sim.Object]string
	statics [6]sim.Object
}

type heldPin struct {
	*sim.Pin
	object sim.Object
	site   string
}

func staticName(i int) string { return fmt.Sprint("Program.static", i) }

func (p *randomProgram) run(m *sim.Machine) {
	p.Machine = m
	p.slots, p.methods = make(map[sim.Object][]sim.Object), make(map[sim.Object]string)
	p.node, p.array, p.bytes = m.Type("Node", "left", "right", "data"), m.Type("Node[]"), m.Type("Bytes")
	for i := range p.statics {
		m.In("Program.Start", func() { p.setStatic(i, p.adopt(m.NewArray(p.array, 40), 40)) })
	}
	for range 4 {
		for range 400 {
			site := fmt.Sprint("Program.Step", m.Rand().IntN(4))
			m.In(site, func() { p.step(site) })
		}
		if m.Rand().IntN(2) == 0 {
			m.Collect()
		}
		p.snapshot()
	}
	if p.finish != nil {
		p.finish()
	}
}

func (p *randomProgram) snapshot() {
	copied := graph{make(map[sim.Object][]sim.Object), maps.Clone(p.methods), p.statics}
	for object, slots := range p.slots {
		copied.slots[object] = slices.Clone(slots)
	}
	p.atSnapshot = append(p.atSnapshot, copied)
	p.Snapshot("")
}

func (p *randomProgram) step(site string) {
	random := p.Rand()
	switch n := random.IntN(1000); {
	case n < 450:
		p.store(p.create())
	case n < 560:
		p.store(p.reachable())
	case n < 590:
		p.store(sim.Object{})
	case n < 750:
		p.Garbage(p.bytes, 1+random.IntN(4), random.IntN(3000))
	case n < 810:
		p.pin(p.reachable(), site)
	case n < 860:
		o := p.create()
		if p.pin(o, site); random.IntN(3) > 0 {
			p.store(o)
		}
	case n < 930 && len(p.pins) > 0:
		p.release(random.IntN(len(p.pins)))
	case n < 940:
		p.In("Program.PinForLife", func() { p.store(p.NewPinned(p.bytes, random.IntN(2000))) })
	case n < 943:
		p.setStatic(random.IntN(len(p.statics)), p.adopt(p.NewArray(p.array, 40), 40))
	case n < 946:
		p.Collect()
	case n < 960:
		p.CollectYoung()
	default:
		p.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
	}
}

func (p *randomProgram) create() sim.Object {
	random := p.Rand()
	switch n := random.IntN(100); {
	case n < 40:
		return p.adopt(p.New(p.node), 3)
	case n < 50:
		length := random.IntN(12)
		return p.adopt(p.NewArray(p.array, length), length)
	case n < 60:
		name := fmt.Sprint("Class>>method", len(p.methods))
		method := p.Compile(name, "one", "another literal")
		p.methods[method], p.slots[method] = name, []sim.Object{p.Get(method, 0), p.Get(method, 1)}
		return method
	case n < 61:
		return p.NewBytes(p.bytes, 8000+random.IntN(100_000))
	case n < 85:
		return p.NewBytes(p.bytes, 3900)
	}
	return p.NewBytes(p.bytes, random.IntN(600))
}

func (p *randomProgram) adopt(o sim.Object, slots int) sim.Object {
	p.slots[o] = make([]sim.Object, slots)
	return o
}

func (p *randomProgram) setStatic(i int, o sim.Object) {
	p.statics[i] = o
	p.SetStatic(staticName(i), o)
}

// reachable walks at random from a static.
func (p *randomProgram) reachable() sim.Object {
	o := p.statics[p.Rand().IntN(len(p.statics))]
	for range p.Rand().IntN(6) {
		if slots := p.slots[o]; len(slots) > 0 {
			if next := slots[p.Rand().IntN(len(slots))]; next != (sim.Object{}) {
				o = next
			}
		}
	}
	return o
}

func (p *randomProgram) store(target sim.Object) {
	for {
		holder := p.reachable()
		if slots := p.slots[holder]; len(slots) > 0 && p.methods[holder] == "" {
			slot := p.Rand().IntN(len(slots))
			slots[slot] = target
			p.Set(holder, slot, target)
			return
		}
	}
}

func (p *randomProgram) pin(o sim.Object, site string) {
	held := heldPin{object: o, site: site}
	if i := slices.IndexFunc(p.pins, func(other heldPin) bool { return other.object == o }); i >= 0 && !p.pinsAreRoots {
		held.site = p.pins[i].site // a pin bit belongs to whoever set it
	}
	if p.pinsOld {
		p.CollectYoung()
	}
	p.Through("Pinner.Pin", func() { held.Pin = p.Pin(o) })
	p.pins = append(p.pins, held)
}

func (p *randomProgram) release(i int) {
	p.pins[i].Release()
	p.pins = slices.Delete(p.pins, i, i+1)
}

// unpinBetweenSnapshots releases the pins whose site starts with a prefix, and
// keeps their objects alive. It compacts and takes a snapshot before and after.
func (p *randomProgram) unpinBetweenSnapshots(sitePrefix string) {
	p.In("Program.Burst", p.burst)
	p.Collect()
	p.snapshot()
	for _, pin := range p.pins {
		if strings.HasPrefix(pin.site, sitePrefix) {
			if p.pinsAreRoots {
				p.Keep(pin.object)
			}
			pin.Release()
		}
	}
	p.Collect()
	p.snapshot()
}

// burst leaves sparse blocks: of many objects of one size, only a few stay.
func (p *randomProgram) burst() {
	length := 1000 + p.Rand().IntN(1500)
	for range 200 {
		if o := p.NewBytes(p.bytes, length); p.Rand().IntN(12) == 0 {
			site := fmt.Sprint("Program.Step", p.Rand().IntN(2))
			p.In(site, func() { p.pin(o, site) })
			p.store(o)
		}
	}
}

// distances returns the number of steps from the sources to each object that they reach.
func (g graph) distances(sources ...sim.Object) map[sim.Object]int {
	steps := make(map[sim.Object]int)
	for _, source := range sources {
		steps[source] = 0
	}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		for _, target := range g.slots[queue[0]] {
			if _, seen := steps[target]; !seen && target != (sim.Object{}) {
				steps[target] = steps[queue[0]] + 1
				queue = append(queue, target)
			}
		}
	}
	return steps
}
