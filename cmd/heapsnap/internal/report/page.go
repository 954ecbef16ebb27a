// Package report turns each command's result into a page: it chooses what to say,
// in what order, and how many rows. There is one file for each report.
//
// A report cuts its lists to the rows that --top allows, and hands the result to
// show, which writes it as JSON or else has the report describe it to a page.
//
// The packages below this one do the rest:
//   - render writes pages and JSON, and escapes their text;
//   - phrase has the sentences that several reports share;
//   - htmlpage writes the HTML pages of analyze and diff;
//   - dump prints a capture's records.
package report

import (
	"bufio"
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// A page is a render.Page with the parts that several reports share.
type page struct {
	render.Page
	out render.Output
}

func newPage(out render.Output) *page { return &page{render.NewPage(out), out} }

// leftOut says that a list was cut. The noun is singular.
func (p *page) leftOut(rows int, noun string) {
	if rows > 0 {
		p.Note(fmt.Sprintf("... and %s; --top 0 shows all.", phrase.Plural(rows, "more "+noun)))
	}
}

func (p *page) notes(texts []string) {
	for _, text := range texts {
		p.Paragraph(text)
	}
}

// defaultRows is how many rows a table shows without --top.
const defaultRows = 20

// show writes a result as JSON, or else the page that describe makes of it.
func show[T any](out render.Output, result T, describe func(*page)) error {
	if out.Format == render.JSON {
		return render.WriteJSON(out.Writer, result)
	}
	w := bufio.NewWriter(out.Writer)
	out.Writer = w
	describe(newPage(out))
	return w.Flush()
}

// A question is what a report asks of a snapshot.
type question struct {
	subject analyze.Subject
	topic   string // a plural noun, such as "pins"
	// partialOK means that an incomplete snapshot gives a useful lower bound.
	partialOK bool
}

// showAnswer is show for a report on one snapshot. If the input cannot answer the
// question, the page says why, and nothing else.
func showAnswer[T any](out render.Output, result T, q question, describe func(*page)) error {
	return show(out, result, func(p *page) {
		switch s := q.subject.Snapshot; {
		case s == nil:
			p.Lead(render.Bad, "The input has no heap snapshot, so its "+q.topic+" are unknown.")
		case !s.Complete && !q.partialOK:
			p.Lead(render.Bad, "The snapshot is incomplete, so its "+q.topic+" are unknown.")
		default:
			p.markIncomplete(q.subject.Status)
			describe(p)
		}
	})
}

func (p *page) markIncomplete(status analyze.Status) {
	if !status.Complete {
		p.Lead(render.Caution, phrase.IncompleteInput)
	}
}

// showsAll reports whether the user asked, with --top 0, for nothing to be left out.
func (p *page) showsAll() bool { return p.out.TopSet && p.out.Top == 0 }
