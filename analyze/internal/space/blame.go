package space

import "math/bits"

// findTrapped compacts each unit with the pins and without the application's, and shares
// out the difference.
func (l *Layout) findTrapped(immovable []Immovable) {
	with, without := l.newBlamer(allStay), l.newCompactor(func(index int) bool { return immovable[index].ByRuntime })
	for _, u := range l.units {
		u.withoutPins = without.compact(u)
		u.withPins = with.compact(u)
		u.claims = len(with.claims)
		with.addBlame(l.Blame, u.withPins)
		l.Trapped += u.trapped()
	}
}

// newBlamer returns a compactor that keeps the claims, for addBlame.
func (l *Layout) newBlamer(stays Stays) *compactor {
	c := l.newCompactor(stays)
	c.wantsClaims = true
	return c
}

// addBlame shares what the latest unit traps after its compaction among the application's
// pinned objects, in proportion to their claims. The shares add up exactly.
//
// Within one sliding block the claims are the trapped bytes. Elsewhere they come
// close: objects pack a little differently once the pins are gone, and size
// classes free whole blocks.
func (c *compactor) addBlame(blame []uint64, after compacted) {
	trapped := c.unit.trappedIn(after)
	if trapped == 0 {
		return
	}
	claims := c.claims
	var claimed uint64
	for _, one := range claims {
		claimed += one.bytes
	}
	if claimed == 0 {
		claims = c.unit.equalClaims()
		claimed = uint64(len(claims))
	}
	var soFar, given uint64
	for _, one := range claims {
		soFar += one.bytes
		due := scale(trapped, min(soFar, claimed), claimed)
		blame[one.index] += due - min(given, due)
		given = max(given, due)
	}
}

// equalClaims serves where pins change the packing but end no hole themselves.
func (u *unit) equalClaims() (claims []claim) {
	for _, b := range u.blocks {
		for i := range b.pinned {
			if p := &b.pinned[i]; !p.ByRuntime {
				claims = append(claims, claim{p.index, 1})
			}
		}
	}
	return claims
}

// scale returns value*part/whole, for part <= whole, without overflow.
func scale(value, part, whole uint64) uint64 {
	if value == whole { // as in one sliding block
		return part
	}
	high, low := bits.Mul64(value, part)
	quotient, _ := bits.Div64(high, low, whole)
	return quotient
}
