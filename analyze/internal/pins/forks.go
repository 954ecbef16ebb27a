package pins

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A keeper is one step on the way outward from a pin: a holder's type, or at the
// end an owner.
type keeper struct {
	holder string
	// field is set for a closure or a state machine, whose variables have nothing else in common.
	field string
	owner names.Owner
}

// keepersOf returns an object's holders, and its owner if that is the application's.
func keepersOf(c *retain.Custody, table *names.Table) (keepers []keeper) {
	for _, holder := range c.Holders {
		k := keeper{holder: table.Type(holder.Type)}
		if table.Role(holder.Type) == snapshot.RoleContainer {
			k.field = table.Label(holder.Field)
		}
		keepers = append(keepers, k)
	}
	if namesTheProgram(c) {
		keepers = append(keepers, keeper{owner: table.Owner(c.Owner)})
	}
	return keepers
}

// A strand is the pins of one kind that have the same custody.
type strand struct {
	keepers []keeper
	pins    List
}

// namedKeepers is how many keepers name a source, unless it forks further out.
const namedKeepers = 2

// splitByHolders reads the pins' keepers from the pin outward, and makes a source of
// each branch wherever they fork.
func splitByHolders(held List, table *names.Table, sources sourceTable) {
	type strandKey struct {
		custody *retain.Custody
		kind    snapshot.PinKind
	}
	keys, parts := group.By(held, func(p *Pin) strandKey { return strandKey{p.On.Custody, p.Kind} })
	strands := make([]strand, len(keys))
	for i, key := range keys {
		strands[i] = strand{keepersOf(key.custody, table), parts[i]}
	}
	type trunk struct {
		holder keeper
		kind   snapshot.PinKind
	}
	_, trunks := group.By(strands, func(s strand) trunk { return trunk{s.keepers[0], s.pins[0].Kind} })
	for _, same := range trunks {
		splitAt(1, 0, same, sources)
	}
}

// splitAt takes strands that agree before a depth, and last forked at another. A
// strand that merely ends sooner than the others stays with them. It recurses only as
// deep as there are keepers, which is a handful.
func splitAt(depth, forkedAt int, strands []strand, sources sourceTable) {
	var ended, going []strand
	for _, s := range strands {
		if depth < len(s.keepers) {
			going = append(going, s)
		} else {
			ended = append(ended, s)
		}
	}
	_, branches := group.By(going, func(s strand) keeper { return s.keepers[depth] })
	switch len(branches) {
	case 0:
		nameBranch(forkedAt, strands, sources)
	case 1:
		splitAt(depth+1, forkedAt, strands, sources)
	default:
		for _, branch := range branches {
			splitAt(depth+1, depth, branch, sources)
		}
		if len(ended) > 0 {
			nameBranch(depth, ended, sources)
		}
	}
}

// nameBranch names some strands by the keepers of the largest.
func nameBranch(forkedAt int, strands []strand, sources sourceTable) {
	largest := slices.MaxFunc(strands, func(a, b strand) int { return cmp.Compare(len(a.pins), len(b.pins)) })
	keepers := largest.keepers[:min(len(largest.keepers), max(forkedAt+1, namedKeepers))]
	name := SourceName{Key: selector.Holder, Name: keepers[0].holder, Field: keepers[0].field, Kind: largest.pins[0].Kind}
	for _, outer := range keepers[1:] {
		name.Within, name.Owner = cmp.Or(outer.holder, name.Within), outer.owner
	}
	source := Source{
		SourceName: name, Forked: forkedAt > 0, identity: fmt.Sprint(keepers), Cause: fmt.Sprint(keepers[:min(len(keepers), namedKeepers)]),
	}
	var shared *Source
	for _, s := range strands {
		for _, p := range s.pins {
			if shared == nil || p.Like != source.like {
				source.like = p.Like
				shared = sources.share(source)
			}
			p.Source = shared
		}
	}
}
