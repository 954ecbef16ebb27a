package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/sim/internal/gc"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Machine is a simulated runtime with one thread.
//
// A Go variable keeps no simulated object alive. A new object is a local of the
// method that is running (see [Machine.In]) until that returns; to live longer
// it must be reachable from a static. Any allocation or pin may collect.
//
// Its methods return no errors. A mistake, such as using an object that was
// collected, ends the workload, and the run returns the error. So does the end
// of the run's context. A workload must therefore not recover from panics.
type Machine struct {
	ctx      context.Context
	heap     *gc.Heap
	model    gc.Model
	recorder *snapshot.Recorder
	random   *rand.Rand
	young    uint64
	truth    *Truth // nil unless it was asked for

	fields      [][]snapshot.Label // by type
	methodType  Type
	literalType Type
	texts       map[gc.ID]string // the names of methods, and the text of literals

	frames      []frame
	locals      []gc.ID
	statics     []static
	staticIndex map[string]int

	lastCall  uint64
	lent      map[gc.ID][]*Call
	damage    damage
	snapshots int
}

type frame struct {
	name       string
	plumbing   bool
	symbol     snapshot.SymbolID
	firstLocal int
}

type static struct {
	name   snapshot.SymbolID
	object gc.ID
}

// halt unwinds a workload that cannot go on. Its error is nil where the
// recording is whole all the same.
type halt struct{ err error }

func newMachine(ctx context.Context, model gc.Model, config gc.Config, recorder *snapshot.Recorder, seed uint64) *Machine {
	m := &Machine{
		ctx: ctx, model: model, recorder: recorder, young: config.Young,
		random:      rand.New(rand.NewPCG(seed, 0)),
		fields:      make([][]snapshot.Label, 1),
		texts:       make(map[gc.ID]string),
		staticIndex: make(map[string]int),
		lent:        make(map[gc.ID][]*Call),
	}
	m.heap = gc.New(model, config, program{m}, recorder)
	recorder.NameThread(gc.Thread, "main")
	return m
}

func (m *Machine) execute(workload func(*Machine)) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case halt:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	m.checkRunning()
	m.In("main", func() { workload(m) })
	return nil
}

func (m *Machine) fail(format string, args ...any) {
	panic(halt{fmt.Errorf("sim: in %s: %s", m.site(), fmt.Sprintf(format, args...))})
}

// endEarly ends the run properly, with a last snapshot.
func (m *Machine) endEarly(label, why string) {
	m.recorder.Note(snapshot.TopicGeneral, why)
	m.Snapshot(label)
	panic(halt{})
}

func (m *Machine) checkRunning() {
	for _, err := range [...]error{m.ctx.Err(), m.recorder.Err()} {
		if err != nil {
			panic(halt{err})
		}
	}
}

// In runs body as the named method: the name is on the stacks of the pins and
// calls made in it, and the objects made in it stay alive until it returns.
func (m *Machine) In(method string, body func()) { m.enter(method, false, body) }

// Through is In for a helper that pins on behalf of its caller. The caller, not
// the helper, is then the pin's site.
func (m *Machine) Through(helper string, body func()) { m.enter(helper, true, body) }

func (m *Machine) enter(name string, plumbing bool, body func()) {
	m.checkRunning()
	symbol := m.recorder.Frame(snapshot.Symbol{Text: name, Plumbing: plumbing})
	firstLocal := len(m.locals)
	m.frames = append(m.frames, frame{name, plumbing, symbol, firstLocal})
	body()
	m.frames, m.locals = m.frames[:len(m.frames)-1], m.locals[:firstLocal]
}

func (m *Machine) site() string {
	for _, f := range slices.Backward(m.frames) {
		if !f.plumbing {
			return f.name
		}
	}
	return ""
}

// stack records the running methods, under the given frames of the runtime.
func (m *Machine) stack(plumbing ...string) snapshot.StackID {
	symbols := make([]snapshot.SymbolID, 0, len(plumbing)+len(m.frames))
	for _, name := range plumbing {
		symbols = append(symbols, m.recorder.Frame(snapshot.Symbol{Text: name, Plumbing: true}))
	}
	for _, f := range slices.Backward(m.frames) {
		symbols = append(symbols, f.symbol)
	}
	return m.recorder.Stack(symbols...)
}

// Keep makes an object a local of the running method.
func (m *Machine) Keep(o Object) { m.locals = append(m.locals, m.row(o)) }

// SetStatic stores an object, or none, in the named static variable.
func (m *Machine) SetStatic(name string, o Object) {
	i, known := m.staticIndex[name]
	if !known {
		i = len(m.statics)
		m.staticIndex[name] = i
		m.statics = append(m.statics, static{name: m.recorder.Symbol(name)})
	}
	m.statics[i].object = m.rowOrNull(o)
}

// Collect collects and compacts the whole heap.
func (m *Machine) Collect() { m.heap.CollectAll() }

// CollectYoung collects the young objects.
func (m *Machine) CollectYoung() { m.heap.CollectYoung() }

// Mark records a labelled moment.
func (m *Machine) Mark(label string) {
	m.recorder.Happened(snapshot.Event{Kind: snapshot.EventMark, Name: m.recorder.Symbol(label), Stack: m.stack(), Thread: gc.Thread})
}

// Sleep lets modelled time pass.
func (m *Machine) Sleep(d time.Duration) {
	if m.heap.Now+d < m.heap.Now {
		m.fail("a sleep of %v turns the clock back", d)
	}
	m.heap.Now += d
}

// Rand is the run's source of chance, seeded by its Seed.
func (m *Machine) Rand() *rand.Rand { return m.random }

// Stats are a machine's running totals.
type Stats struct {
	Time                              time.Duration
	YoungCollections, FullCollections int
	// Footprint is the sum of the blocks' used extents.
	Footprint uint64
}

// Stats returns the totals so far.
func (m *Machine) Stats() Stats {
	return Stats{m.heap.Now, m.heap.YoungCollections, m.heap.FullCollections, m.heap.Footprint()}
}

// program is the machine as its heap sees it.
type program struct{ *Machine }

func (p program) Collecting() {
	p.checkRunning()
	p.crashIfDamaged()
}

func (p program) VisitRoots(visit func(gc.ID)) {
	for _, s := range p.statics {
		visit(s.object)
	}
	for _, id := range p.locals {
		visit(id)
	}
}

func (p program) Moved(id gc.ID) { p.betray(id, MovedWhileLent) }

func (p program) Died(id gc.ID) {
	p.betray(id, FreedWhileLent)
	delete(p.texts, id)
}
