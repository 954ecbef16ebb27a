package analyze_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// An ownedHeap is a model with every way to own: statics, which also have slots in a
// table of the runtime's, globals that are objects themselves, and pinned handles.
// The table is the object after the last node.
type ownedHeap struct {
	nodes   []ownedNode
	statics []int // static Si holds node statics[i]
}

type ownedNode struct {
	size         uint64
	strong, weak []int
	global       bool // it is the binding of the global Gi
	pinned       bool // such a node has no edges
}

func randomOwnedHeap(seed uint64) ownedHeap {
	r := rand.New(rand.NewPCG(seed, 1))
	m := ownedHeap{nodes: make([]ownedNode, 2+r.IntN(40))}
	for i := range m.nodes {
		node := ownedNode{size: 8 + 8*r.Uint64N(30), global: r.IntN(8) == 0}
		node.pinned = !node.global && r.IntN(10) == 0
		for range r.IntN(4) {
			switch target := (i + r.IntN(8)) % len(m.nodes); {
			case node.pinned:
			case r.IntN(8) == 0:
				node.weak = append(node.weak, target)
			default:
				node.strong = append(node.strong, target)
			}
		}
		m.nodes[i] = node
	}
	for range 1 + r.IntN(7) {
		if target := r.IntN(len(m.nodes)); !m.nodes[target].global {
			m.statics = append(m.statics, target)
		}
	}
	return m
}

func (m ownedHeap) load(t *testing.T) *analyze.Heap {
	capture := heaptest.NewCapture()
	r := snapshot.NewRecorder(capture)
	node, table := r.Type("Node"), r.Type("Table")
	r.BeginSnapshot(snapshot.SnapshotStart{})
	for i, n := range m.nodes {
		r.Object(topAddress(i), n.size, node, 0)
		for slot, target := range n.strong {
			r.Edge(topAddress(target), snapshot.Strong, snapshot.IndexLabel(uint64(slot)))
		}
		for _, target := range n.weak {
			r.Edge(topAddress(target), snapshot.Weak, 0)
		}
		if n.global {
			r.Annotate(snapshot.Annotation{Object: topAddress(i), Kind: snapshot.OwnerGlobal, Name: fmt.Sprint("G", i)})
		}
		if n.pinned {
			r.Pin(snapshot.Pin{Object: topAddress(i), Kind: snapshot.PinHandle})
		}
	}
	r.Object(topAddress(len(m.nodes)), 64, table, snapshot.Hidden)
	for _, target := range m.statics {
		r.Edge(topAddress(target), snapshot.Strong, 0)
	}
	r.Root(snapshot.Root{Object: topAddress(len(m.nodes)), Kind: snapshot.OwnerRuntime})
	for i, target := range m.statics {
		r.Root(snapshot.Root{Object: topAddress(target), Kind: snapshot.OwnerStatic, Name: r.Symbol(fmt.Sprint("S", i))})
	}
	r.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
	heap, err := analyze.Load(t.Context(), capture, analyze.LoadOptions{})
	if err != nil || r.Flush() != nil {
		t.Fatal(err, r.Err())
	}
	return heap
}

// alive collects the heap after some variables were set to null, and some nodes were cut loose.
func (m ownedHeap) alive(cleared []string, gone []int) map[int]bool {
	alive := make(map[int]bool)
	var visit func(int)
	visit = func(i int) {
		if alive[i] || slices.Contains(gone, i) {
			return
		}
		alive[i] = true
		if !m.nodes[i].global || !slices.Contains(cleared, fmt.Sprint("G", i)) {
			for _, target := range m.nodes[i].strong {
				visit(target)
			}
		}
	}
	for i, target := range m.statics {
		if !slices.Contains(cleared, fmt.Sprint("S", i)) {
			visit(target)
		}
	}
	for i, n := range m.nodes {
		if n.pinned {
			visit(i)
		}
	}
	return alive
}

// distances gives, for each node, how far it is from each of its owners.
func (m ownedHeap) distances() []map[string]int {
	all := make([]map[string]int, len(m.nodes))
	for i := range all {
		all[i] = make(map[string]int)
	}
	var visit func(owner string, i, distance int)
	visit = func(owner string, i, distance int) {
		if known, ok := all[i][owner]; ok && known <= distance {
			return
		}
		all[i][owner] = distance
		for _, target := range m.nodes[i].strong {
			if !m.nodes[target].global {
				visit(owner, target, distance+1)
			}
		}
	}
	for i, target := range m.statics {
		visit(fmt.Sprint("S", i), target, 0)
	}
	for i := range m.alive(nil, nil) {
		if m.nodes[i].global {
			visit(fmt.Sprint("G", i), i, 0)
		}
		if m.nodes[i].pinned {
			all[i]["none"] = 0
		}
	}
	return all
}

func eachOwnedHeap(t *testing.T, test func(m ownedHeap, heap *analyze.Heap, r *rand.Rand, same func(what string, got, want any))) {
	for seed := range uint64(400) {
		m := randomOwnedHeap(seed)
		test(m, m.load(t), rand.New(rand.NewPCG(seed, 2)), func(what string, got, want any) {
			t.Helper()
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("seed %d: %s (-want +got):\n%s", seed, what, diff)
			}
		})
	}
}

func mustSelect(t *testing.T, format string, args ...any) analyze.Selector {
	t.Helper()
	selector, err := analyze.ParseSelector(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return selector
}

func ownerKeys(owners []analyze.Owner) (keys []string) {
	for _, owner := range owners {
		keys = append(keys, owner.Key())
	}
	slices.Sort(keys)
	return keys
}

func TestEveryOwnerAgainstBruteForce(t *testing.T) {
	eachOwnedHeap(t, func(m ownedHeap, heap *analyze.Heap, _ *rand.Rand, same func(string, any, any)) {
		for i, want := range m.distances() {
			if len(want) > 1 {
				delete(want, "none")
			}
			options := analyze.PathOptions{AllObjects: true, Where: mustSelect(t, "address=%v", topAddress(i))}
			for _, nearest := range heap.Paths(options).Paths {
				others := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(owner string) bool { return owner == nearest.Root.Key() })
				same("it has other owners", nearest.AlsoHeld.Objects == 1, len(others) > 0)
				if !nearest.AlsoHeld.MoreOwners {
					same("its other owners", ownerKeys(nearest.AlsoHeld.Owners), others)
				}
			}
			options.EveryOwner = true
			got := make(map[string]int)
			for _, path := range heap.Paths(options).Paths {
				// A global's binding is a step only where it is the whole path.
				distance := -1
				if path.Root.Kind == analyze.OwnerGlobal && !m.nodes[i].global {
					distance = 0
				}
				for _, step := range path.Steps {
					distance += int(step.Repeats)
				}
				got[path.Root.Key()] = distance
			}
			same(fmt.Sprint("the distance of node ", i, " from each owner"), got, want)
		}
	})
}

// A heap's first question about one object is answered by a search of its own.
func TestFirstPathAgainstBruteForce(t *testing.T) {
	eachOwnedHeap(t, func(m ownedHeap, askedBefore *analyze.Heap, _ *rand.Rand, same func(string, any, any)) {
		askedBefore.Paths(analyze.PathOptions{})
		for i, owners := range m.distances() {
			delete(owners, "none")
			options := analyze.PathOptions{AllObjects: true, Where: mustSelect(t, "address=%v", topAddress(i))}
			paths := m.load(t).Paths(options).Paths
			same("the first answer and a later one", paths, askedBefore.Paths(options).Paths)
			if len(paths) == 1 && !paths[0].AlsoHeld.MoreOwners {
				delete(owners, paths[0].Root.Key())
				same("its other owners", ownerKeys(paths[0].AlsoHeld.Owners), slices.Sorted(maps.Keys(owners)))
			}
		}
	})
}

func TestSharesOfOwnersAgainstBruteForce(t *testing.T) {
	eachOwnedHeap(t, func(m ownedHeap, heap *analyze.Heap, _ *rand.Rand, same func(string, any, any)) {
		const many = "more than four"
		got, want := make(map[string]uint64), make(map[string]uint64)
		for i, owners := range m.distances() {
			if len(owners) > 4 {
				want[many] += m.nodes[i].size
			} else if len(owners) > 0 {
				want[fmt.Sprint(slices.Sorted(maps.Keys(owners)))] += m.nodes[i].size
			}
		}
		top, err := heap.TopOf(t.Context(), analyze.TopOptions{By: analyze.KeyOwner, Rows: 1000})
		same("error", err, nil)
		for _, share := range top.Owners {
			if share.MoreOwners {
				got[many] += share.Bytes
			} else {
				got[fmt.Sprint(ownerKeys(share.Owners))] += share.Bytes
			}
		}
		same("bytes by owners", got, want)
	})
}

func TestDropAgainstBruteForce(t *testing.T) {
	eachOwnedHeap(t, func(m ownedHeap, heap *analyze.Heap, r *rand.Rand, same func(string, any, any)) {
		var options analyze.TopOptions
		var cleared []string
		var gone []int
		before, distances := m.alive(nil, nil), m.distances()
		for range 4 {
			switch i := r.IntN(len(m.nodes)); {
			case r.IntN(4) == 0:
				gone, options.Drop = append(gone, i), append(options.Drop, mustSelect(t, "address=%v", topAddress(i)))
			case m.nodes[i].global:
				cleared, options.Drop = append(cleared, fmt.Sprint("G", i)), append(options.Drop, mustSelect(t, "owner=G%d", i))
			default:
				cleared, options.Drop = append(cleared, fmt.Sprint("S", i%7)), append(options.Drop, mustSelect(t, "owner=S%d", i%7))
			}
			var freed, kept analyze.Totals
			after := m.alive(cleared, gone)
			for i := range before {
				wasHeld := slices.ContainsFunc(cleared, func(owner string) bool { _, ok := distances[i][owner]; return ok })
				if !after[i] {
					freed.Objects, freed.Bytes = freed.Objects+1, freed.Bytes+m.nodes[i].size
				} else if wasHeld && !m.nodes[i].global {
					kept.Objects, kept.Bytes = kept.Objects+1, kept.Bytes+m.nodes[i].size
				}
			}
			top, err := heap.TopOf(t.Context(), options)
			same("error", err, nil)
			same(fmt.Sprint("freed without ", options.Drop), top.Drop.Freed, freed)
			same("selected", *top.Selected, freed)
			if len(gone) == 0 {
				same("kept", top.Drop.Kept, kept)
			}
			for _, share := range top.Drop.KeptBy {
				keys := ownerKeys(share.Owners)
				same("what stays has an owner that stays", len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(cleared, key) }), true)
			}
		}
	})
}

func TestReferrersAgainstBruteForce(t *testing.T) {
	type edge struct {
		From, To snapshot.Address
		Kind     snapshot.EdgeKind
	}
	eachOwnedHeap(t, func(m ownedHeap, heap *analyze.Heap, _ *rand.Rand, same func(string, any, any)) {
		into, outOf := make([][]edge, len(m.nodes)), make([][]edge, len(m.nodes)+1)
		note := func(from int, targets []int, kind snapshot.EdgeKind) {
			for _, to := range targets {
				e := edge{topAddress(from), topAddress(to), kind}
				into[to], outOf[from] = append(into[to], e), append(outOf[from], e)
			}
		}
		for i, n := range m.nodes {
			note(i, n.strong, snapshot.Strong)
			note(i, n.weak, snapshot.Weak)
		}
		note(len(m.nodes), m.statics, snapshot.Strong)
		before := m.alive(nil, nil)
		for i, o := range slices.Collect(heap.Objects()) {
			inside, _ := heap.Object(topAddress(i) + snapshot.Address(m.nodes[i].size) - 1)
			same("the object at its last byte", inside == o, true)
			var referrers, references []edge
			for r := range o.Referrers() {
				referrers = append(referrers, edge{r.From.Address(), r.To.Address(), r.Kind})
			}
			for r := range o.References() {
				references = append(references, edge{r.From.Address(), r.To.Address(), r.Kind})
			}
			same("referrers", referrers, into[i])
			same("references", references, outOf[i])

			shown, err := heap.Inspect(t.Context(), o.Address(), analyze.InspectOptions{Rows: 2})
			same("error", err, nil)
			same("referrers shown and left out", len(shown.Referrers)+int(shown.ReferrersLeftOut), len(into[i]))
			same("live", *shown.Object.Live, before[i])
			if before[i] {
				same("retained", shown.Object.Retained.Objects, uint64(len(before)-len(m.alive(nil, []int{i}))))
			}
		}
	})
}

func TestHoldersAccountForEveryLiveByte(t *testing.T) {
	eachOwnedHeap(t, func(_ ownedHeap, heap *analyze.Heap, _ *rand.Rand, same func(string, any, any)) {
		want := make(map[string]uint64)
		for _, path := range heap.Paths(analyze.PathOptions{AllObjects: true}).Paths {
			want[path.Root.Key()] += path.Bytes
		}
		top, err := heap.TopOf(t.Context(), analyze.TopOptions{By: analyze.KeyHolder})
		same("error", err, nil)
		got := make(map[string]uint64)
		for _, holding := range top.Holders {
			got[holding.Owner.Key()] += holding.Bytes
		}
		same("bytes by nearest owner", got, want)
		largest := slices.Sorted(maps.Values(want))
		slices.Reverse(largest)
		for i, main := range heap.Diagnose().MainHolders {
			same("a main holder's bytes", main.Bytes, want[main.Owner.Key()])
			same("its rank", main.Bytes, largest[i])
		}
	})
}

func TestAddressChoosesEveryObjectThatHoldsIt(t *testing.T) {
	// The first object reaches over the second and into the third, as only a corrupt heap has it.
	heap := topModel{{size: 0x210, strong: []int{1, 2}, root: true}, {size: 8}, {size: 32}}.load(t, snapshot.SnapshotEnd{})
	for address, want := range map[snapshot.Address]uint64{0xff: 0, 0x100: 1, 0x207: 2, 0x208: 1, 0x30f: 2, 0x310: 1, 0x320: 0} {
		if got := *heap.Paths(analyze.PathOptions{AllObjects: true, Where: mustSelect(t, "address=%v", address)}).Objects; got != want {
			t.Errorf("%v is in %d objects, want %d", address, got, want)
		}
	}
}
