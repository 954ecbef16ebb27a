package compact

import "sort"

// This file is the rule by which .NET's planner compacts one heap:
//
//  1. The regions are taken in the collector's own order, empty ones included.
//  2. Each region's survivors are cut into runs, which are never split.
//  3. One cursor passes through the regions. A pinned run stays, and a movable
//     one goes to the first gap from the cursor on that holds it.
//
// The last step is a Slider's, across blocks. A long run passes over gaps that
// its objects would have filled, so releasing a pin can make the heap larger.

// A Run is adjacent survivors that move together, or stay together. The
// collector calls it a plug.
type Run struct {
	Span
	Pinned bool

	endsUnpinned bool
}

// Extend adds the next survivor to the run, and reports whether it belongs
// there. A pinned run also takes the one movable object that touches its end,
// because the collector overwrites the last bytes before a movable run.
func (r *Run) Extend(object Span, pinned bool) bool {
	takes := r.Pinned && !r.endsUnpinned
	if r.Size == 0 || object.Start != r.End() || pinned != r.Pinned && !takes {
		return false
	}
	r.Size += object.Size
	r.endsUnpinned = !pinned
	return true
}

// Regions is one heap, reduced to what decides its size after a compaction.
// Give it the regions in the collector's order with Enter, and after each its
// survivors in address order with Movable and Pinned. Compact can then be
// called any number of times. A call costs O((pins + regions) log objects).
type Regions struct {
	MinGap uint64

	regions []region
	// totals are running sums of the sizes of the loose runs: those that touch
	// no pinned object, and so are the same whichever pins are released.
	totals []uint64
}

type region struct {
	Span
	pieces []piece
}

// A piece is a pinned object, the one object that touches a pinned object's end, or a row of
// other movable objects. The first looseEnd loose runs come before it.
type piece struct {
	Span
	pin      int // or movable
	looseEnd int
}

const movable = -1

// Enter starts the next region, given with its reserved size.
func (r *Regions) Enter(span Span) { r.regions = append(r.regions, region{Span: span}) }

// Pinned adds a pinned object, under a number of the caller's that is not negative.
func (r *Regions) Pinned(object Span, number int) { r.add(object, number) }

// Movable adds an object that is not pinned. It joins the last piece where it can. If it
// cannot, and that piece touches no other, the piece is a loose run, and only its size is kept.
func (r *Regions) Movable(object Span) {
	in := &r.regions[len(r.regions)-1]
	last := len(in.pieces) - 1
	switch {
	case last < 0 || in.pieces[last].pin != movable:
	case in.pieces[last].End() == object.Start:
		if !in.touchesPrevious(last) || in.pieces[last-1].pin == movable {
			in.pieces[last].Size += object.Size
			return
		}
	case !in.touchesPrevious(last):
		r.totals = append(r.totals, r.looseBytes(len(r.totals))+in.pieces[last].Size)
		in.pieces = in.pieces[:last]
	}
	r.add(object, movable)
}

func (r *Regions) add(object Span, pin int) {
	in := &r.regions[len(r.regions)-1]
	in.pieces = append(in.pieces, piece{Span: object, pin: pin, looseEnd: len(r.totals)})
}

func (r *region) touchesPrevious(i int) bool {
	return i > 0 && r.pieces[i-1].End() == r.pieces[i].Start
}

// looseBytes is the size of the first n loose runs.
func (r *Regions) looseBytes(n int) uint64 {
	if n == 0 {
		return 0
	}
	return r.totals[n-1]
}

// Work is the number of steps that Compact takes, for callers that ration it.
func (r *Regions) Work() (steps int) {
	for _, in := range r.regions {
		steps += 1 + len(in.pieces)
	}
	return steps
}

// Compact returns each region's used extent and the holes, as Slider.Finish
// does, after a compaction in which only the pins that stay hold their objects.
func (r *Regions) Compact(stays func(number int) bool) (used []uint64, holes []Hole) {
	slider := Slider{AcrossBlocks: true, MinGap: r.MinGap}
	placed := 0 // loose runs
	for _, in := range r.regions {
		slider.Enter(in.Span)
		var run Run
		for _, p := range in.pieces {
			pinned := p.pin != movable && stays(p.pin)
			if run.Extend(p.Span, pinned) {
				continue
			}
			slider.Settle(run)
			r.placeLoose(&slider, placed, p.looseEnd)
			run, placed = Run{Span: p.Span, Pinned: pinned}, p.looseEnd
		}
		slider.Settle(run)
	}
	return slider.Finish()
}

// placeLoose fills each gap in one step, with all the runs that it holds.
func (r *Regions) placeLoose(slider *Slider, first, end int) {
	for first < end {
		before := r.looseBytes(first)
		fitting := sort.Search(end-first, func(i int) bool { return !slider.fits(r.totals[first+i] - before) })
		count := max(fitting, 1)
		slider.Place(r.totals[first+count-1] - before)
		first += count
	}
}
