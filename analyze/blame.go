package analyze

import "math/bits"

// blame shares what a unit traps in an outcome among the application's pinned
// objects, in proportion to their claims. The shares add up exactly.
//
// Within one sliding block the claims are the trapped bytes. Elsewhere they come
// close: objects pack a little differently once the pins are gone, and size
// classes free whole blocks.
func (u *unit) blame(o outcome, give func(*pinned, uint64)) {
	trapped := u.trappedIn(o)
	if trapped == 0 {
		return
	}
	claims := o.claims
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
		give(c.by, due-min(given, due))
		given = max(given, due)
	}
}

// equalClaims serves where pins change the packing but end no hole themselves.
func (u *unit) equalClaims() (claims []claim) {
	for _, b := range u.blocks {
		for i := range b.pinned {
			if p := &b.pinned[i]; !p.byRuntime {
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

// shareEvenly splits bytes into n shares that add up exactly.
func shareEvenly(bytes uint64, n int, give func(i int, bytes uint64)) {
	for i := range n {
		share := bytes / uint64(n)
		if uint64(i) < bytes%uint64(n) {
			share++
		}
		give(i, share)
	}
}
