package spur

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// A view answers questions about the records of an image, by brute force.
type view struct {
	*heaptest.Heap
	capture *heaptest.Capture
	objects map[snapshot.Address]heaptest.Object
	notes   map[snapshot.Address]snapshot.Annotation
}

func newView(t *testing.T, send func(snapshot.Sink) error) *view {
	t.Helper()
	capture := heaptest.NewCapture()
	if err := send(capture); err != nil {
		t.Fatal(err)
	}
	v := &view{capture.Heaps[0], capture, capture.Heaps[0].ByAddress(), make(map[snapshot.Address]snapshot.Annotation)}
	for _, annotation := range v.Annotations {
		v.notes[annotation.Object] = annotation
	}
	return v
}

func read(t *testing.T, file []byte) *view {
	t.Helper()
	return newView(t, func(to snapshot.Sink) error { return Read(t.Context(), bytes.NewReader(file), to) })
}

// readSound reads an image that must have nothing wrong with it.
func readSound(t *testing.T, b *spurtest.Builder) *view {
	t.Helper()
	v := read(t, b.File())
	v.assertSound(t)
	return v
}

func (v *view) assertSound(t *testing.T) {
	t.Helper()
	equal(t, "errors", v.problemKinds(false), nil)
	equal(t, "dangling pointers", v.dangling(), nil)
	equal(t, "losses", v.losses(), nil)
	equal(t, "free bytes", v.Figures[0].Value, v.freeBytes())
}

func eachImage(t *testing.T, test func(*testing.T, *spurtest.Builder)) {
	for _, dialect := range spurtest.Dialects {
		for _, bits := range []int{32, 64} {
			t.Run(fmt.Sprint(dialect, "-", bits), func(t *testing.T) { test(t, spurtest.New(dialect, bits)) })
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func at(o *spurtest.Object) snapshot.Address { return snapshot.Address(o.Start) }

func (v *view) typeOf(address snapshot.Address) string {
	return v.capture.Types[v.objects[address].Type]
}

func (v *view) owner(o *spurtest.Object) string {
	if note := v.notes[at(o)]; note.Name != "" {
		return note.Kind.String() + " " + note.Name
	}
	return ""
}

// edges describes an object's edges as "label kind TargetType".
func (v *view) edges(o *spurtest.Object) (edges []string) {
	for _, edge := range v.objects[at(o)].Edges {
		label := "-"
		if name, ok := edge.Label.Field(); ok {
			label = v.capture.Symbols[name].Text
		} else if index, ok := edge.Label.Index(); ok {
			label = fmt.Sprint(index)
		}
		edges = append(edges, fmt.Sprint(label, " ", edge.Kind, " ", v.typeOf(edge.Target)))
	}
	return edges
}

func (v *view) reach(from []snapshot.Address, follow func(snapshot.EdgeKind) bool) map[snapshot.Address]bool {
	reached := make(map[snapshot.Address]bool)
	for len(from) > 0 {
		address := from[0]
		if from = from[1:]; reached[address] {
			continue
		}
		reached[address] = true
		for _, edge := range v.objects[address].Edges {
			if follow(edge.Kind) {
				from = append(from, edge.Target)
			}
		}
	}
	return reached
}

func (v *view) alive() map[snapshot.Address]bool {
	var roots []snapshot.Address
	for _, root := range v.Roots {
		roots = append(roots, root.Object)
	}
	return v.reach(roots, func(kind snapshot.EdgeKind) bool { return kind != snapshot.Weak })
}

// literalsOf maps each literal to the methods that it belongs to.
func (v *view) literalsOf() map[snapshot.Address][]string {
	methods := make(map[snapshot.Address][]string)
	for _, note := range v.Annotations {
		if note.Kind != snapshot.OwnerMethod {
			continue
		}
		for address := range v.reach([]snapshot.Address{note.Object}, func(kind snapshot.EdgeKind) bool { return kind == snapshot.LiteralEdge }) {
			if address != note.Object && !slices.Contains(methods[address], note.Name) {
				methods[address] = append(methods[address], note.Name)
			}
		}
	}
	return methods
}

// dangling names the type or the root from which each bad pointer comes.
func (v *view) dangling() (sources []string) {
	for _, o := range v.Objects {
		for _, edge := range o.Edges {
			if _, ok := v.objects[edge.Target]; !ok {
				sources = append(sources, v.capture.Types[o.Type])
			}
		}
	}
	for _, root := range v.Roots {
		if _, ok := v.objects[root.Object]; !ok {
			sources = append(sources, v.capture.Symbols[root.Name].Text)
		}
	}
	return sources
}

func (v *view) problemKinds(warnings bool) (kinds []string) {
	for _, problem := range v.Problems {
		if problem.Warning == warnings && !slices.Contains(kinds, problem.Kind) {
			kinds = append(kinds, problem.Kind)
		}
	}
	return kinds
}

func (v *view) losses() (kinds []snapshot.LossKind) {
	for _, record := range v.capture.Records {
		if loss, ok := record.(snapshot.Loss); ok {
			kinds = append(kinds, loss.Kind)
		}
	}
	return kinds
}

func (v *view) freeBytes() (free uint64) {
	for _, block := range v.Blocks {
		free += block.Used
	}
	for _, o := range v.Objects {
		free -= o.Size
	}
	return free
}
