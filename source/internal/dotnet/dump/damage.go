package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
)

// A damage is what is out of place in a heap.
//
// Not all of it is corruption. A dump stops each thread wherever it is, so a new object
// may lack its type, and while a background collection sweeps, a dead object may point
// at what has been freed. What proves corruption is a reference that the program could
// still follow, or a type that was overwritten with something else.
type damage struct {
	heap    *clr.Heap
	reached clr.Marks
	// intoGap counts, for each gap, the live references that point into it.
	intoGap []int
	// dangling counts the live references that point at no object and no gap, and
	// stale those of dead objects.
	dangling, stale int
	references      int
}

// assess returns nil for a heap in which everything fits.
func (s *state) assess(ctx context.Context) (*damage, error) {
	roots := s.exactRoots()
	isAstray := func(root uint64) bool { return !s.heap.IsObject(root) }
	if !s.heap.Dangling && len(s.heap.Gaps)+len(s.heap.Spills) == 0 && !slices.ContainsFunc(roots, isAstray) {
		return nil, nil
	}
	d := &damage{heap: s.heap, intoGap: make([]int, len(s.heap.Gaps))}
	for _, root := range roots {
		d.count(root, true)
	}
	if !s.heap.Sweeping {
		for _, word := range s.stack {
			roots = append(roots, word.object)
		}
	}
	d.reached = s.heap.Mark(ctx, roots, s.handles)
	for region := range s.heap.Regions {
		for o, cursor := range s.heap.Objects(ctx, region) {
			for _, target := range cursor.References(o) {
				d.count(target, d.reached.Has(o.Address))
			}
		}
	}
	return d, cmp.Or(ctx.Err(), s.judge(d))
}

func (d *damage) count(target uint64, live bool) {
	d.references++
	if d.heap.IsObject(target) {
		return
	}
	switch gap, inGap := d.heap.GapAt(target); {
	case inGap && live:
		d.intoGap[gap]++
	case inGap:
	case live:
		d.dangling++
	default:
		d.stale++
	}
}

// unfinished reports whether a gap is likely to be an object that a thread was making.
func (d *damage) unfinished(gap int) bool {
	g := d.heap.Gaps[gap]
	region := d.heap.RegionOf(g.Start)
	allocatesHere := region.Ephemeral || region.Frozen || region.Generation != 1 && region.Generation != 2
	return g.First == 0 && d.intoGap[gap] == 0 && allocatesHere
}

// judge refuses a heap whose faults may be the dump's own, and not the program's.
func (s *state) judge(d *damage) error {
	// No bug of a program spoils so many references and leaves the objects whole.
	const fewReferences, largestShare = 100, 10
	if d.dangling > max(fewReferences, d.references/largestShare) {
		return errors.New("its references do not lead to objects")
	}
	pinned := s.pinnedObjects()
	corrupt, changing, afterPin := d.dangling > 0, s.heap.Suspending || s.heap.Sweeping, false
	for i, gap := range s.heap.Gaps {
		if d.unfinished(i) {
			changing = true
		} else {
			corrupt, afterPin = true, afterPin || pinned(gap.After)
		}
	}
	for _, buffer := range s.heap.Spills {
		corrupt, afterPin = true, afterPin || pinned(buffer)
	}
	// An overrun often shows itself by crashing the next collection, so that much is believed.
	if corrupt && changing && !afterPin {
		return fmt.Errorf("%w, and its objects do not fit together", clr.ErrUnsettled)
	}
	return nil
}

// pinnedObjects returns a test for whether an object is, or may be, a pinned buffer.
func (s *state) pinnedObjects() func(clr.Object) bool {
	pinned := make(map[uint64]bool)
	for _, handle := range s.handles {
		pinned[handle.Object] = pinned[handle.Object] || pins(handle)
	}
	for _, word := range s.stack {
		pinned[word.object] = pinned[word.object] || word.mayPin
	}
	return func(o clr.Object) bool {
		return o.Type != nil && o.Type.IsBuffer() && (pinned[o.Address] || s.heap.RegionOf(o.Address).Generation == clr.Pinned)
	}
}

// keeps reports whether a reference goes into the snapshot. One that dangles does if it
// is live, and verify then reports it. Those into a gap follow from that gap's problem.
func (d *damage) keeps(from, target uint64) bool {
	if d.heap.IsObject(target) {
		return true
	}
	_, inGap := d.heap.GapAt(target)
	return !inGap && d.reached.Has(from)
}

// sendDamage reports each gap from the last sound object before it. The texts quote no
// bytes of the heap, which may be secret.
func (w *sender) sendDamage() {
	d := w.damage
	if d == nil {
		return
	}
	var filler snapshot.TypeID
	for i, gap := range w.heap.Gaps {
		if filler == 0 {
			filler = w.out.Type("(unreadable)")
		}
		// As a hidden object it counts neither as free space nor as the program's.
		w.out.Object(snapshot.Address(gap.Start), gap.End-gap.Start, filler, snapshot.Hidden)
		w.out.Problem(d.gapProblem(i))
	}
	for _, buffer := range w.heap.Spills {
		w.out.Problem(snapshot.Problem{
			Kind: "overrun", Address: snapshot.Address(buffer.Address),
			Text: "something wrote past the end of " + describe(buffer) + ", into the header of the next object",
		})
	}
	if d.stale > 0 && !w.heap.Sweeping {
		w.out.Problem(snapshot.Problem{
			Kind: "dangling-reference", Warning: true,
			Text: fmt.Sprintf("dead objects hold %s to where no object starts", references(d.stale)),
		})
	}
}

func (d *damage) gapProblem(i int) snapshot.Problem {
	gap := d.heap.Gaps[i]
	stretch := fmt.Sprintf("%d bytes at %#x", gap.End-gap.Start, gap.Start)
	if d.unfinished(i) {
		return snapshot.Problem{
			Kind: "unfinished-object", Address: snapshot.Address(gap.Start), Warning: true,
			Text: "the " + stretch + " have no type: most likely a thread was allocating them",
		}
	}
	lost := stretch + " cannot be read as objects"
	if d.intoGap[i] > 0 {
		lost += ", which breaks " + references(d.intoGap[i])
	}
	switch after := gap.After; {
	case after.Type == nil:
		return snapshot.Problem{Kind: "bad-header", Address: snapshot.Address(gap.Start), Text: "the " + lost}
	case after.Type.IsBuffer():
		return snapshot.Problem{
			Kind: "overrun", Address: snapshot.Address(after.Address),
			Text: "something wrote past the end of " + describe(after) + ": the " + lost,
		}
	default:
		text := "after " + describe(after) + ", the " + lost
		return snapshot.Problem{Kind: "bad-header", Address: snapshot.Address(after.Address), Text: text}
	}
}

func describe(o clr.Object) string {
	text := fmt.Sprintf("the %s at %#x", o.Type.Name(), o.Address)
	if o.Type.IsBuffer() {
		text += fmt.Sprintf(" (length %d)", o.Length)
	}
	return text
}

func references(n int) string {
	if n == 1 {
		return "1 reference"
	}
	return fmt.Sprintf("%d references", n)
}
