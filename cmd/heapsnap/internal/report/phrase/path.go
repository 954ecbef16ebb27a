package phrase

import "github.com/heapsnap/heapsnap/analyze"

// PathEnd sums up the objects that a path keeps alive.
func PathEnd(path analyze.Path) string {
	text := Plural(path.Objects, "object") + ", " + Size(path.Bytes)
	if path.Trapped() > 0 {
		text += ", " + Size(path.Trapped()) + " trapped"
	}
	return text + Verb(path.Objects, ", at ", ", such as ") + path.Example.String()
}

// PathSteps writes where a path starts, and each step from there to the object.
func PathSteps(path analyze.Path) (root string, steps []string) {
	root = pathRoot(path.Root)
	for i, step := range path.Steps {
		text := step.Type
		if i == len(path.Steps)-1 && path.Objects == 1 {
			text = Value(text, path.Value)
		}
		switch {
		case step.Omitted:
			text = "... up to " + Plural(step.Repeats, "more object")
		case step.Repeats > 1:
			text += " (a chain of up to " + Count(step.Repeats) + ")"
		}
		switch {
		case step.Literal:
			root = step.Via
		case step.Via != "":
			text = step.Via + ": " + text
		}
		steps = append(steps, text)
	}
	return root, steps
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
