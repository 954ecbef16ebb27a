package dominator

import "context"

// A link joins a vertex to one above it in the search's tree.
type link struct {
	ancestor vertex
	label    vertex // the least semidominator from the vertex up to, but without, its ancestor
}

// semidominators takes the links as the search left them, and lowers each vertex's
// semidominator by the edges that come from later vertices. That wears the links out,
// so it fills in parent as well as semi. It releases the edges.
func semidominators(ctx context.Context, links []link, edges *backEdges, parent, semi []vertex) error {
	f := forest{links: links}
	for bucket := (len(links) - 1) / bucketTargets; bucket >= 0; bucket-- {
		if err := ctx.Err(); err != nil {
			return err
		}
		sources, starts := edges.byTarget(bucket)
		first := bucket * bucketTargets
		next, warmed := len(sources), len(sources)
		for w := min(first+bucketTargets, len(links)) - 1; w >= first; w-- {
			least := links[w].label
			for ; next > int(starts[w-first]); next-- {
				if next == warmed {
					warmed = max(next-warmBatch, 0)
					f.warm(sources[warmed:next], vertex(w))
				}
				if least > 0 {
					least = min(least, f.eval(sources[next-1], vertex(w)))
				}
			}
			parent[w], semi[w], links[w].label = links[w].ancestor, least, least
		}
	}
	edges.release()
	return nil
}

// A forest is the part of the search tree whose semidominators are known.
type forest struct {
	links []link
	path  []vertex
	ahead [warmBatch]vertex
}

const (
	warmBatch = 256
	warmSteps = 16
)

// warm takes the first steps of several evals side by side, so that their cache
// misses overlap. The steps are bounded, since it shortens no path.
func (f *forest) warm(vertices []vertex, w vertex) {
	ahead := f.ahead[:copy(f.ahead[:], vertices)]
	for range warmSteps {
		for i, v := range ahead {
			ahead[i] = f.links[v].ancestor
		}
		going := 0
		for _, v := range ahead {
			ahead[going] = v
			if v > w {
				going++
			}
		}
		ahead = ahead[:going]
	}
}

// eval returns the least semidominator among v and its ancestors that come
// after w, and shortens the path for the next call.
func (f *forest) eval(v, w vertex) vertex {
	path := f.path[:0]
	for ; f.links[v].ancestor > w; v = f.links[v].ancestor {
		path = append(path, v)
	}
	top := f.links[v]
	for i := len(path) - 1; i >= 0; i-- {
		top.label = min(top.label, f.links[path[i]].label)
		f.links[path[i]] = top
	}
	f.path = path
	return top.label
}
