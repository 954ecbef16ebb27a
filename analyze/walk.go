package analyze

import "github.com/heapsnap/heapsnap/snapshot"

// A descent is one step down a tree, with what the walker made of the steps above.
type descent[S any] struct {
	object object
	state  S
}

// walkTo visits, parents first, the live objects on the paths to the targets.
// It gets each tree's state from begin, and each child's from step. The cost is
// that of the paths' union, however many targets share them.
func walkTo[S any](r *retention, targets []object, begin func(start object) S, step func(above S, e edge, o object) S) {
	onPath := newBitset(r.len())
	var starts []object
	for _, o := range targets {
		for ; r.live(o) && !onPath.has(o); o = r.parent(o) {
			onPath.add(o)
			if r.parent(o) == o {
				starts = append(starts, o)
			}
		}
	}
	var stack []descent[S]
	for _, start := range starts {
		onPath.remove(start)
		stack = append(stack, descent[S]{start, begin(start)})
		for len(stack) > 0 {
			at := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			// An object may be held twice by its parent: name the ordinary edge.
			for _, ephemeral := range [...]bool{false, true} {
				for e, end := r.edgesOf(at.object); e < end; e++ {
					o := r.target(e)
					if o == noObject || !onPath.has(o) || r.parent(o) != at.object {
						continue
					}
					if kind := r.kind(e); kind != snapshot.Weak && (kind == snapshot.Ephemeron) == ephemeral {
						onPath.remove(o)
						stack = append(stack, descent[S]{o, step(at.state, e, o)})
					}
				}
			}
		}
	}
}

// ownersOf calls found with the owner of each live target, in no set order, and
// with those of the objects above them.
func (r *retention) ownersOf(targets []object, found func(object, holder)) {
	walkTo(r, targets,
		func(start object) object {
			found(start, r.ownerAt(start, start))
			return start
		},
		func(start object, _ edge, o object) object {
			found(o, r.ownerAt(start, o))
			return start
		})
}
