// Package compact says where a collector puts the objects that survive, given
// those that cannot move. The simulator moves objects by these rules, and the
// analyzer predicts with them.
package compact

// A Span is a range of addresses.
type Span struct{ Start, Size uint64 }

// End returns the first address after the span. A corrupt heap's span that
// would wrap around ends at the top of memory.
func (s Span) End() uint64 { return s.Start + min(s.Size, ^s.Start) }

// A Hole is free space that is left below a pinned object.
type Hole struct {
	Span
	Block int // counted in the order of the calls to Enter
}

// A Slider places the survivors of a sliding compaction. Give it the blocks in
// the collector's order with Enter, and after each its survivors in address
// order with Pin and Place. Then call Finish.
//
// Across blocks it follows Spur. A cursor moves up through the gaps. An object fits
// a gap if it fills it exactly, or leaves at least MinGap. Otherwise the cursor goes
// on, and that gap stays empty. Within a block, no object passes a pin or leaves its block.
type Slider struct {
	AcrossBlocks bool
	MinGap       uint64
	// OnHole, if set, is given each hole in turn, and Finish returns none.
	OnHole func(Hole)

	blocks []Span
	used   []uint64
	holes  []Hole

	block   int    // that holds the cursor
	cursor  uint64 // where the next object goes, if it fits
	waiting []obstacle
	passed  int // how many of waiting lie behind the cursor
}

// An obstacle lies between the cursor and the object being placed: a pinned
// object, or the end of a block.
type obstacle struct {
	Span
	endsBlock bool
}

// Reset makes the slider ready for another compaction, in the memory that it has. That
// overwrites what Finish returned.
func (s *Slider) Reset() {
	s.blocks, s.used, s.holes, s.waiting = s.blocks[:0], s.used[:0], s.holes[:0], s.waiting[:0]
	s.block, s.cursor, s.passed = 0, 0, 0
}

// Enter starts the next block, given with its reserved size.
func (s *Slider) Enter(block Span) {
	s.blocks = append(s.blocks, block)
	s.used = append(s.used, 0)
	if len(s.blocks) == 1 {
		s.cursor = block.Start
		return
	}
	s.meet(obstacle{Span: Span{Start: s.blocks[len(s.blocks)-2].End()}, endsBlock: true})
}

// Pin leaves an object where it is.
func (s *Slider) Pin(object Span) { s.meet(obstacle{Span: object}) }

func (s *Slider) meet(o obstacle) {
	if s.AcrossBlocks {
		s.waiting = append(s.waiting, o)
	} else {
		s.passOver(o)
	}
}

// Place returns the new address of a movable object.
func (s *Slider) Place(size uint64) uint64 {
	for s.passed < len(s.waiting) && s.gap() != size && s.gap() < size+s.MinGap {
		s.pass()
	}
	return s.advance(size)
}

// PlaceRun places adjacent survivors of the given total size at once, if they
// would stay together. If it returns false, Place them one by one.
func (s *Slider) PlaceRun(size uint64) bool {
	if !s.fits(size) {
		return false
	}
	s.advance(size)
	return true
}

// Settle pins a run or places it whole. It returns the run's new address, and
// its block, counted as in a Hole. An empty run changes nothing.
func (s *Slider) Settle(run Run) (address uint64, block int) {
	switch {
	case run.Size == 0:
	case run.Pinned:
		s.Pin(run.Span)
	default:
		address = s.Place(run.Size)
		return address, s.block
	}
	return run.Start, len(s.blocks) - 1
}

// fits reports whether some bytes at the cursor would leave at least MinGap before the next obstacle.
func (s *Slider) fits(size uint64) bool {
	return s.passed == len(s.waiting) || s.gap() >= size+s.MinGap
}

// Finish returns each block's used extent, 0 if it is empty, and the holes in
// address order.
func (s *Slider) Finish() (used []uint64, holes []Hole) {
	for s.passed < len(s.waiting) {
		s.pass()
	}
	return s.used, s.holes
}

// gap is the room before the next obstacle. Overlapping objects, which only a
// corrupt heap has, leave none.
func (s *Slider) gap() uint64 {
	return max(s.waiting[s.passed].Start, s.cursor) - s.cursor
}

func (s *Slider) advance(size uint64) uint64 {
	at := s.cursor
	s.cursor = Span{at, size}.End()
	s.used[s.block] = s.cursor - s.blocks[s.block].Start
	return at
}

// pass moves the cursor beyond the next obstacle.
func (s *Slider) pass() {
	next := s.waiting[s.passed]
	s.passed++
	if s.passed == len(s.waiting) {
		s.waiting, s.passed = s.waiting[:0], 0
	}
	s.passOver(next)
}

func (s *Slider) passOver(next obstacle) {
	if next.endsBlock {
		s.block++
		s.cursor = s.blocks[s.block].Start
		return
	}
	if next.Start > s.cursor {
		hole := Hole{Span{s.cursor, next.Start - s.cursor}, s.block}
		if s.OnHole != nil {
			s.OnHole(hole)
		} else {
			s.holes = append(s.holes, hole)
		}
	}
	s.advance(max(next.End(), s.cursor) - s.cursor)
}
