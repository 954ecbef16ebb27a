package analyze

import "github.com/heapsnap/heapsnap/snapshot"

// A verifier is the Sink that checks each snapshot as it ends.
type verifier struct {
	scope   Scope
	wanted  int
	names   *names
	summary *snapshot.Summary
	ledger  *ledger
	calls   *callLog
	events  *eventChecker // nil if they are out of scope

	open   *stage
	held   []*stage // the first is the wanted one, if the stream ends here
	audits []*audit
	// namelessTypes has the first object of each type that had no name at the time.
	namelessTypes map[snapshot.TypeID]sighting
	foundErrors   bool

	// Damage outside a .heapsnap's checksums may garble anything. After it, only
	// what the producer itself calls a fault counts. What came before is doubted,
	// since the producer did not yet know.
	garbled, doubted bool
}

func (v *verifier) Write(record snapshot.Record) error {
	if err := v.summary.Write(record); err != nil {
		return err
	}
	v.names.add(record)
	switch r := record.(type) {
	case snapshot.SnapshotStart:
		if number := len(v.summary.Snapshots); v.wanted <= 0 || number == v.wanted {
			v.open = &stage{number: number, start: r}
		}
	case snapshot.SnapshotEnd:
		v.endSnapshot(r)
	case snapshot.Events:
		for i := range r {
			if v.events != nil {
				v.events.check(&r[i])
			}
			v.calls.add(&r[i])
		}
	case snapshot.Loss:
		v.lose(r)
	default:
		return v.addContents(record)
	}
	return nil
}

func (v *verifier) addContents(record snapshot.Record) error {
	if v.open == nil {
		return nil
	}
	if o, ok := record.(snapshot.Objects); ok && v.scope == ScopeRoots {
		record = snapshot.Objects{Addresses: o.Addresses, Sizes: o.Sizes, Types: o.Types, Flags: o.Flags, EdgeCounts: make([]uint32, len(o.Addresses))}
	}
	return v.open.add(record)
}

func (v *verifier) lose(loss snapshot.Loss) {
	garbles := loss.Kind == snapshot.LossDamaged && !loss.InContainer
	if garbles {
		v.garbled, v.doubted = true, len(v.audits)+len(v.held) > 0 || v.summary.Events > 0
	}
	// A .heapsnap file says so apart if its damage took any events.
	if garbles || loss.Kind == snapshot.LossEvents {
		v.calls.lost = true
		if v.events != nil {
			v.events.stop(loss.InContainer)
		}
	}
}

func (v *verifier) endSnapshot(end snapshot.SnapshotEnd) {
	s := v.open
	if v.open = nil; s == nil {
		return
	}
	if s.end = end; v.wanted == 0 {
		v.audit(s)
	} else if v.held = append(v.held, s); len(v.held) > max(1, -v.wanted) {
		v.held[0], v.held = nil, v.held[1:]
	}
}

func (v *verifier) audit(s *stage) {
	h := newHeap(s, v.names, v.summary)
	typesBefore := len(v.namelessTypes)
	a := v.inspect(h)
	v.audits = append(v.audits, a)
	if !a.whole {
		return
	}
	if v.events != nil {
		v.events.takeStock(h)
	}
	// A type without a name makes this the first bad snapshot unless the name comes later.
	if !v.foundErrors && (a.errors > 0 || len(v.namelessTypes) > typesBefore && v.calls.windows < maxDoubtfulWindows) {
		a.window = v.calls.window()
	}
	v.foundErrors = v.foundErrors || a.errors > 0
	v.calls.restart()
}
