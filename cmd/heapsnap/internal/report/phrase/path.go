package phrase

import (
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// PathEnd sums up the objects that a path keeps alive.
func PathEnd(path analyze.Path) string { return PathTotals(path) + path.Example.String() }

// PathTotals is PathEnd up to the address of the example.
func PathTotals(path analyze.Path) string {
	text := Plural(path.Objects, "object") + ", " + Size(path.Bytes)
	if path.Trapped() > 0 {
		text += ", " + Size(path.Trapped()) + " trapped"
	}
	return text + Verb(path.Objects, ", at ", ", such as ")
}

// A path of up to shortPath steps is never folded, and nor are the last usefulEnd
// steps of a longer one.
const (
	shortPath = 8
	usefulEnd = 4
)

// PathSteps writes where a path starts, and each step from there to the object.
// Unless whole is set, it folds each run of the framework's steps into one line.
func PathSteps(path analyze.Path, whole bool) (root string, lines []string) {
	root = pathRoot(path.Root)
	if path.Steps[0].Literal {
		root = Owner(&path.Root)
	}
	foldable := 0
	if !whole && len(path.Steps) > shortPath {
		foldable = min(len(path.Steps)-usefulEnd, collectionStart(path.Steps))
	}
	for i := 0; i < len(path.Steps); {
		run := i
		for run < foldable && isFrameworks(path.Steps, run) {
			run++
		}
		if run-i > 1 {
			lines, i = append(lines, "... "+Count(run-i)+" steps inside the framework"), run
		} else {
			lines, i = append(lines, pathStep(path, i)), i+1
		}
	}
	return root, lines
}

// isFrameworks reports whether a step shows nothing of the application's. The step below one
// of the application's objects does, if it has the name of that object's field.
func isFrameworks(steps []analyze.Step, i int) bool {
	return steps[i].Framework && (i == 0 || steps[i-1].Framework || steps[i].Via == "")
}

// collectionStart returns the step that has the last collection on a path, or the number of
// steps if none is near the end. A leak into a framework's event or list shows only there.
func collectionStart(steps []analyze.Step) int {
	// An array lies below its collection, and below the object that has that.
	const above = 2
	for i := len(steps) - 2; i >= max(len(steps)-shortPath, above); i-- {
		if strings.HasSuffix(steps[i].Type, "[]") {
			return i - above
		}
	}
	return len(steps)
}

func pathStep(path analyze.Path, i int) string {
	step := path.Steps[i]
	text := spelling.Type(step.Type)
	if i == len(path.Steps)-1 && path.Objects == 1 {
		text = Value(step.Type, path.Value)
	}
	text += Title(step.Name, step.Uninstalled)
	switch {
	case step.Omitted:
		return "... up to " + Plural(step.Repeats, "more object")
	case step.Repeats > 1:
		text += " (a chain of up to " + Count(step.Repeats) + ")"
	}
	if step.Via == "" || step.Literal {
		return text
	}
	return spelling.Field(step.Via) + ": " + text
}

// Title follows an object's type with its name, if it has one.
func Title(name string, uninstalled bool) string {
	switch {
	case name == "":
		return ""
	case uninstalled:
		return " (" + name + ", no longer installed)"
	}
	return " (" + name + ")"
}

func pathRoot(root analyze.Owner) string {
	switch root.Kind {
	case analyze.OwnerNone:
		return "nothing but its own pinned handle"
	case analyze.OwnerPin:
		return "another object's pinned handle"
	case analyze.OwnerMethod:
		return "method " + root.Name
	}
	return Owner(&root)
}
