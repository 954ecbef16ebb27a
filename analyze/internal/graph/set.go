package graph

import (
	"iter"
	"math/bits"
	"slices"
)

// A Set is some of a graph's objects, at one bit for each object of the graph.
type Set []uint64

// NewSet returns a set that has the given objects, and room for all the others.
func (g *Graph) NewSet(objects ...Object) Set {
	set := make(Set, g.Len()/64+1)
	for _, o := range objects {
		set.Add(o)
	}
	return set
}

// Outside visits, in order, the objects that are not in a set.
func (g *Graph) Outside(set Set) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for i, word := range set {
			for missing := ^word; missing != 0; missing &= missing - 1 {
				if o := Object(i*64 + bits.TrailingZeros64(missing)); o >= g.Objects() || !yield(o) {
					return
				}
			}
		}
	}
}

// Has reports whether an object is in the set.
func (s Set) Has(o Object) bool { return s[o/64]&(1<<(o%64)) != 0 }

// bit is Has as a number, for a loop that must not branch.
func (s Set) bit(o Object) int { return int(s[o/64] >> (o % 64) & 1) }

// Allows is Has for a set that serves as a filter, which lets all pass if it is nil.
func (s Set) Allows(o Object) bool { return s == nil || s.Has(o) }

// Add puts an object in the set.
func (s Set) Add(o Object) { s[o/64] |= 1 << (o % 64) }

// Remove takes an object out of the set.
func (s Set) Remove(o Object) { s[o/64] &^= 1 << (o % 64) }

// Clone returns a copy of the set.
func (s Set) Clone() Set { return slices.Clone(s) }
