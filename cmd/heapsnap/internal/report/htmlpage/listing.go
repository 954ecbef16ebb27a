package htmlpage

import (
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The most lines of a listing.
const (
	stackFrames = 16
	pathLines   = 40
)

// A listing is a retaining path or a stack.
type listing struct {
	Title   string
	Example *link // to one of a path's objects
	Lines   []string
}

func (v *view) linkToPin(address snapshot.Address) *link {
	return &link{address.String(), v.href("pin", "at", address.String())}
}

func (v *view) pathListing(path analyze.Path) listing {
	return listing{phrase.PathTotals(path), v.linkToPin(path.Example), linesOfPath(path)}
}

// linesOfPath leaves out the middle of a very long path.
func linesOfPath(path analyze.Path) []string {
	root, steps := phrase.PathSteps(path, false)
	if more := len(steps) - pathLines; more > 1 {
		steps = slices.Replace(steps, pathLines/2, pathLines/2+more, fmt.Sprint("... ", phrase.Plural(more, "more step")))
	}
	return append([]string{root}, steps...)
}

func stackListing(stack analyze.PinStack) listing {
	l := listing{Title: phrase.Plural(stack.Pins, "pin"), Lines: linesOfStack(stack.Calls)}
	if stack.Trapped() > 0 {
		l.Title += ", " + phrase.Size(stack.Trapped()) + " trapped"
	}
	return l
}

func linesOfStack(frames []analyze.Frame) []string {
	if more := len(frames) - stackFrames; more > 1 {
		return append(lists.Map(frames[:stackFrames], phrase.Frame), "... "+phrase.Plural(more, "more frame"))
	}
	return lists.Map(frames, phrase.Frame)
}
