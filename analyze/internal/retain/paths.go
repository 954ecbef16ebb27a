package retain

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// maxSteps is how many steps of a path are told apart before its middle is left out.
const maxSteps = 12

// A Step stands for the objects that are reached in the same way. The steps form
// a trie, so that merging paths takes one walk down the forest.
type Step struct {
	StepKey
	Label   snapshot.Label
	Mixed   bool   // the objects' labels differ
	Repeats uint64 // the most objects that it stands for on one path
	depth   int
}

// A StepKey is what the objects of a Step have in common.
type StepKey struct {
	Above   *Step       // nil for the first step
	Owner   names.Owner // of the first step
	Binding bool        // the first step is the object that stands for a variable
	Type    string
	Kind    snapshot.EdgeKind
	Omitted bool
	field   snapshot.Label
	chained bool // it is held by an object of its own type
}

// Path returns the steps from the owner down to this one.
func (s *Step) Path() (steps []*Step) {
	for ; s != nil; s = s.Above {
		steps = append(steps, s)
	}
	slices.Reverse(steps)
	return steps
}

// MergePaths calls arrived with the last step of each live target's path. Targets
// that are held alike get the same Step. The steps are final once it returns.
func (f *Forest) MergePaths(table *names.Table, targets []graph.Object, arrived func(graph.Object, *Step)) {
	m := merger{forest: f, names: table, steps: make(map[StepKey]*Step), targets: f.graph.NewSet(targets...), arrived: arrived}
	walkTo(f, targets, m.begin, m.descend)
}

type merger struct {
	forest  *Forest
	names   *names.Table
	steps   map[StepKey]*Step
	targets graph.Set
	arrived func(graph.Object, *Step)
}

// A position is where the walk is in the trie, and how long it has stayed there.
type position struct {
	step    *Step
	repeats uint64
	typ     snapshot.TypeID
}

func (m *merger) begin(root graph.Object) position {
	typ := m.forest.graph.Type(root)
	first := func(o graph.Object) *Step {
		owner := m.forest.ownerAt(root, o)
		binding := owner.Text != "" && (owner.Is(snapshot.OwnerStatic) || owner.Is(snapshot.OwnerGlobal))
		return m.step(StepKey{Owner: m.names.Owner(owner), Binding: binding, Type: m.names.Type(typ)}, 0)
	}
	// An orphan has no owner, and is itself the owner of what it holds.
	m.arrive(root, first(root))
	return position{first(graph.None), 1, typ}
}

func (m *merger) descend(at position, e graph.Edge, o graph.Object) position {
	g := m.forest.graph
	label := g.Label(e)
	key := StepKey{Above: at.step, Type: m.names.Type(g.Type(o)), Kind: g.Kind(e)}
	key.chained = g.Type(o) == at.typ && key.Kind == snapshot.Strong
	if _, isField := label.Field(); isField && !key.chained {
		key.field = label
	}
	next := position{repeats: 1, typ: g.Type(o)}
	switch {
	case key.chained && at.step.chained:
		next.step, next.repeats = m.step(at.step.StepKey, label), at.repeats+1
	case at.step.Omitted:
		next.step, next.repeats = at.step, at.repeats+1
	case at.step.depth+1 >= maxSteps:
		next.step = m.step(StepKey{Above: at.step, Omitted: true}, 0)
	default:
		next.step = m.step(key, label)
	}
	if !next.step.Omitted {
		next.step.Repeats = max(next.step.Repeats, next.repeats)
		m.arrive(o, next.step)
	} else if m.targets.Has(o) {
		// The last step is always shown.
		key.chained = false
		if at.step.Omitted {
			at.step.Repeats = max(at.step.Repeats, at.repeats)
		}
		m.arrive(o, m.step(key, label))
	}
	return next
}

func (m *merger) step(key StepKey, label snapshot.Label) *Step {
	step := m.steps[key]
	if step == nil {
		step = &Step{StepKey: key, Label: label, Repeats: 1}
		if key.Above != nil {
			step.depth = key.Above.depth + 1
		}
		m.steps[key] = step
	}
	step.Mixed = step.Mixed || step.Label != label
	return step
}

func (m *merger) arrive(o graph.Object, last *Step) {
	if m.targets.Has(o) {
		m.arrived(o, last)
	}
}
