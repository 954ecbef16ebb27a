package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The rules that snapshots are held to.
var (
	badBlock          = rule{kind: "bad-block"}
	outsideBlock      = rule{kind: "outside-block"}
	misaligned        = rule{kind: "misaligned"}
	badSize           = rule{kind: "bad-size"}
	overlap           = rule{kind: "overlap"}
	danglingReference = rule{kind: "dangling-reference"}
	unknownType       = rule{kind: "unknown-type"}
	notRemembered     = rule{kind: "not-remembered"}
	strayRemembered   = rule{kind: "dangling-remembered"}
	wrongFigure       = rule{kind: "figure-mismatch"}
	danglingRoot      = rule{kind: "dangling-root"}
	danglingPin       = rule{kind: "dangling-pin"}
)

// An audit is what is kept of a snapshot once it is checked.
type audit struct {
	number   int
	whole    bool
	errors   uint64
	gaps     auditGap
	nameless []namelessType
	window   *callWindow // since the complete snapshot before, if this may be the first bad one
}

type namelessType struct {
	typ     snapshot.TypeID
	objects uint64
}

// An auditGap is a check that a snapshot has no data for.
type auditGap uint8

const (
	withoutBlocks auditGap = 1 << iota
	withoutSpaces
	withoutRemembered
	withoutFigures
)

var auditGaps = []struct {
	gap  auditGap
	text string
}{
	{withoutBlocks, "that objects lie inside blocks, which were not recorded"},
	{withoutSpaces, "alignment and remembered sets in spaces that were not yet defined"},
	{withoutRemembered, "remembered sets, which were not recorded"},
	{withoutFigures, "the runtime's own totals, which were not recorded"},
}

func (v *verifier) verdictOn(a *audit) VerifiedSnapshot {
	s := VerifiedSnapshot{SnapshotRef: *snapshotRef(v.summary, a.number), Verdict: SoundnessOK, Objects: v.summary.Snapshots[a.number-1].Objects}
	switch {
	case a.errors > 0 && !v.doubted:
		s.Verdict, s.Errors = SoundnessCorrupt, a.errors
	case !a.whole || v.garbled:
		s.Verdict = SoundnessIncomplete
	}
	return s
}

// An inspector checks one snapshot.
type inspector struct {
	*Heap
	audit  *audit
	ledger *ledger
	blocks []block
}

func (v *verifier) inspect(h *Heap) *audit {
	in := &inspector{Heap: h, audit: &audit{number: h.contents.number, whole: h.whole()}, ledger: v.ledger}
	if h.hasBlocks() {
		in.blocks = h.placeBlocks()
	}
	if h.whole() && !v.garbled && v.scope != ScopeRoots {
		in.checkPlaces()
		if in.audit.errors == 0 { // or the totals would only echo those
			in.checkFigures()
		}
		in.checkReferences()
		in.checkRemembered()
		in.findNamelessTypes(v.namelessTypes)
	}
	if h.whole() && !v.garbled && v.scope != ScopeSpaces {
		in.checkRoots()
	}
	in.passOnProblems(v.scope)
	return in.audit
}

func (in *inspector) report(r rule, s sighting, predicate string, args ...any) {
	s.rule, s.snapshot = r, in.audit.number
	if !r.warning {
		in.audit.errors++
	}
	in.ledger.add(s, predicate, args...)
}

// about begins a sighting of an object.
func (in *inspector) about(o object) sighting {
	s := sighting{sightingKey: sightingKey{address: in.addressOf(o)}, isObject: true, typ: in.types[o]}
	if b := blockHolding(in.blocks, o); b != nil {
		s.inBlock, s.block, s.space = true, b.Address, b.Space
	}
	return s
}

func (in *inspector) aboutEdge(from object, e edge, target snapshot.Address) sighting {
	s := in.about(from)
	s.label, s.target, s.hasTarget = in.label(e), target, true
	return s
}

// statement begins a sighting that has no object or block for its subject.
func statement(address snapshot.Address, text string) sighting {
	return sighting{sightingKey: sightingKey{address: address, statement: text}}
}

// nowhere says what lies at an address where no object starts.
func (in *inspector) nowhere(address snapshot.Address) string {
	if o := in.containing(address); o != noObject && in.addressOf(o) != address {
		return address.String() + ", inside the object at " + in.addressOf(o).String()
	}
	return address.String() + ", where no object starts"
}

func (in *inspector) checkReferences() {
	in.resolveEdges()
	for _, d := range in.dangling.first {
		predicate := "points at %s"
		if in.kind(d.edge) == snapshot.ClassEdge {
			predicate = "has its class at %s"
		}
		in.report(danglingReference, in.aboutEdge(d.from, d.edge, d.target), predicate, in.nowhere(d.target))
	}
	rest := uint64(in.dangling.count - len(in.dangling.first))
	in.audit.errors += rest
	in.ledger.addUnlisted(danglingReference, rest)
	for _, link := range in.strayLinks {
		s := statement(link.From, "a reference to "+link.To.String()+" is held by "+in.nowhere(link.From))
		s.target, s.hasTarget, s.label = link.To, true, link.Label
		in.report(danglingReference, s, "")
	}
}

func (in *inspector) checkRemembered() {
	young, hasYoung := newBitset(in.len()), false
	for _, b := range in.blocks {
		if in.names.spaces[b.Space].Young {
			hasYoung = true
			for o := b.first; o < b.end; o++ {
				young.add(o)
			}
		}
	}
	if !in.contents.end.HasRemembered {
		if hasYoung {
			in.audit.gaps |= withoutRemembered
		}
		return
	}
	remembered := newBitset(in.len())
	for _, address := range in.contents.remembered {
		if o := in.at(address); o != noObject {
			remembered.add(o)
		} else {
			in.report(strayRemembered, statement(address, "the remembered set holds "+in.nowhere(address)), "")
		}
	}
	if !hasYoung || in.audit.gaps&withoutSpaces != 0 {
		return
	}
	for o := range object(in.len()) {
		if !young.has(o) && !remembered.has(o) {
			in.checkOld(o, young)
		}
	}
}

// checkOld reports an object's first reference to a young one. A collector may
// find the weak ones in other ways.
func (in *inspector) checkOld(o object, young bitset) {
	for e, end := in.edgesOf(o); e < end; e++ {
		if to := in.target(e); to != noObject && young.has(to) && in.kind(e) != snapshot.Weak {
			s := in.aboutEdge(o, e, in.addressOf(to))
			in.report(notRemembered, s, "points at the young object at %s, but its holder is not in the remembered set", s.target)
			return
		}
	}
}

func (in *inspector) findNamelessTypes(first map[snapshot.TypeID]sighting) {
	rows := make(map[snapshot.TypeID]int)
	for o, typ := range in.types {
		if in.names.knowsType(typ) {
			continue
		}
		if _, seen := rows[typ]; !seen {
			rows[typ], in.audit.nameless = len(rows), append(in.audit.nameless, namelessType{typ: typ})
			if _, seen := first[typ]; !seen {
				s := in.about(object(o))
				s.rule = unknownType
				first[typ] = s
			}
		}
		in.audit.nameless[rows[typ]].objects++
	}
}

func (in *inspector) checkRoots() {
	for _, root := range in.contents.roots {
		if in.rootTarget(root) == noObject {
			by := holder{kind: OwnerKind(root.Kind.String()), symbol: root.Name, thread: root.Thread}
			s := sighting{sightingKey: sightingKey{address: root.Object, target: root.Object, root: by}, hasTarget: true}
			unsure := root.Interior && in.mayBeStale(root.Object)
			in.report(danglingRoot.warningIf(unsure), s, "points at %s", in.nowhere(root.Object))
		}
	}
	for _, pin := range in.contents.pins {
		if in.pinTarget(pin) == noObject {
			s := statement(pin.Object, "a "+pin.Kind.String()+" pin holds "+in.nowhere(pin.Object))
			s.target, s.hasTarget, s.pinStack = pin.Object, true, pin.Stack
			in.report(danglingPin.warningIf(pin.Kind == snapshot.PinStack && in.mayBeStale(pin.Object)), s, "")
		}
	}
}

// mayBeStale reports whether a sound heap could have an interior pointer to no
// object: just past the end of one, or a stack word that only looks like a
// pointer. A loss may have taken the trait that says so.
func (in *inspector) mayBeStale(address snapshot.Address) bool {
	return in.containing(address-1) != noObject || in.has(snapshot.ConservativeStacks) ||
		slices.ContainsFunc(in.summary.Losses[:min(len(in.summary.Losses), maxLossWarnings)], func(l snapshot.Loss) bool { return l.InContainer })
}

// passOnProblems adds what the producer saw. An incomplete snapshot proves none of it.
func (in *inspector) passOnProblems(scope Scope) {
	for _, p := range in.contents.problems {
		if scope != ScopeAll && p.InRoots != (scope == ScopeRoots) {
			continue
		}
		s := statement(p.Address, "")
		if o := in.at(p.Address); o != noObject {
			s = in.about(o)
		}
		if s.statement = p.Text; p.Text == "" {
			s.statement = p.Kind
		}
		in.report(rule{kind: p.Kind, warning: p.Warning || !in.whole()}, s, "")
	}
}
