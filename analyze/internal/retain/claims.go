package retain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Claims are the references by which each owner holds the heap. They never change.
//
// An owner holds all that it reaches, with two exceptions. Without them every
// object of a Smalltalk image would have every owner, and whatever a .NET static
// holds would be the runtime's too:
//
//   - The way ends before an object that is an owner itself, such as a class or the
//     binding of a global. What lies behind it is that owner's.
//   - The runtime keeps statics in tables. Such a slot is the static, and no second
//     reference.
type Claims struct {
	// Owners has those that tell a person most first. An OwnerID is an index in it.
	Owners []names.Owner

	forest  *Forest
	byOwner [][]claim
	named   graph.Set // the objects that are owners
	tables  graph.Set // the objects that have slots
	slots   map[graph.Edge]bool
}

// An OwnerID is an owner's place in Claims.Owners.
type OwnerID int

type claim struct {
	object graph.Object
	kind   claimKind
}

type claimKind uint8

const (
	// rootClaim is a reference from outside the heap.
	rootClaim claimKind = iota
	// namedClaim is an object that is the owner. It lives only if something holds it.
	namedClaim
	// pinClaim is a pinned handle, which owns the one object. What that object refers
	// to belongs to its belowPinClaim.
	pinClaim
	belowPinClaim
)

// FindClaims lists the owners. It takes one pass over the objects, and one over the roots.
func FindClaims(f *Forest, table *names.Table) *Claims {
	g, roots := f.graph, listRoots(f.heap)
	c := &Claims{forest: f, named: g.NewSet(), tables: g.NewSet(), slots: make(map[graph.Edge]bool)}
	claims, ranks := make(map[names.Owner][]claim), make(map[names.Owner]int)
	add := func(ref names.OwnerRef, o graph.Object, kind claimKind) {
		if o == graph.None {
			return
		}
		owner := table.Owner(ref)
		if len(claims[owner]) == 0 {
			ranks[owner] = tellingRank(ref, table)
		}
		claims[owner] = append(claims[owner], claim{o, kind})
	}
	for _, o := range slices.Sorted(maps.Keys(f.heap.Named)) {
		if ref := f.heap.Named[o]; f.owners[o] == ref {
			c.named.Add(o)
			add(ref, o, namedClaim)
		}
	}
	for _, root := range slices.Concat(roots.named, roots.nameless, roots.passing, roots.doubtful) {
		add(root.owner, root.object, rootClaim)
	}
	for o := range g.Having(snapshot.Permanent) {
		add(permanentOwner, o, rootClaim)
	}
	for _, o := range roots.handles {
		add(names.OwnerRef{Kind: names.KindNone}, o, pinClaim)
		if g.HasEdges(o) {
			add(names.OwnerRef{Kind: names.KindPin, Type: g.Type(o)}, o, belowPinClaim)
		}
	}
	c.Owners = slices.SortedFunc(maps.Keys(claims), func(a, b names.Owner) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	for _, owner := range c.Owners {
		c.byOwner = append(c.byOwner, claims[owner])
	}
	c.findSlots(roots)
	return c
}

// tellingRank puts the program's variables first, and the framework's after its code.
func tellingRank(ref names.OwnerRef, table *names.Table) int {
	const frameworkStatic = "framework static"
	kind := ref.Kind
	if SeemsFrameworks(ref, table) {
		kind = frameworkStatic
	}
	return slices.Index([]string{
		"static", "global", "class", "method", frameworkStatic, "thread", "finalizer", "handle", "runtime", names.KindPin, names.KindNone,
	}, kind)
}

// SeemsFrameworks reports whether an owner is a static that is marked, or named, as the framework's.
func SeemsFrameworks(ref names.OwnerRef, table *names.Table) bool {
	return ref.Is(snapshot.OwnerStatic) && (table.IsFrameworkSymbol(ref.Symbol) || looksPrivate(table.Owner(ref).Name))
}

// looksPrivate recognizes the style in which .NET's libraries name their private statics.
func looksPrivate(static string) bool {
	return strings.HasPrefix(static, "s_") || strings.HasPrefix(static, "t_")
}

// findSlots gives each static one edge that leads to its value from a table of the runtime's.
func (c *Claims) findSlots(roots rootList) {
	g, statics := c.forest.graph, make(map[graph.Object]int)
	for _, root := range roots.named {
		if root.owner.Is(snapshot.OwnerStatic) {
			statics[root.object]++
		}
	}
	seen := g.NewSet()
	for _, root := range slices.Concat(roots.nameless, roots.passing) {
		table := root.object
		if table == graph.None || !root.owner.Is(snapshot.OwnerRuntime) || seen.Has(table) {
			continue
		}
		seen.Add(table)
		for e, end := g.Edges(table); e < end; e++ {
			if statics[g.Target(e)] > 0 && g.Kind(e) == snapshot.Strong {
				statics[g.Target(e)]--
				c.tables.Add(table)
				c.slots[e] = true
			}
		}
	}
}

// isSlot reports whether a reference is a static's slot in a table of the runtime's.
func (c *Claims) isSlot(r graph.Reference) bool { return c.tables.Has(r.From) && c.slots[r.Edge] }

// A holdWalk visits what one owner holds.
type holdWalk struct {
	breadthWalk
	claims *Claims
}

func (c *Claims) newWalk() *holdWalk {
	return &holdWalk{breadthWalk{follower: c.forest.graph.NewFollower(), barred: c.named, cut: c.isSlot}, c}
}

// run is spread from an owner's claims. The first object of a path is reached from itself.
func (w *holdWalk) run(owner OwnerID, enter func(from, o graph.Object) bool) {
	for _, claim := range w.claims.byOwner[owner] {
		switch o := claim.object; {
		case w.claims.named.Has(o) && claim.kind != namedClaim:
		case claim.kind == belowPinClaim:
			w.push(o)
		case enter(o, o) && claim.kind != pinClaim:
			w.push(o)
		}
	}
	w.spread(enter)
}
