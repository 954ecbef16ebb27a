package analyze_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A topNode is an object of a model heap, whose address follows from its number.
type topNode struct {
	typ          int
	size         uint64
	flags        snapshot.Flags
	strong, weak []int
	root         bool
	pins         []snapshot.PinKind
}

type topModel []topNode

func topAddress(node int) snapshot.Address { return snapshot.Address(node+1) << 8 }

// Types 0 and 3 have one name.
func topTypeName(typ int) string { return fmt.Sprint("T", typ%3) }

func (m topModel) load(t testing.TB, end snapshot.SnapshotEnd) *analyze.Heap {
	t.Helper()
	capture := heaptest.NewCapture()
	r := snapshot.NewRecorder(capture)
	for typ := range 4 {
		r.Type(topTypeName(typ))
	}
	r.BeginSnapshot(snapshot.SnapshotStart{})
	for i, node := range m {
		r.Object(topAddress(i), node.size, snapshot.TypeID(node.typ+1), node.flags)
		for _, target := range node.weak {
			r.Edge(topAddress(target), snapshot.Weak, 0)
		}
		for slot, target := range node.strong {
			r.Edge(topAddress(target), []snapshot.EdgeKind{snapshot.Strong, snapshot.Ephemeron}[slot%2], snapshot.IndexLabel(uint64(slot)))
		}
		if node.root {
			r.Root(snapshot.Root{Object: topAddress(i), Kind: snapshot.OwnerStatic, Name: r.Symbol(fmt.Sprint("Root", i))})
		}
		for _, kind := range node.pins {
			r.Pin(snapshot.Pin{Object: topAddress(i), Kind: kind})
		}
	}
	end.NoBlocks = true
	r.EndSnapshot(end)
	heap, err := analyze.Load(t.Context(), capture, analyze.LoadOptions{})
	if err != nil || r.Flush() != nil {
		t.Fatal(err, r.Err())
	}
	return heap
}

func (m topModel) top(t testing.TB, dominators int) analyze.Top {
	t.Helper()
	top, err := m.load(t, snapshot.SnapshotEnd{}).Top(t.Context(), dominators)
	if err != nil {
		t.Fatal(err)
	}
	return top
}

func (m topModel) aliveWithout(removed ...int) []bool {
	alive := make([]bool, len(m))
	var visit func(int)
	visit = func(i int) {
		if i < len(m) && !alive[i] && !slices.Contains(removed, i) {
			alive[i] = true
			for _, target := range m[i].strong {
				visit(target)
			}
		}
	}
	for i, node := range m {
		if node.root || node.flags&snapshot.Permanent != 0 || slices.ContainsFunc(node.pins, snapshot.PinKind.IsRoot) {
			visit(i)
		}
	}
	return alive
}

// lostWithout goes by the definition of retaining.
func (m topModel) lostWithout(removed ...int) (lost []int) {
	before, after := m.aliveWithout(), m.aliveWithout(removed...)
	for i := range m {
		if before[i] && !after[i] {
			lost = append(lost, i)
		}
	}
	return lost
}

func (m topModel) totals(nodes []int) (totals analyze.Totals) {
	for _, i := range slices.Compact(slices.Sorted(slices.Values(nodes))) {
		if m[i].flags&snapshot.Hidden == 0 {
			totals.Objects, totals.Bytes = totals.Objects+1, totals.Bytes+m[i].size
		}
	}
	return totals
}

func randomTopModel(seed uint64) topModel {
	r := rand.New(rand.NewPCG(seed, 0))
	m := make(topModel, 1+r.IntN(40))
	for i := range m {
		node := topNode{typ: r.IntN(4), size: 8 + 8*r.Uint64N(30), root: i == 0 || r.IntN(25) == 0}
		for range r.IntN(4) {
			node.strong = append(node.strong, (i+r.IntN(6))%(len(m)+1)) // one past the end dangles
		}
		switch r.IntN(30) {
		case 0, 1, 2:
			node.weak = []int{r.IntN(len(m))}
		case 3, 4:
			node.flags = snapshot.Hidden
		case 5:
			node.flags = snapshot.Permanent
		case 6, 7, 8, 9:
			node.pins = []snapshot.PinKind{snapshot.PinKind(r.IntN(4))}
		}
		m[i] = node
	}
	return m
}

func TestTopAgainstBruteForce(t *testing.T) {
	for seed := range uint64(1500) {
		m := randomTopModel(seed)
		top, alive := m.top(t, len(m)), m.aliveWithout()
		same := func(what string, got, want any) {
			t.Helper()
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d: %s (-want +got):\n%s", seed, what, diff)
			}
		}
		var pinned []int
		for i, node := range m {
			if alive[i] && len(node.pins) > 0 {
				pinned = append(pinned, i)
			}
		}
		same("pinned objects", len(top.Pinned), len(pinned))
		same("retained by them", *top.PinnedRetain, m.totals(m.lostWithout(pinned...)))
		for _, list := range [][]analyze.Retainer{top.Dominators, top.Pinned} {
			for i, r := range list {
				node := int(r.Address>>8) - 1
				same("retained", analyze.Totals{Objects: r.RetainedObjects, Bytes: r.RetainedBytes}, m.totals(m.lostWithout(node)))
				var within *snapshot.Address
				for _, above := range list[:i] {
					same("order", above.RetainedBytes >= r.RetainedBytes, true)
					if slices.Contains(m.lostWithout(int(above.Address>>8)-1), node) {
						within = &above.Address
					}
				}
				same("within", r.Within, within)
			}
		}
		for _, got := range top.Types {
			var all, garbage, retained []int
			for i, node := range m {
				if topTypeName(node.typ) == got.Type && node.flags&snapshot.Hidden == 0 {
					all, retained = append(all, i), append(retained, m.lostWithout(i)...)
					if !alive[i] {
						garbage = append(garbage, i)
					}
				}
			}
			same("type", got, analyze.TypeTotal{
				Type: got.Type, Totals: m.totals(all), GarbageBytes: new(m.totals(garbage).Bytes), RetainedBytes: new(m.totals(retained).Bytes),
			})
		}
		same("the largest three", m.top(t, 3).Dominators, top.Dominators[:min(3, len(top.Dominators))])
	}
}

// topList is a linked list whose last link holds pinned leaves.
func topList(links, leaves int) topModel {
	m := make(topModel, links+leaves)
	for i := range m {
		if i < links {
			m[i] = topNode{size: 16, strong: []int{i + 1}, root: i == 0}
		} else {
			m[i] = topNode{typ: 1, size: 8, pins: []snapshot.PinKind{snapshot.PinFlag}}
			m[links-1].strong = append(m[links-1].strong, i)
		}
	}
	return m
}

func TestTopFoldsChainsAndNamesOwners(t *testing.T) {
	const links = 100_000
	top := topList(links, links).top(t, 2)
	head, root := topAddress(0), analyze.Owner{Kind: analyze.OwnerStatic, Name: "Root0"}
	want := []analyze.Retainer{
		{Address: head, Type: "T0", Size: 16, RetainedBytes: 24 * links, RetainedObjects: 2 * links, Owner: root, Via: []string{}},
		{
			Address: topAddress(links), Type: "T1", Size: 8, RetainedBytes: 8, RetainedObjects: 1,
			Owner: root, Distance: links, Via: []string{"[0]", "[0]", "[0]"}, Route: "[0][0][0]", Within: &head,
		},
	}
	if diff := cmp.Diff(want, top.Dominators); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(top.Pinned) != links {
		t.Errorf("got %d pinned objects, want %d", len(top.Pinned), links)
	}
}

func TestTopOfPartialSnapshotHasOnlyTypes(t *testing.T) {
	top, err := topList(3, 1).load(t, snapshot.SnapshotEnd{Incomplete: "cut off"}).Top(t.Context(), 10)
	if err != nil {
		t.Fatal(err)
	}
	want := []analyze.TypeTotal{{Type: "T0", Totals: analyze.Totals{Objects: 3, Bytes: 48}}, {Type: "T1", Totals: analyze.Totals{Objects: 1, Bytes: 8}}}
	if !slices.Equal(top.Types, want) || top.Complete || top.Live != nil || top.Dominators != nil || top.Pinned != nil {
		t.Errorf("got %+v", top)
	}
}

func BenchmarkTop(b *testing.B) {
	for _, links := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("list/", links), func(b *testing.B) {
			heap := topList(links, links/100).load(b, snapshot.SnapshotEnd{})
			for b.Loop() {
				if _, err := heap.Top(b.Context(), 200); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkOneObject sets the first question about one object beside the whole diagnosis.
func BenchmarkOneObject(b *testing.B) {
	const links = 1_000_000
	model, address := topList(links, 1), topAddress(links/2)
	where, _ := analyze.ParseSelector(fmt.Sprint("address=", address))
	run := func(name string, ask func(*analyze.Heap)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				heap := model.load(b, snapshot.SnapshotEnd{})
				b.StartTimer()
				ask(heap)
			}
		})
	}
	run("analyze", func(h *analyze.Heap) { h.Diagnose() })
	run("show", func(h *analyze.Heap) { _, _ = h.Inspect(b.Context(), address, analyze.InspectOptions{}) })
	run("paths", func(h *analyze.Heap) { h.Paths(analyze.PathOptions{AllObjects: true, Where: where}) })
}

func TestPinnedStandInThatNothingReachesRetainsNothing(t *testing.T) {
	top := topModel{{size: 16, root: true}, {flags: snapshot.Hidden, pins: []snapshot.PinKind{snapshot.PinFlag}}}.top(t, 10)
	if len(top.Pinned) != 1 || top.Pinned[0].RetainedBytes != 0 || top.Pinned[0].Within != nil {
		t.Errorf("got %+v", top.Pinned)
	}
}
