package gcdump

import (
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
)

// A rootEdge leads from a group of roots to an object, which may be missing.
type rootEdge struct {
	group  *nodeType
	target node
}

// rootEdges walks the tree of groups. A damaged file may have loops in it.
func (g *graph) rootEdges() (edges []rootEdge) {
	seen := map[node]bool{g.root: true}
	for queue := []node{g.root}; len(queue) > 0; queue = queue[1:] {
		from := g.typeOf(queue[0])
		for target := range g.targets(queue[0]) {
			switch kind := g.kind(target); {
			case kind == group && !seen[target]:
				seen[target], queue = true, append(queue, target)
			case kind == object, kind == missing:
				edges = append(edges, rootEdge{from, target})
			}
		}
	}
	return edges
}

// A groupMeaning is a kind of pin, or else a kind of root.
type groupMeaning struct {
	pins  bool
	pin   snapshot.PinKind
	owner snapshot.OwnerKind
	// doubtful roots are the values of weak tables, whose keys were lost.
	doubtful bool
}

// meaningOf goes by the words of a group's name, since each writer, and each of
// their versions, spells it in another way. An unknown group is the runtime's.
func meaningOf(group *nodeType) groupMeaning {
	name := strings.ToLower(group.name)
	has := func(word string) bool { return strings.Contains(name, word) }
	pinned := has("pinned") || has("pinning")
	switch {
	case group.isWrapperForCOM():
		return groupMeaning{owner: snapshot.OwnerHandle}
	case pinned && has("local"):
		return groupMeaning{pins: true, pin: snapshot.PinStack}
	case pinned:
		return groupMeaning{pins: true, pin: snapshot.PinHandle}
	case has("local"), has("thread static"):
		return groupMeaning{owner: snapshot.OwnerThread}
	case has("static"):
		return groupMeaning{owner: snapshot.OwnerStatic}
	case has("finalizer"):
		return groupMeaning{owner: snapshot.OwnerFinalizer}
	case has("dependent"):
		return groupMeaning{owner: snapshot.OwnerHandle, doubtful: true}
	case has("strong"), has("sizedref"), has("refcount"):
		return groupMeaning{owner: snapshot.OwnerHandle}
	}
	return groupMeaning{owner: snapshot.OwnerRuntime}
}

func (s *sender) sendRoots() {
	byValueType, meanings := s.namesStaticsByValueType(), make(map[*nodeType]groupMeaning)
	var pins []pinEdge
	for _, edge := range s.roots {
		if _, known := meanings[edge.group]; !known {
			meanings[edge.group] = meaningOf(edge.group)
		}
		meaning, isObject := meanings[edge.group], s.kind(edge.target) == object
		root := snapshot.Root{Object: s.address(edge.target), Kind: meaning.owner}
		static, isStatic := edge.group.static()
		switch {
		case meaning.pins && !isStatic:
			// In a whole file, what a pin misses lies outside the heap.
			if isObject || s.incomplete != "" {
				pins = append(pins, pinEdge{edge.target, meaning.pin})
			}
			continue
		case !isObject:
			continue
		case isStatic && byValueType:
			root.Kind, root.Name = snapshot.OwnerStatic, s.out.Symbol(fieldOf(static))
		case isStatic:
			root.Kind, root.Name = snapshot.OwnerStatic, s.out.Frame(framework.Frame(static, edge.group.home))
		case meaning.doubtful:
			root.Conservative, root.Name = true, s.out.Symbol("value in a weak table")
		}
		s.out.Root(root)
	}
	s.sendMissing(pins)
	s.sendPins(s.withBuffers(pins))
}

// namesStaticsByValueType reports whether the TYPE in the statics' TYPE.FIELD is that
// of the value, as from CoreCLR's events, and not the one that declares the field.
// Only the names tell, and a singleton fits both, so most of them decide.
func (s *sender) namesStaticsByValueType() bool {
	votes := 0
	for _, edge := range s.roots {
		static, isStatic := edge.group.static()
		switch {
		case !isStatic || s.kind(edge.target) != object:
		case static == s.typeOf(edge.target).name+"."+fieldOf(static):
			votes++
		default:
			votes--
		}
	}
	return !s.walked && votes > 0
}

// fieldOf cuts at the last dot that is not within brackets, as one is in
// T.<I.Name>k__BackingField.
func fieldOf(static string) string {
	depth := 0
	for i := len(static) - 1; i >= 0; i-- {
		switch c := static[i]; {
		case c == '>':
			depth++
		case c == '<':
			depth--
		case c == '.' && depth == 0:
			return static[i+1:]
		}
	}
	return static
}

type pinEdge struct {
	target node
	kind   snapshot.PinKind
}

// sendMissing stands in for the pinned objects that a capped file lacks, so that their
// pins count. They are hidden, to stay out of the heap's totals.
func (s *sender) sendMissing(pins []pinEdge) {
	var typ snapshot.TypeID
	sent := make(map[node]bool)
	for _, pin := range pins {
		if s.kind(pin.target) != missing || sent[pin.target] {
			continue
		}
		if typ == 0 {
			typ = s.out.Type("(not in the file)")
		}
		sent[pin.target] = true
		s.out.Object(s.address(pin.target), 0, typ, snapshot.Hidden)
	}
}

func (s *sender) sendPins(pins []pinEdge) {
	sentinel := s.sentinel(pins)
	for i, pin := range pins {
		address := s.address(pin.target)
		// A program cannot pin an array of references. Older runtimes keep their statics in such arrays.
		byRuntime := i == sentinel || pin.kind == snapshot.PinHandle && s.typeOf(pin.target).name == "System.Object[]"
		s.out.Pin(snapshot.Pin{Object: address, Kind: pin.kind, Runtime: byRuntime})
		if s.sampled() && !byRuntime && s.kind(pin.target) == object {
			// Without this root, an object whose holder was left out would pass for a leaked one.
			s.out.Root(snapshot.Root{Object: address, Kind: snapshot.OwnerHandle, Conservative: true, Name: s.out.Symbol("holder not in the sample")})
		}
	}
}

// sentinel returns the index of the pin on the bare System.Object that CoreCLR makes
// before it runs any of the program, or -1. It is among the first objects of its block.
func (s *sender) sentinel(pins []pinEdge) int {
	const blockAlignment, earlyBytes = 64 << 10, 16 << 10
	best, lowest := -1, snapshot.Address(earlyBytes)
	for i, pin := range pins {
		offset := s.address(pin.target) % blockAlignment
		if pin.kind == snapshot.PinHandle && offset < lowest && s.typeOf(pin.target).name == "System.Object" {
			best, lowest = i, offset
		}
	}
	return best
}

// rootTheRest keeps alive what no root leads to, in a graph that was made of events.
// Those tell only of live objects, such as literals, which need no root.
func (s *sender) rootTheRest() {
	reached := make([]bool, s.nodes)
	var stack []node
	reach := func(from node) {
		for stack = append(stack, from); len(stack) > 0; {
			last := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			reached[last] = true
			for target := range s.targets(last) {
				if !reached[target] {
					reached[target], stack = true, append(stack, target)
				}
			}
		}
	}
	reach(s.root)
	for n := range node(s.nodes) {
		if !reached[n] && s.kind(n) == object {
			s.out.Root(snapshot.Root{Object: s.address(n), Kind: snapshot.OwnerRuntime, Conservative: true})
			reach(n)
		}
	}
}
