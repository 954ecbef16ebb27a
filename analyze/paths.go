package analyze

import (
	"cmp"
	"slices"
	"sync"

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
	// EveryOwner gives a path from each owner of each object, and not only from the nearest.
	EveryOwner bool
}

// Paths is what keeps some objects alive, the costliest first.
type Paths struct {
	Subject
	Paths []Path `json:"paths"` // nil for a partial snapshot
	// Objects is how many are traced. With EveryOwner, each may be on several paths.
	Objects *uint64 `json:"objects"`
}

// A Path is the shortest way from an owner to objects that are held alike.
type Path struct {
	Tally
	Root  Owner  `json:"root"`
	Steps []Step `json:"steps"` // from the root down; the last is the objects themselves
	// Example is the costliest of the objects, and Value its preview.
	Example snapshot.Address `json:"example"`
	Value   *string          `json:"value"`
	// AlsoHeld says who else keeps the objects alive. It is nil except in the result
	// of [Heap.Paths].
	AlsoHeld *AlsoHeld `json:"also_held"`
}

// AlsoHeld is the owners of a path's objects other than its root and their own pins.
type AlsoHeld struct {
	// Objects is how many of the path's objects have such an owner.
	Objects uint64 `json:"objects"`
	// Owners is the first few, and MoreOwners says that there are others.
	Owners     []Owner `json:"owners"`
	MoreOwners bool    `json:"more_owners"`
}

// A Step is an object on a path.
type Step struct {
	Type string `json:"type"`
	// Name says which one it is, where the runtime tells: the name of a method, a class
	// or a process, or the method of a context or a closure. It is "" for other objects.
	Name string `json:"name"`
	// Uninstalled marks a method, class or variable that is no longer part of the program.
	Uninstalled bool `json:"uninstalled"`
	// Via is how the step before holds it: a field, "[3]", "+16", "[]" or "+*"
	// where those differ, "literal of Class>>selector", or "" if not recorded.
	Via string `json:"via"`
	// Literal means that the path's root is a method, and this is one of its literals.
	Literal bool `json:"-"`
	// Repeats is the most objects that the step stands for: above 1 in a chain.
	Repeats uint64 `json:"repeats"`
	// Omitted stands for many objects of any types, in a very long path: mostly for
	// more turns of the steps before it.
	Omitted bool `json:"omitted"`
	// Framework means that the type is the framework's or a library's.
	Framework bool `json:"framework"`
}

// Paths finds the retaining paths of pinned objects, or of any. The first call
// searches the graph for every object's owners, and the first with EveryOwner reverses
// its edges. Beyond that it costs what the union of the paths does, and with
// AllObjects a walk over every live object.
func (h *Heap) Paths(options PathOptions) Paths {
	result := Paths{Subject: h.Subject()}
	if !h.snapshot.Whole() {
		return result
	}
	if options.EveryOwner {
		var beside sync.WaitGroup
		defer beside.Wait()
		beside.Go(func() { h.referrers() }) // it needs no other stage
	}
	list := h.table().Pins
	var targets []graph.Object
	if options.AllObjects {
		targets = h.table().LiveObjects(options.Where.parsed)
	} else {
		list = h.selected(options.Where, &result.Status)
		targets = list.Objects()
	}
	result.Objects = new(uint64(len(targets)))
	totals := pathTotals{heap: h, pins: list, sharing: h.sharingOf(targets)}
	if !options.EveryOwner {
		h.forest().MergePaths(h.names, targets, totals.arrive)
	} else if leftOut := h.claims().MergeEveryPath(h.names, h.referrers(), targets, totals.arrive); leftOut > 0 {
		result.warn("the paths from up to %d more owners were not searched for, because there are too many; choose fewer objects", leftOut)
	}
	result.Paths = totals.paths()
	return result
}

func (h *Heap) pathsOf(list pins.List) []Path { return h.pathsTo(list.Objects(), list) }

// A pathTotal sums up the objects whose paths end in one step.
type pathTotal struct {
	Tally
	trapped        uint64
	example        graph.Object
	exampleTrapped uint64
	byOwners       map[retain.OwnerSet]uint64 // how many objects have each set of owners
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
	t.NurseryBytes += on.Room()
	t.trapped += trapped
}

// pathsTo merges the paths of some objects. The pins give them their blame.
func (h *Heap) pathsTo(targets []graph.Object, list pins.List) []Path {
	totals := pathTotals{heap: h, pins: list}
	h.forest().MergePaths(h.names, targets, totals.arrive)
	return totals.paths()
}

// pathTotals gathers objects by the last step of their paths.
type pathTotals struct {
	heap    *Heap
	pins    pins.List
	sharing *retain.Sharing // nil if other owners are not asked for
	byStep  map[*retain.Step]*pathTotal
	order   []*retain.Step
}

func (t *pathTotals) arrive(o graph.Object, last *retain.Step) {
	if t.byStep == nil {
		t.byStep = make(map[*retain.Step]*pathTotal)
	}
	total := t.byStep[last]
	if total == nil {
		total = &pathTotal{byOwners: make(map[retain.OwnerSet]uint64)}
		t.byStep[last], t.order = total, append(t.order, last)
	}
	total.add(o, t.heap.snapshot.Graph.Size(o), t.pins.Of(o))
	if t.sharing != nil {
		total.byOwners[t.sharing.Of(o)]++
	}
}

func (t *pathTotals) paths() []Path {
	h, paths := t.heap, make([]Path, 0, len(t.order))
	for _, last := range t.order {
		path, total := newPath(last, h.names, len(t.order)), t.byStep[last]
		preview, hasPreview := h.snapshot.Previews[total.example]
		path.Tally, path.Example, path.Value = total.Tally, h.snapshot.Graph.Address(total.example), onlyIf(hasPreview, preview)
		path.TrappedBytes = onlyIf(h.hasLayout, total.trapped)
		if t.sharing != nil {
			path.AlsoHeld = h.alsoHeld(path.Root, t.sharing, total.byOwners)
		}
		paths = append(paths, path)
	}
	sortPaths(paths)
	return paths
}

// sortPaths keeps the order of equal paths, which is that of their owners.
func sortPaths(paths []Path) {
	slices.SortStableFunc(paths, func(a, b Path) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.Example, b.Example)) })
}

// stepBudget bounds the steps of all the paths of one answer, which could otherwise
// be quadratic in the heap. Each path may have at least fewestSteps.
const (
	stepBudget  = 1 << 20
	fewestSteps = 48
)

// newPath returns the root and the steps of the path that ends in a step, as one of
// a number of paths. If it is too long, the steps nearest the root are left out.
func newPath(last *retain.Step, table *names.Table, paths int) Path {
	most := max(stepBudget/paths, fewestSteps)
	first := last.First
	path := Path{Root: newOwner(first.Owner)}
	step, second := last, first
	for ; step != first && len(path.Steps) < most; step = step.Above {
		path.Steps, second = append(path.Steps, newStep(step, table)), step
	}
	if step != first {
		path.Steps, second = append(path.Steps, Step{Omitted: true, Repeats: uint64(step.Depth)}), first
	}
	// A method, or a variable's binding, is the root and need not be a step as well.
	switch {
	case path.Root.Kind == OwnerMethod && second != first && second.Kind == snapshot.LiteralEdge:
		literal := &path.Steps[len(path.Steps)-1]
		literal.Via, literal.Literal = "literal of "+path.Root.Name, true
	case !first.Binding || last == first:
		path.Steps = append(path.Steps, newStep(first, table))
	}
	slices.Reverse(path.Steps)
	return path
}

func newStep(step *retain.Step, table *names.Table) Step {
	return Step{
		Type: step.Type, Name: step.Title.Text, Uninstalled: step.Title.Uninstalled, Via: via(step, table),
		Repeats: step.Repeats, Omitted: step.Omitted(), Framework: step.Framework,
	}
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
	case snapshot.LiteralEdge:
		if method := step.Above.Title; method.Uninstalled {
			return "literal of " + method.Text
		}
	case snapshot.ClassEdge:
		return "class"
	case snapshot.Ephemeron:
		return cmp.Or(text, "value") + " (ephemeron)"
	}
	return text
}
