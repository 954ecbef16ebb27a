package sim

import (
	"slices"

	"github.com/heapsnap/heapsnap/sim/internal/gc"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Pin holds an object in place until it is released.
type Pin struct {
	machine *Machine
	ref     gc.PinRef
}

// Pin pins an object. Under Sliding that may first move it, and several pins of
// one object are recorded as one, which ends with the last of them.
func (m *Machine) Pin(o Object) *Pin {
	m.Keep(o)
	ref, exhausted := m.heap.Pin(o.row, m.site(), m.stack(m.model.PinFrames...))
	m.endIf(exhausted)
	m.locals = m.locals[:len(m.locals)-1]
	return &Pin{m, ref}
}

// Release ends the pin. Releasing it again does nothing.
func (p *Pin) Release() {
	p.machine.heap.Unpin(p.ref)
	p.ref = gc.PinRef{}
}

// A Call is a call of a foreign function. It may outlast the method that made
// it, as a pending read does.
type Call struct {
	machine *Machine
	id      uint64 // 0 once it has returned
	name    string
	site    string
	lent    []loan
}

type loan struct {
	row     gc.ID
	address snapshot.Address
}

// Call starts a foreign call, and lends it the addresses of some objects. That
// neither pins them nor keeps them alive: if one moves or dies before the call
// returns, the Truth has a Fault.
func (m *Machine) Call(function string, lent ...Object) *Call {
	m.lastCall++
	call := &Call{machine: m, id: m.lastCall, name: function, site: m.site()}
	m.recorder.Happened(snapshot.Event{
		Kind: snapshot.EventCallStart, ID: call.id, Name: m.recorder.Symbol(function), Stack: m.stack(), Thread: gc.Thread,
	})
	for _, o := range lent {
		row := m.row(o)
		object := m.heap.Object(row)
		call.lent = append(call.lent, loan{row, object.Address})
		m.lent[row] = append(m.lent[row], call)
		m.heap.Watch(row)
		m.recorder.Happened(snapshot.Event{
			Kind: snapshot.EventLend, ID: call.id, Address: object.Address, Size: uint64(object.Size), Thread: gc.Thread,
		})
	}
	return call
}

// Return ends the call. Returning again does nothing.
func (c *Call) Return() {
	if c.id == 0 {
		return
	}
	m := c.machine
	for _, l := range c.lent {
		m.lent[l.row] = slices.DeleteFunc(m.lent[l.row], func(other *Call) bool { return other == c })
		if len(m.lent[l.row]) == 0 {
			delete(m.lent, l.row)
		}
	}
	m.recorder.Happened(snapshot.Event{Kind: snapshot.EventCallEnd, ID: c.id, Thread: gc.Thread})
	c.id = 0
}

// betray notes that the calls to which an object is lent now hold a stale address.
func (m *Machine) betray(row gc.ID, kind FaultKind) {
	for _, call := range m.lent[row] {
		i := slices.IndexFunc(call.lent, func(l loan) bool { return l.row == row })
		call.blame(kind, call.lent[i].address)
	}
	delete(m.lent, row)
}
