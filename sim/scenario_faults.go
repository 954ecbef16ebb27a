package sim

import (
	"fmt"
	"time"
)

const anyFault = "any"

func (f *form) fault(kinds ...FaultKind) func(*Machine) FaultKind {
	choices := []string{anyFault}
	for _, kind := range kinds {
		choices = append(choices, string(kind))
	}
	chosen := f.choice("fault", anyFault, "what goes wrong", append(choices, "none")...)
	return func(m *Machine) FaultKind {
		if chosen == anyFault {
			return pick(m, kinds)
		}
		return FaultKind(chosen)
	}
}

func missingPin(f *form) func(*Machine) {
	fault := f.fault(MovedWhileLent, FreedWhileLent)
	calls := f.count("calls", 40, 1, 1_000_000_000, "foreign calls, one of which lacks its pin")
	snapshots := f.snapshots()
	return func(m *Machine) {
		s := newService(m)
		kind, guilty := fault(m), m.Rand().IntN(calls)
		inPhases(m, calls, snapshots, "calls", func(i int) {
			native := pick(m, nativeCalls)
			s.serve(native, func() {
				switch {
				case i == guilty && kind != "none":
					s.callUnpinned(native, kind == MovedWhileLent)
				case m.Rand().IntN(4) == 0:
					s.callPinned(native, s.longWork).Release()
				default:
					s.callPinned(native, s.otherWork).Release()
				}
			})
		})
	}
}

// longWork allocates enough to bring a collection.
func (s *service) longWork(*Call) { churn(s.Machine, s.text, int(s.young)+serviceGarbage) }

// callUnpinned lends a buffer with no pin and, unless kept, with no reference either.
func (s *service) callUnpinned(native nativeCall, kept bool) {
	var buffer Object
	s.In("Buffers.Rent", func() { buffer = s.NewBytes(s.bytes, serviceBuffer) })
	if kept {
		s.Keep(buffer)
	}
	call := s.Call(native.function, buffer)
	s.longWork(call)
	call.Return()
}

const (
	registryStatic = "Plugins.Registry"
	registrySize   = 64
	// warmUpCalls do no harm, so that some snapshots are good.
	warmUpCalls = 2
)

func wildWrite(f *form) func(*Machine) {
	fault := f.fault(BadPointer, BadSize, BadRoot, SkippedBarrier)
	calls := f.count("calls", 20, warmUpCalls+1, 1_000_000, "foreign calls, one of which does the damage")
	timer := f.choice("watch", "calls", "snapshots around each call, or on a timer", "calls", "timer") == "timer"
	every := f.duration("every", 50*time.Millisecond, "the timer's interval")
	return func(m *Machine) {
		s := newService(m)
		registry := s.loadPlugins()
		kind, guilty := fault(m), warmUpCalls+m.Rand().IntN(calls-warmUpCalls)
		m.Snapshot("start")
		lastTick := m.Stats().Time
		for i := range calls {
			native := pick(m, nativeCalls)
			s.serve(native, func() {
				if !timer {
					m.Snapshot(fmt.Sprintf("before call %d", i+1))
				}
				s.callPinned(native, func(call *Call) {
					if i == guilty {
						s.misbehave(call, kind, m.Get(registry, m.Rand().IntN(registrySize)))
					}
				}).Release()
				if !timer {
					m.Snapshot(fmt.Sprintf("after call %d", i+1))
				}
			})
			if now := m.Stats().Time; timer && (now-lastTick >= every || i == calls-1) {
				m.Snapshot("timer")
				lastTick = now
			}
		}
	}
}

// loadPlugins makes old objects that the program never writes to again, so that
// damage to them stays.
func (s *service) loadPlugins() (registry Object) {
	plugin := s.Type("Plugin", "name", "state")
	s.In("Plugins.Load", func() {
		registry = s.NewArray(s.Type("Plugin[]"), registrySize)
		s.SetStatic(registryStatic, registry)
		for i := range registrySize {
			s.Set(registry, i, s.New(plugin))
			s.Set(s.Get(registry, i), 0, s.NewBytes(s.text, 24))
		}
	})
	// Regions takes two collections to make an object old.
	s.Collect()
	s.Collect()
	return registry
}

func (s *service) misbehave(call *Call, kind FaultKind, plugin Object) {
	switch kind {
	case BadPointer:
		call.overwritePointer(plugin, 0)
	case BadSize:
		call.overwriteSize(plugin)
	case BadRoot:
		call.overwriteStatic(registryStatic)
	case SkippedBarrier:
		call.storeWithoutBarrier(plugin, 1, s.NewBytes(s.bytes, 64))
	}
}
