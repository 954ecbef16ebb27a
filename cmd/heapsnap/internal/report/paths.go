package report

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
)

const defaultPaths = 10

// Paths shows retaining paths.
func Paths(out Output, result analyze.Paths) error {
	all := result.Paths
	var leftOut int
	result.Paths, leftOut = top(out, all, defaultPaths)
	return show(out, result, func(p *page) {
		if p.unanswerable(result.Subject, "paths", false) {
			return
		}
		if len(all) == 0 {
			p.lead(neutral, "No object matches. Without --all, only the application's live pinned objects are traced.")
			return
		}
		var objects uint64
		for _, path := range all {
			objects += path.Objects
		}
		p.lead(neutral, fmt.Sprintf("%s %s alive by %s.", plural(objects, "object"), verb(objects, "is kept", "are kept"), plural(len(all), "path")))
		for _, path := range result.Paths {
			p.path(path)
		}
		p.leftOut(leftOut, "path")
	})
}

func (p *page) path(path analyze.Path) {
	p.heading(describePathEnd(path))
	p.preformatted(pathLines(path))
}

func describePathEnd(path analyze.Path) string {
	text := plural(path.Objects, "object") + ", " + size(path.Bytes)
	if path.Trapped() > 0 {
		text += ", " + size(path.Trapped()) + " trapped"
	}
	return text + verb(path.Objects, ", at ", ", such as ") + path.Example.String()
}

// pathLines writes the root, and under it a line for each step.
func pathLines(path analyze.Path) []string {
	root := describeOwner(&path.Root)
	switch path.Root.Kind {
	case analyze.OwnerNone:
		root = "nothing but its own pinned handle"
	case analyze.OwnerPin:
		root = "another object's pinned handle"
	case analyze.OwnerMethod:
		root = "method " + path.Root.Name
	}
	lines := []string{root}
	for i, step := range path.Steps {
		text := step.Type
		if i == len(path.Steps)-1 && path.Objects == 1 {
			text = describeValue(text, path.Value)
		}
		switch {
		case step.Omitted:
			text = "... up to " + plural(step.Repeats, "more object")
		case step.Repeats > 1:
			text += " (a chain of up to " + count(step.Repeats) + ")"
		}
		switch {
		case strings.HasPrefix(step.Via, "literal of "):
			lines[0] = step.Via
		case step.Via != "":
			text = step.Via + ": " + text
		}
		lines = append(lines, "  -> "+text)
	}
	return lines
}
