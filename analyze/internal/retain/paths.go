package retain

import (
	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A list whose links take turns between a few types would give each of its objects
// a path of its own. So beyond foldFrom steps, a cycle of at most longestCycle steps
// is not repeated. Shorter paths are always whole.
const (
	foldFrom     = 64
	longestCycle = 8
)

// A Step stands for the objects that are reached in the same way. The steps form
// a trie, so that merging paths takes one walk down the forest. Two paths share
// their steps only if they differ in nothing but how often a chain or a cycle repeats.
type Step struct {
	StepKey
	Label   snapshot.Label
	Mixed   bool   // the objects' labels differ
	Repeats uint64 // the most objects that it stands for on one path
	// Framework means that the type is the framework's or a library's.
	Framework bool
	// Depth is the number of steps above, and First the topmost of them.
	Depth int
	First *Step
}

// A StepKey is what the objects of a Step have in common.
type StepKey struct {
	Above   *Step       // nil for the first step
	Owner   names.Owner // of the first step
	Binding bool        // the first step is the object that stands for a variable
	link
	chained bool // it is held by an object of its own type
	// A step with a period stands for more turns of that many steps above it. The
	// phase is how far the last turn got.
	period, phase int
}

// A link is an object and the way that it is held, apart from what lies further up.
type link struct {
	Type  string
	Title contents.Title
	Kind  snapshot.EdgeKind
	field snapshot.Label
}

// Omitted reports whether the step stands for repeats of the steps above it.
func (s *Step) Omitted() bool { return s.period > 0 }

func (s *Step) up(steps int) *Step {
	for range steps {
		s = s.Above
	}
	return s
}

// MergePaths calls arrived with the last step of each live target's path. Targets
// that are held alike get the same Step. The steps are final once it returns.
func (f *Forest) MergePaths(table *names.Table, targets []graph.Object, arrived func(graph.Object, *Step)) {
	f.mergePaths(table, targets, arrived)
}

// mergePaths returns the number of steps that it made.
func (f *Forest) mergePaths(table *names.Table, targets []graph.Object, arrived func(graph.Object, *Step)) int {
	m := merger{forest: f, names: table, steps: make(map[StepKey]*Step), targets: f.graph.NewSet(targets...), arrived: arrived}
	walkTo(f, targets, m.begin, m.descend)
	return len(m.steps)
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
		binding := owner == m.forest.heap.Named[root] && (owner.Is(snapshot.OwnerStatic) || owner.Is(snapshot.OwnerGlobal))
		key := StepKey{Owner: m.names.Owner(owner), Binding: binding, link: link{Type: m.names.Type(typ)}}
		if title := m.forest.heap.Title(root); title.Text != key.Owner.Name {
			key.Title = title
		}
		return m.step(key, 0, typ)
	}
	// An orphan has no owner, and is itself the owner of what it holds.
	if m.targets.Has(root) {
		m.arrived(root, first(root))
	}
	return position{first(graph.None), 1, typ}
}

func (m *merger) descend(at position, e graph.Edge, o graph.Object) position {
	g := m.forest.graph
	label, typ := g.Label(e), g.Type(o)
	key := StepKey{Above: at.step, link: link{Type: m.names.Type(typ), Title: m.forest.heap.Title(o), Kind: g.Kind(e)}}
	key.chained = typ == at.typ && key.Kind == snapshot.Strong && key.Title == at.step.Title
	if _, isField := label.Field(); isField && !key.chained {
		key.field = label
	}
	next := position{repeats: 1, typ: typ}
	cycle, inCycle := cycleThrough(at.step, key.link)
	switch {
	case key.chained && at.step.chained:
		next.step, next.repeats = m.step(at.step.StepKey, label, typ), at.repeats+1
	case inCycle && at.step.Omitted():
		next.step, next.repeats = m.step(cycle, 0, 0), at.repeats+1
	case inCycle:
		next.step = m.step(cycle, 0, 0)
	default:
		next.step = m.step(key, label, typ)
	}
	next.step.Repeats = max(next.step.Repeats, next.repeats)
	switch {
	case !m.targets.Has(o):
	case next.step.Omitted(): // the last step is always shown
		m.arrived(o, m.step(key, label, typ))
	default:
		m.arrived(o, next.step)
	}
	return next
}

// cycleThrough returns the key of the omitted step that stands for the next link,
// if that link begins or continues a repeat of the steps above.
func cycleThrough(at *Step, next link) (StepKey, bool) {
	if at.Omitted() {
		continues := at.Above.up(at.period-1-at.phase).link == next
		return StepKey{Above: at.Above, period: at.period, phase: (at.phase + 1) % at.period}, continues
	}
	if at.Depth < foldFrom {
		return StepKey{}, false
	}
	for period := 2; period <= longestCycle; period++ {
		if at.up(period-1).link == next {
			return StepKey{Above: at, period: period, phase: 1}, true
		}
	}
	return StepKey{}, false
}

func (m *merger) step(key StepKey, label snapshot.Label, typ snapshot.TypeID) *Step {
	step := m.steps[key]
	if step == nil {
		step = &Step{StepKey: key, Label: label, Repeats: 1, Framework: m.names.IsFramework(typ) || m.names.IsLibrary(typ)}
		step.First = step
		if key.Above != nil {
			step.Depth, step.First = key.Above.Depth+1, key.Above.First
		}
		m.steps[key] = step
	}
	step.Mixed = step.Mixed || step.Label != label
	return step
}
