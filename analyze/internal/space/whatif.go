package space

// A Prediction is the heap after a compaction with only some of the pins in place.
type Prediction struct {
	// Compacted is the footprint after a compaction with all the pins in place.
	Compacted uint64
	// Recovered is the part of the trapped bytes that goes.
	Recovered      uint64
	LargestHole    uint64
	BlocksReleased uint64
	// Blame is what each Immovable then traps.
	Blame []uint64
}

// Predict compacts the heap on paper. It costs in proportion to the pins and blocks.
func (l *Layout) Predict(stays Stays) Prediction {
	p := Prediction{Blame: make([]uint64, len(l.Blame))}
	for _, u := range l.units {
		after := u.compact(stays)
		p.Compacted += u.withPins.footprint
		p.Recovered += u.recovered(after)
		p.LargestHole = max(p.LargestHole, after.largestHole)
		p.BlocksReleased += after.emptied - min(u.withPins.emptied, after.emptied)
		u.addBlame(p.Blame, after)
	}
	return p
}

// Recovered is Predict for that one figure. It passes over what traps nothing.
func (l *Layout) Recovered(stays Stays) (bytes uint64) {
	for _, u := range l.units {
		if u.trapped() > 0 {
			bytes += u.recovered(u.compact(stays))
		}
	}
	return bytes
}

// recovered is how much less a unit traps after a compaction than it does now.
func (u *unit) recovered(after compacted) uint64 {
	return u.trapped() - min(u.trappedIn(after), u.trapped())
}
