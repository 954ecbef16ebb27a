package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

const defaultPaths = 10

// Paths shows retaining paths, of all live objects or of the pinned ones.
func Paths(out render.Output, result analyze.Paths, allObjects bool) error {
	all := result.Paths
	var leftOut int
	result.Paths, leftOut = render.Top(out, all, defaultPaths)
	return showAnswer(out, result, question{subject: result.Subject, topic: "paths"}, func(p *page) {
		if len(all) == 0 && allObjects {
			p.Lead(render.Neutral, "No live object matches.")
			return
		}
		if len(all) == 0 {
			p.Lead(render.Neutral, "No object matches. Without --all, only the application's live pinned objects are traced.")
			return
		}
		var objects uint64
		for _, path := range all {
			objects += path.Objects
		}
		p.Lead(render.Neutral,
			fmt.Sprintf("%s %s alive by %s.",
				phrase.Plural(objects, "object"), phrase.Verb(objects, "is kept", "are kept"), phrase.Plural(len(all), "path")))
		for _, path := range result.Paths {
			p.path(path)
		}
		p.leftOut(leftOut, "path")
	})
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
