package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

const defaultPaths = 10

// Paths shows retaining paths, of all live objects or of the pinned ones.
func Paths(out render.Output, result analyze.Paths, options analyze.PathOptions) error {
	all := result.Paths
	var leftOut int
	result.Paths, leftOut = render.Top(out, all, defaultPaths)
	return showAnswer(out, result, question{subject: result.Subject, topic: "paths"}, func(p *page) {
		if len(all) == 0 && options.AllObjects {
			p.Lead(render.Neutral, "No live object matches. A type is named in full, as in type=Shop.Order; type~Order matches any part of the name.")
			return
		}
		if len(all) == 0 {
			p.Lead(render.Neutral, "No object matches. Without --all, only the application's live pinned objects are traced.")
			return
		}
		p.Lead(render.Neutral, describePaths(all, *result.Objects, options.EveryOwner))
		for _, path := range result.Paths {
			p.path(path)
			if also := path.AlsoHeld; also.Objects > 0 && !options.EveryOwner {
				p.Note(describeAlsoHeld(*also, path.Objects))
			}
		}
		p.leftOut(leftOut, "path")
	})
}

func describePaths(paths []analyze.Path, objects uint64, everyOwner bool) string {
	var shared uint64
	owners := make(map[analyze.Owner]bool)
	for _, path := range paths {
		shared += path.AlsoHeld.Objects
		owners[path.Root] = true
	}
	text := fmt.Sprintf("%s %s alive by %s", phrase.Plural(objects, "object"), phrase.Verb(objects, "is kept", "are kept"), phrase.Plural(len(paths), "path"))
	switch {
	case everyOwner:
		return text + " from " + phrase.Plural(len(owners), "owner") + "."
	case shared == 0:
		return text + "."
	case shared == objects:
		return text + ", and by other owners too; --every-owner gives a path from each."
	}
	return fmt.Sprintf("%s, and %s of them by other owners too; --every-owner gives a path from each.", text, phrase.Count(shared))
}

func describeAlsoHeld(also analyze.AlsoHeld, objects uint64) string {
	owners := ownerList(also.Owners, also.MoreOwners)
	if also.Objects == objects {
		return "Also held by " + owners + "."
	}
	return fmt.Sprintf("%s of them %s also held by %s.", phrase.Count(also.Objects), phrase.Verb(also.Objects, "is", "are"), owners)
}

func (p *page) path(path analyze.Path) {
	p.Heading(phrase.PathEnd(path))
	p.Preformatted(pathLines(path, p.showsAll()))
}

// pathLines writes the root, and under it a line for each step.
func pathLines(path analyze.Path, whole bool) []string {
	root, steps := phrase.PathSteps(path, whole)
	lines := []string{root}
	for _, step := range steps {
		lines = append(lines, "  -> "+step)
	}
	return lines
}
