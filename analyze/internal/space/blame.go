package space

import "math/bits"

// addBlame shares what a unit traps after a compaction among the application's pinned
// objects, in proportion to their claims. The shares add up exactly.
//
// Within one sliding block the claims are the trapped bytes. Elsewhere they come
// close: objects pack a little differently once the pins are gone, and size
// classes free whole blocks.
func (u *unit) addBlame(blame []uint64, after compacted) {
	trapped := u.trappedIn(after)
	if trapped == 0 {
		return
	}
	claims := after.claims
	var claimed uint64
	for _, c := range claims {
		claimed += c.bytes
	}
	if claimed == 0 {
		claims = u.equalClaims()
		claimed = uint64(len(claims))
	}
	var soFar, given uint64
	for _, c := range claims {
		soFar += c.bytes
		due := scale(trapped, min(soFar, claimed), claimed)
		blame[c.by.index] += due - min(given, due)
		given = max(given, due)
	}
}

// equalClaims serves where pins change the packing but end no hole themselves.
func (u *unit) equalClaims() (claims []claim) {
	for _, b := range u.blocks {
		for i := range b.pinned {
			if p := &b.pinned[i]; !p.ByRuntime {
				claims = append(claims, claim{p, 1})
			}
		}
	}
	return claims
}

// scale returns value*part/whole, for part <= whole, without overflow.
func scale(value, part, whole uint64) uint64 {
	high, low := bits.Mul64(value, part)
	quotient, _ := bits.Div64(high, low, whole)
	return quotient
}
