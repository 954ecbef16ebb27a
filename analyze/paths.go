package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/snapshot"
)

// PathOptions say which objects to trace.
type PathOptions struct {
	Where Selector
	// AllObjects applies Where to every live object, pinned or not.
	AllObjects bool
}

// Paths is what keeps some objects alive, the costliest first.
type Paths struct {
	Subject
	Paths []Path `json:"paths"` // nil for a partial snapshot
}

// A Path is the shortest way from an owner to objects that are held alike.
type Path struct {
	Tally
	Root  Owner  `json:"root"`
	Steps []Step `json:"steps"` // from the root down; the last is the objects themselves
	// Example is the costliest of the objects, and Value its preview.
	Example snapshot.Address `json:"example"`
	Value   *string          `json:"value"`
}

// A Step is an object on a path.
type Step struct {
	Type string `json:"type"`
	// Via is how the step before holds it: a field, "[3]", "+16", "[]" or "+*"
	// where those differ, "literal of Class>>selector", or "" if not recorded.
	Via string `json:"via"`
	// Literal means that the path's root is a method, and this is one of its literals.
	Literal bool `json:"-"`
	// Repeats is the most objects that the step stands for: above 1 in a chain.
	Repeats uint64 `json:"repeats"`
	// Omitted marks the middle of a long path, whose objects have any types.
	Omitted bool `json:"omitted"`
}

// Paths finds the retaining paths of pinned objects, or of any. It costs what the
// union of the paths does, and with AllObjects a walk over every live object.
func (h *Heap) Paths(options PathOptions) Paths {
	result := Paths{Subject: h.Subject()}
	switch {
	case !h.snapshot.Whole():
	case options.AllObjects:
		result.Paths = h.pathsTo(h.table().LiveObjects(options.Where.parsed), h.table().Pins)
	default:
		result.Paths = h.pathsOf(h.selected(options.Where, &result.Status))
	}
	return result
}

func (h *Heap) pathsOf(list pins.List) []Path { return h.pathsTo(list.Objects(), list) }

// A pathTotal sums up the objects whose paths end in one step.
type pathTotal struct {
	Tally
	trapped        uint64
	example        graph.Object
	exampleTrapped uint64
}

// add keeps as the example the object that traps most, and of those the lowest.
func (t *pathTotal) add(o graph.Object, size uint64, on pins.List) {
	trapped := on.Trapped()
	if t.Objects == 0 || trapped > t.exampleTrapped || trapped == t.exampleTrapped && o < t.example {
		t.example, t.exampleTrapped = o, trapped
	}
	t.Objects++
	t.Pins += uint64(len(on))
	t.Bytes += size
	t.trapped += trapped
}

// pathsTo merges the paths of some objects. The pins give them their blame.
func (h *Heap) pathsTo(targets []graph.Object, list pins.List) []Path {
	g, totals := h.snapshot.Graph, make(map[*retain.Step]*pathTotal)
	h.forest().MergePaths(h.names, targets, func(o graph.Object, last *retain.Step) {
		if totals[last] == nil {
			totals[last] = new(pathTotal)
		}
		totals[last].add(o, g.Size(o), list.Of(o))
	})
	paths := make([]Path, 0, len(totals))
	for last, total := range totals {
		path := newPath(last, h.names)
		preview, hasPreview := h.snapshot.Previews[total.example]
		path.Tally, path.Example, path.Value = total.Tally, g.Address(total.example), onlyIf(hasPreview, preview)
		path.TrappedBytes = onlyIf(h.hasLayout, total.trapped)
		paths = append(paths, path)
	}
	sortPaths(paths)
	return paths
}

func sortPaths(paths []Path) {
	slices.SortFunc(paths, func(a, b Path) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.Example, b.Example)) })
}

// newPath returns the root and the steps of the path that ends in a step.
func newPath(last *retain.Step, table *names.Table) Path {
	steps := last.Path()
	path := Path{Root: newOwner(steps[0].Owner)}
	for _, step := range steps {
		path.Steps = append(path.Steps, Step{Type: step.Type, Via: via(step, table), Repeats: step.Repeats, Omitted: step.Omitted})
	}
	// A method, or a variable's binding, is the root and need not be a step as well.
	if path.Root.Kind == OwnerMethod && len(steps) > 1 && steps[1].Kind == snapshot.LiteralEdge {
		path.Steps = path.Steps[1:]
		path.Steps[0].Via, path.Steps[0].Literal = "literal of "+path.Root.Name, true
	} else if steps[0].Binding && len(steps) > 1 {
		path.Steps = path.Steps[1:]
	}
	return path
}

func via(step *retain.Step, table *names.Table) string {
	_, isIndex := step.Label.Index()
	_, isOffset := step.Label.Offset()
	text := table.Label(step.Label)
	switch {
	case step.Mixed && isIndex:
		text = "[]"
	case step.Mixed && isOffset:
		text = "+*"
	case step.Mixed:
		text += " and others"
	}
	switch step.Kind {
	case snapshot.ClassEdge:
		return "class"
	case snapshot.Ephemeron:
		return cmp.Or(text, "value") + " (ephemeron)"
	}
	return text
}
