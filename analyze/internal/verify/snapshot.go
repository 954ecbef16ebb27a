package verify

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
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
	undefinedSpace    = rule{kind: "undefined-space"}
	danglingRoot      = rule{kind: "dangling-root"}
	danglingPin       = rule{kind: "dangling-pin"}
)

// A Snapshot is what is kept of a snapshot that has been checked.
type Snapshot struct {
	Number int
	Whole  bool
	Errors uint64
	// Window is the calls since the complete snapshot before, if this may be the
	// first bad one.
	Window *Window

	skipped  skippedCheck
	nameless []namelessType
	// spaceless has the blocks whose space had not been defined at the time.
	spaceless snapshot.Blocks
}

type namelessType struct {
	typ     snapshot.TypeID
	objects uint64
}

// A skippedCheck is a check that a snapshot has no data for.
type skippedCheck uint8

const (
	withoutBlocks skippedCheck = 1 << iota
	withoutSpaces
	withoutRemembered
	withoutFigures
)

var skippedChecks = []struct {
	check skippedCheck
	text  string
}{
	{withoutBlocks, "that objects lie inside blocks, which were not recorded"},
	{withoutSpaces, "alignment and remembered sets in spaces that were not yet defined"},
	{withoutRemembered, "remembered sets, which were not recorded"},
	{withoutFigures, "the runtime's own totals, which were not recorded"},
}

// A snapshotChecker checks one snapshot.
type snapshotChecker struct {
	*contents.Snapshot
	names   *names.Table
	summary *snapshot.Summary
	result  *Snapshot
	faults  *faultLog
	blocks  space.Extents
}

func (v *checker) checkSnapshot(h *contents.Snapshot) *Snapshot {
	c := &snapshotChecker{Snapshot: h, names: v.names, summary: v.summary, result: &Snapshot{Number: h.Number, Whole: h.Whole()}, faults: v.faults}
	if h.HasBlocks() {
		c.blocks = space.Place(h.Graph, h.Blocks)
	}
	// Damage that the producer could not read past comes first: the rest may follow from it.
	keepings := c.keepings(v.Options)
	c.passOnProblems(v.Options, keepings, true)
	if h.Whole() && !v.garbled && v.Spaces {
		c.checkPlaces()
		if c.result.Errors == 0 { // after an error, wrong totals would tell nothing new
			c.checkFigures()
		}
		c.checkReferences()
		c.checkRemembered()
		c.findNamelessTypes(v.namelessTypes)
	}
	if h.Whole() && !v.garbled && v.Roots {
		c.checkRoots()
	}
	c.passOnProblems(v.Options, keepings, false)
	return c.result
}

func (c *snapshotChecker) report(r rule, fault Fault, predicate string, args ...any) {
	fault.rule, fault.Snapshot = r, c.result.Number
	if !r.warning {
		c.result.Errors++
	}
	c.faults.add(fault, predicate, args...)
}

// spaceOf returns the zero Space for one that is not defined.
func (c *snapshotChecker) spaceOf(b *space.Extent) snapshot.Space {
	defined, _ := c.names.Space(b.Space)
	return defined
}

// about begins a Fault of an object.
func (c *snapshotChecker) about(o graph.Object) Fault {
	fault := Fault{faultKey: faultKey{Address: c.Graph.Address(o)}, IsObject: true, Type: c.Graph.Type(o)}
	if i, inBlock := c.blocks.Holding(o); inBlock {
		fault.InBlock, fault.Block, fault.Space = true, c.blocks[i].Address, c.blocks[i].Space
	}
	return fault
}

func (c *snapshotChecker) aboutEdge(from graph.Object, e graph.Edge, target snapshot.Address) Fault {
	fault := c.about(from)
	fault.Label, fault.Target, fault.HasTarget = c.Graph.Label(e), target, true
	return fault
}

// statement begins a Fault that has no object or block for its subject.
func statement(address snapshot.Address, text string) Fault {
	return Fault{faultKey: faultKey{Address: address, statement: text}}
}

// nowhere says what lies at an address where no object starts.
func (c *snapshotChecker) nowhere(address snapshot.Address) string {
	if o := c.Graph.Containing(address); o != graph.None && c.Graph.Address(o) != address {
		return address.String() + ", inside the object at " + c.Graph.Address(o).String()
	}
	return address.String() + ", where no object starts"
}

func (c *snapshotChecker) findNamelessTypes(first map[snapshot.TypeID]Fault) {
	rows := make(map[snapshot.TypeID]int)
	for o := range c.Graph.Objects() {
		typ := c.Graph.Type(o)
		if c.names.KnowsType(typ) {
			continue
		}
		if _, seen := rows[typ]; !seen {
			rows[typ], c.result.nameless = len(rows), append(c.result.nameless, namelessType{typ: typ})
			if _, seen := first[typ]; !seen {
				fault := c.about(o)
				fault.rule = unknownType
				first[typ] = fault
			}
		}
		c.result.nameless[rows[typ]].objects++
	}
}

// walkStoppers are the kinds of problem at which a producer's walk of the heap lost its way.
var walkStoppers = []string{"overrun", "bad-header", "object-extent"}

// passOnProblems adds the producer's own problems: either the walkStoppers, or all the
// others. In an incomplete snapshot they are only warnings.
func (c *snapshotChecker) passOnProblems(scope Options, keepings map[graph.Object]*Keeping, stoppers bool) {
	for _, p := range c.Problems {
		if p.InRoots && !scope.Roots || !p.InRoots && !scope.Spaces || slices.Contains(walkStoppers, p.Kind) != stoppers {
			continue
		}
		fault := statement(p.Address, "")
		if o := c.Graph.At(p.Address); o != graph.None {
			fault = c.about(o)
			fault.Keeping = keepings[o]
		}
		fault.statement = cmp.Or(p.Text, p.Kind)
		c.report(rule{kind: p.Kind, warning: p.Warning || !c.Whole()}, fault, "")
	}
}
