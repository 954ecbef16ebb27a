package htmlpage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
)

const (
	// The first, the worst and the last snapshot each have at least sideViewBytes.
	sideViewBytes = 700_000
	mainViewBytes = 3_000_000
	// Other snapshots are added while there is room, up to mostViews in all, and while
	// reading them takes about extraObjects objects at most.
	mostViews    = 12
	extraObjects = 10_000_000
)

// A Loader reads one snapshot of an input, with full history. Number 0 is the
// one that the user asked for.
type Loader func(number int) (*analyze.Heap, error)

// A gatherer makes the views of an input's snapshots, and holds one heap at a time.
type gatherer struct {
	load    Loader
	file    string
	topRows int

	views   map[int]*view // nil for a snapshot that could not be read
	room    int           // in bytes
	notes   []string
	points  []analyze.TrendPoint // the longest trend so far
	worse   map[*view]int        // the snapshot that a view's headline calls worse
	objects uint64               // in the largest snapshot so far
}

// Diagnosis makes the page of an input. The file is the argument that names the
// heap, and topRows is --top, or 0.
func Diagnosis(ctx context.Context, file string, topRows int, load Loader) (*Page, error) {
	g := &gatherer{load: load, file: file, topRows: topRows, views: make(map[int]*view), room: viewsBytes, worse: make(map[*view]int)}
	heap, err := load(0)
	if err != nil {
		return nil, err
	}
	subject := heap.Subject()
	ref := *cmp.Or(subject.Snapshot, new(analyze.SnapshotRef))
	const otherRoles = 3 // the first, the worst and the last
	main, err := g.addView(ctx, heap, file, min(mainViewBytes, viewsBytes-min(ref.Of-1, otherRoles)*sideViewBytes))
	if err != nil {
		return nil, err
	}
	main.Main = true
	if ref.Of > 1 {
		if err := g.addOthers(ctx, ref, g.worse[main]); err != nil {
			return nil, err
		}
	}
	page := &Page{Status: subject.Status, kind: "Diagnosis", title: file, notes: g.notes}
	for _, number := range slices.Sorted(maps.Keys(g.views)) {
		if v := g.views[number]; v != nil {
			page.views = append(page.views, v)
		}
	}
	for v, number := range g.worse {
		if worse := g.views[number]; worse != nil {
			v.Worse = &link{fmt.Sprint("Go to snapshot ", number), "#" + worse.ID}
		}
	}
	page.trend = newTrend(g.points, nil, g.views)
	if page.trend != nil {
		page.trend.setCommand(subject, file)
	}
	return page, nil
}

// addOthers adds the last snapshot, whose trend tells which is the worst, then that one and
// the first, and then as many more as are cheap. Worse is the earlier snapshot that the
// main one's verdict names, or 0.
func (g *gatherer) addOthers(ctx context.Context, main analyze.SnapshotRef, worse int) error {
	last := main.Of
	if err := g.addSnapshot(ctx, last); err != nil {
		return err
	}
	rivals := g.points
	if worse != 0 { // the verdict has compared those up to its own, but no later one
		rivals = slices.DeleteFunc(slices.Clone(rivals), func(p analyze.TrendPoint) bool { return p.Snapshot <= main.Number && p.Snapshot != worse })
	}
	worst := cmp.Or(worstOf(rivals), last)
	for _, number := range []int{worst, 1} {
		if err := g.addSnapshot(ctx, number); err != nil {
			return err
		}
	}
	g.nameRoles(worst, last)
	var read uint64
	for _, number := range append([]int{cmp.Or(worse, worst)}, spreadOver(last)...) {
		if _, tried := g.views[number]; tried {
			continue
		}
		// Loading a snapshot also reads all those before it.
		read += uint64(number) * g.objects
		if read > extraObjects || g.room < sideViewBytes || len(g.views) >= mostViews {
			break
		}
		if err := g.addSnapshot(ctx, number); err != nil {
			return err
		}
	}
	return nil
}

func (g *gatherer) nameRoles(worst, last int) {
	for number, v := range g.views {
		if v == nil {
			continue
		}
		var roles []string
		if number == 1 {
			roles = append(roles, "first")
		}
		if number == worst && len(g.points) > 1 && !v.Calm {
			roles = append(roles, "worst")
		}
		if number == last {
			roles = append(roles, "last")
		}
		v.Roles = strings.Join(roles, ", ")
	}
}

// addSnapshot adds a snapshot unless it is there. If it cannot be read, perhaps because
// memory is short, the page gets a note instead.
func (g *gatherer) addSnapshot(ctx context.Context, number int) error {
	if _, tried := g.views[number]; tried {
		return nil
	}
	heap, err := g.load(number)
	if err == nil && heap.Subject().Snapshot == nil {
		err = errLost
	}
	if err != nil {
		g.views[number] = nil
		g.notes = append(g.notes, fmt.Sprintf("Snapshot %d is not in this page: %v", number, err))
		return ctx.Err()
	}
	_, err = g.addView(ctx, heap, phrase.AtSnapshot(g.file, number), sideViewBytes)
	return err
}

var errLost = errors.New("it is in a part of the input that cannot be read")

func (g *gatherer) addView(ctx context.Context, heap *analyze.Heap, file string, bytes int) (*view, error) {
	d, number := heap.Diagnose(), 0
	if d.Snapshot != nil {
		number, g.objects = d.Snapshot.Number, max(g.objects, d.Heap.Objects)
	}
	v := &view{ID: fmt.Sprint("s", number), Name: fmt.Sprint("@", number), bytes: bytes, topRows: g.topRows}
	if err := v.addDiagnosis(ctx, heap, d, file); err != nil {
		return nil, err
	}
	if points := heap.Trend(); len(points) > len(g.points) {
		g.points = points
	}
	if d.Worst != nil {
		g.worse[v] = d.Worst.Number
	}
	g.views[number], g.room = v, g.room-markupBytes("view", v)
	return v, nil
}

// worstOf returns the snapshot in which pins trap most, or 0 if there is none. Among
// equals it takes the most pins, then the largest footprint, then the latest.
func worstOf(points []analyze.TrendPoint) int {
	if len(points) == 0 {
		return 0
	}
	known := func(bytes *uint64) uint64 { return *cmp.Or(bytes, new(uint64)) }
	return slices.MaxFunc(points, func(a, b analyze.TrendPoint) int {
		return cmp.Or(cmp.Compare(known(a.TrappedBytes), known(b.TrappedBytes)), cmp.Compare(a.PinnedObjects, b.PinnedObjects),
			cmp.Compare(known(a.FootprintBytes), known(b.FootprintBytes)), cmp.Compare(a.Snapshot, b.Snapshot))
	}).Snapshot
}

// spreadOver returns snapshots' numbers in an order that covers a recording evenly
// wherever it is cut: the middle, then the quarters, and so on. Some come twice.
func spreadOver(last int) (numbers []int) {
	for parts := 2; parts < 4*mostViews; parts *= 2 {
		for i := 1; i < parts; i += 2 {
			numbers = append(numbers, 1+(last-1)*i/parts)
		}
	}
	return numbers
}
