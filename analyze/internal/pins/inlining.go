package pins

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A JIT compiles a hot method again while the program runs, and inlines what it
// calls. From then on one line of code makes pins whose stacks lack some frames, and
// perhaps the site itself. restoreInlined gives such pins their earlier path.
//
// A path is taken for the inlined form of a longer one if it is that one with a few
// frames missing, and pins the same type. Where lines are known, the frame above each
// gap must be at the same line. Where they are not, it must have pinned like sizes,
// and have begun when the longer one stopped.
const (
	mostInlined = 4
	// A JIT compiles a method again only after about this many calls.
	hotCalls = 30
	// Calls of the old code may still be running when the new code starts. They
	// overlap by at most this, and a tenth of the time that the old code was seen.
	longestOverlap = 250 * time.Millisecond
	// Each path is compared with all that end alike, unless there are more than this.
	mostComparedPaths = 256
)

type callKey struct {
	stack snapshot.StackID
	typ   snapshot.TypeID
	kind  snapshot.PinKind
}

// A sample sums up the pins of one stack, type and kind.
type sample struct {
	callKey
	span
	call *Call
}

// A span is when some pins were made, and how large their objects are.
type span struct {
	pins              int
	first, last       time.Duration
	smallest, largest uint64
	untimed           bool
}

func (s *span) add(pin *snapshot.Pin, size uint64) {
	s.merge(span{1, pin.Since, pin.Since, size, size, pin.Timing != snapshot.StartExact})
}

func (s *span) merge(other span) {
	if s.pins == 0 {
		*s = other
		return
	}
	s.pins, s.untimed = s.pins+other.pins, s.untimed || other.untimed
	s.first, s.last = min(s.first, other.first), max(s.last, other.last)
	s.smallest, s.largest = min(s.smallest, other.smallest), max(s.largest, other.largest)
}

// follows reports whether some pins took over from earlier ones.
func (s span) follows(earlier span) bool {
	overlap := min(longestOverlap, (earlier.last-earlier.first)/10)
	return !s.untimed && !earlier.untimed && s.pins+earlier.pins >= hotCalls &&
		earlier.first < s.first && earlier.last <= s.first+overlap &&
		s.smallest <= earlier.largest && earlier.smallest <= s.largest
}

// A variant is the samples that have one path, line for line.
type variant struct {
	span
	path    []names.Frame
	samples []int
}

// restoreInlined returns the path of each sample, whose stack must have a site.
func restoreInlined(samples []*sample, reader *stackReader) [][]names.Frame {
	type family struct {
		outermost string
		typ       snapshot.TypeID
		kind      snapshot.PinKind
	}
	paths, indexes := make([][]names.Frame, len(samples)), make([]int, len(samples))
	for i, s := range samples {
		paths[i], indexes[i] = reader.read(s.stack).path, i
	}
	_, families := group.By(indexes, func(i int) family {
		return family{paths[i][len(paths[i])-1].Method, samples[i].typ, samples[i].kind}
	})
	for _, members := range families {
		_, alike := group.By(members, func(i int) string { return fmt.Sprint(paths[i]) })
		if len(alike) > mostComparedPaths || samples[members[0]].kind == snapshot.PinStack {
			continue
		}
		variants := lists.Map(alike, func(same []int) variant {
			v := variant{path: paths[same[0]], samples: same}
			for _, i := range same {
				v.merge(samples[i].span)
			}
			return v
		})
		slices.SortStableFunc(variants, func(a, b variant) int { return cmp.Compare(len(b.path), len(a.path)) })
		for _, v := range variants {
			if original := slices.IndexFunc(variants, v.isInlinedFrom); original >= 0 {
				// Longer variants came first, so the original's own path is restored by now.
				restored := paths[variants[original].samples[0]]
				for _, i := range v.samples {
					paths[i] = restored
				}
			}
		}
	}
	return paths
}

func (v variant) isInlinedFrom(longer variant) bool {
	if missing := len(longer.path) - len(v.path); missing < 1 || missing > mostInlined {
		return false
	}
	rest, linesAgree := longer.path, true
	for _, frame := range v.path {
		gap := slices.IndexFunc(rest, func(f names.Frame) bool { return f.Method == frame.Method })
		if gap < 0 {
			return false
		}
		known := frame.Line != 0 && rest[gap].Line != 0
		if known && frame.Line != rest[gap].Line {
			return false
		}
		linesAgree, rest = linesAgree && (known || gap == 0), rest[gap+1:]
	}
	return len(rest) == 0 && (linesAgree || v.follows(longer.span))
}
