package analyze

import (
	"cmp"
	"slices"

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
	// Repeats is the most objects that the step stands for: above 1 in a chain.
	Repeats uint64 `json:"repeats"`
	// Omitted marks the middle of a long path, whose objects have any types.
	Omitted bool `json:"omitted"`
}

// Paths finds the retaining paths of pinned objects, or of any.
func (h *Heap) Paths(options PathOptions) Paths {
	result := Paths{Subject: h.Subject()}
	if !h.whole() {
		return result
	}
	if options.AllObjects {
		result.Paths = h.trace(h.liveObjects(options.Where), h.diagnosed())
		return result
	}
	result.Paths = h.pathsOf(h.selected(options.Where, &result.Status))
	return result
}

func (h *Heap) pathsOf(pins []*pin) []Path { return h.trace(objectsOf(pins), pins) }

func (h *Heap) liveObjects(where Selector) (objects []object) {
	var live []object
	for o := range object(h.len()) {
		if h.tree().live(o) && !h.is(o, snapshot.Hidden) {
			live = append(live, o)
		}
	}
	unpinned := asPin(0)
	h.tree().ownersOf(live, func(o object, owner holder) {
		if unpinned.on.object, unpinned.on.owner = o, owner; h.matches(where, unpinned) {
			objects = append(objects, o)
		}
	})
	objects = append(objects, objectsOf(h.selected(where, new(Status)))...)
	slices.Sort(objects)
	return slices.Compact(objects)
}

// maxSteps is how many steps of a path are told apart before its middle is left out.
const maxSteps = 12

// A pathNode stands for the objects that are reached in the same way. The nodes
// form a trie, so that merging paths takes one walk down the retention forest.
type pathNode struct {
	pathKey
	depth   int
	label   snapshot.Label
	mixed   bool // the objects' labels differ
	repeats uint64

	tally          Tally
	trapped        uint64
	example        object
	exampleTrapped uint64
}

type pathKey struct {
	above   *pathNode // nil for the first step
	owner   Owner     // of the first step
	binding bool      // the first step is the object that stands for a variable
	typ     string
	kind    snapshot.EdgeKind
	field   snapshot.Label
	chained bool // it is held by an object of its own type
	omitted bool
}

// A position is where the walk is in the trie, and how long it has stayed there.
type position struct {
	node    *pathNode
	repeats uint64
	typ     snapshot.TypeID
}

type tracer struct {
	*Heap
	nodes   map[pathKey]*pathNode
	ends    []*pathNode
	targets bitset
	pins    []*pin
	// arrived, if set, is told of each target and the node that its path ends in.
	arrived func(*pathNode, object)
}

// trace merges the paths of some objects. The pins give them their blame.
func (h *Heap) trace(targets []object, pins []*pin) []Path {
	t := tracer{Heap: h, nodes: make(map[pathKey]*pathNode), targets: newBitset(h.len()), pins: pins}
	for _, o := range targets {
		t.targets.add(o)
	}
	walkTo(h.tree(), targets, t.begin, t.step)
	paths := make([]Path, len(t.ends))
	for i, end := range t.ends {
		paths[i] = t.path(end)
	}
	slices.SortFunc(paths, func(a, b Path) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.Example, b.Example)) })
	return paths
}

func (t *tracer) begin(start object) position {
	first := func(o object) *pathNode {
		owner := t.tree().ownerAt(start, o)
		binding := owner.text != "" && (owner.kind == OwnerStatic || owner.kind == OwnerGlobal)
		return t.node(pathKey{owner: t.names.owner(owner), binding: binding, typ: t.typeOf(start)}, 0)
	}
	// An orphan has no owner, and is itself the owner of what it holds.
	t.arrive(first(start), start)
	return position{first(noObject), 1, t.types[start]}
}

func (t *tracer) step(at position, e edge, o object) position {
	label := t.label(e)
	key := pathKey{above: at.node, typ: t.typeOf(o), kind: t.kind(e)}
	if key.chained = t.types[o] == at.typ && key.kind == snapshot.Strong; !key.chained {
		if _, isField := label.Field(); isField {
			key.field = label
		}
	}
	next := position{repeats: 1, typ: t.types[o]}
	switch {
	case key.chained && at.node.chained:
		next.node, next.repeats = t.node(at.node.pathKey, label), at.repeats+1
	case at.node.omitted:
		next.node, next.repeats = at.node, at.repeats+1
	case at.node.depth+1 >= maxSteps:
		next.node = t.node(pathKey{above: at.node, omitted: true}, 0)
	default:
		next.node = t.node(key, label)
	}
	if !next.node.omitted {
		next.node.repeats = max(next.node.repeats, next.repeats)
		t.arrive(next.node, o)
	} else if t.targets.has(o) {
		// The last step is always shown.
		if key.chained = false; at.node.omitted {
			at.node.repeats = max(at.node.repeats, at.repeats)
		}
		t.arrive(t.node(key, label), o)
	}
	return next
}

func (t *tracer) node(key pathKey, label snapshot.Label) *pathNode {
	node := t.nodes[key]
	if node == nil {
		node = &pathNode{pathKey: key, label: label, repeats: 1}
		if key.above != nil {
			node.depth = key.above.depth + 1
		}
		t.nodes[key] = node
	}
	node.mixed = node.mixed || node.label != label
	return node
}

func (t *tracer) arrive(node *pathNode, o object) {
	if !t.targets.has(o) {
		return
	}
	if t.arrived != nil {
		t.arrived(node, o)
	}
	var trapped uint64
	i, _ := slices.BinarySearchFunc(t.pins, o, func(p *pin, o object) int { return cmp.Compare(p.on.object, o) })
	for ; i < len(t.pins) && t.pins[i].on.object == o; i++ {
		node.tally.Pins++
		trapped += t.pins[i].trapped
	}
	if node.tally.Objects == 0 {
		t.ends = append(t.ends, node)
	}
	if node.tally.Objects == 0 || cmp.Or(cmp.Compare(trapped, node.exampleTrapped), cmp.Compare(node.example, o)) > 0 {
		node.example, node.exampleTrapped = o, trapped
	}
	node.tally.Objects++
	node.tally.Bytes += t.size(o)
	node.trapped += trapped
}

func (t *tracer) path(end *pathNode) Path {
	path := Path{Tally: end.tally, Example: t.addressOf(end.example)}
	if t.hasBlocks() {
		path.TrappedBytes = &end.trapped
	}
	if preview, ok := t.previews[end.example]; ok {
		path.Value = &preview
	}
	var nodes []*pathNode
	for node := end; node != nil; node = node.above {
		nodes = append(nodes, node)
	}
	slices.Reverse(nodes)
	path.Root = nodes[0].owner
	for _, node := range nodes {
		path.Steps = append(path.Steps, Step{Type: node.typ, Via: t.via(node), Repeats: node.repeats, Omitted: node.omitted})
	}
	// A method, or a variable's binding, is the root and need not be a step as well.
	if path.Root.Kind == OwnerMethod && len(nodes) > 1 && nodes[1].kind == snapshot.LiteralEdge {
		path.Steps = path.Steps[1:]
		path.Steps[0].Via = "literal of " + path.Root.Name
	} else if nodes[0].binding && len(nodes) > 1 {
		path.Steps = path.Steps[1:]
	}
	return path
}

func (t *tracer) via(node *pathNode) string {
	via := t.names.label(node.label)
	if _, isIndex := node.label.Index(); node.mixed && isIndex {
		via = "[]"
	} else if _, isOffset := node.label.Offset(); node.mixed && isOffset {
		via = "+*"
	} else if node.mixed {
		via += " and others"
	}
	switch node.kind {
	case snapshot.ClassEdge:
		return "class"
	case snapshot.Ephemeron:
		return cmp.Or(via, "value") + " (ephemeron)"
	}
	return via
}
