package graph

import (
	"runtime"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

// followPlainly is what a Follower must be the same as.
func followPlainly(dst []Reference, g *Graph, objects []Object, skip Set) []Reference {
	for _, o := range objects {
		for e, end := g.Edges(o); e < end; e++ {
			if to := g.Target(e); to != None && g.Kind(e) != snapshot.Weak && !skip.Has(to) {
				dst = append(dst, Reference{o, to, e})
			}
		}
	}
	return dst
}

func TestFollowGivesEachReferenceInOrder(t *testing.T) {
	objects := blocksOfObjects(5 * loaderObjects)
	// These arrays end just before, at and far after the point where a loader is full.
	for i, length := range []int{loaderReferences - 1, loaderReferences, 3*loaderReferences + 1} {
		array := &objects[i*loaderObjects]
		array.edges = nil
		for j := range length {
			kind := []snapshot.EdgeKind{snapshot.Strong, snapshot.Weak, snapshot.Ephemeron}[j%3]
			array.edges = append(array.edges, plainEdge{to: objects[j%len(objects)].address, kind: kind})
		}
	}
	g := builderOf(objects, 10_000).Build(nil)
	var asked []Object
	skip := g.NewSet()
	for i, o := range objects {
		asked = append(asked, g.At(o.address))
		if i%7 == 0 {
			skip.Add(asked[i])
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	follower := g.NewFollower()
	for _, cores := range []int{1, 4} {
		runtime.GOMAXPROCS(cores)
		for _, count := range []int{0, 1, stepObjects + 1, loaderObjects, loaderObjects + 1, len(asked)} {
			var got []Reference
			follower.Follow(asked[:count], skip, func(batch []Reference) { got = append(got, batch...) })
			if want := followPlainly(nil, g, asked[:count], skip); !slices.Equal(got, want) {
				t.Errorf("%d objects on %d cores: the %d references differ from the %d of a plain loop", count, cores, len(got), len(want))
			}
		}
	}
}
