package report

import (
	"fmt"
	"io"
	"strings"
)

// markdownRenderer writes GitHub-flavoured Markdown.
type markdownRenderer struct {
	w       io.Writer
	started bool
}

func (r *markdownRenderer) lead(_ tone, text string) { r.block("**" + inertMarkdown(text) + "**") }
func (r *markdownRenderer) heading(text string)      { r.block("### " + inertMarkdown(text)) }
func (r *markdownRenderer) paragraph(text string)    { r.block(inertMarkdown(text)) }
func (r *markdownRenderer) note(text string)         { r.paragraph(text) }

func (r *markdownRenderer) fields(rows ...field) {
	var lines []string
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("- **%s**: %s", inertMarkdown(row.name), inertMarkdown(row.value)))
	}
	r.block(lines...)
}

func (r *markdownRenderer) table(t table) {
	var titles, rules []string
	for _, c := range t.columns {
		titles = append(titles, c.title)
		if c.numeric {
			rules = append(rules, "---:")
		} else {
			rules = append(rules, "---")
		}
	}
	lines := []string{markdownRow(titles), "| " + strings.Join(rules, " | ") + " |"}
	for _, row := range t.rows {
		lines = append(lines, markdownRow(row))
	}
	r.block(lines...)
}

func markdownRow(cells []string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + inertMarkdown(cell) + " ")
	}
	return b.String() + "|"
}

func (r *markdownRenderer) item(it item) {
	r.block("**" + inertMarkdown(it.label) + "**: " + inertMarkdown(it.text))
	for _, detail := range it.details {
		r.paragraph(detail)
	}
	if it.command != "" {
		r.preformatted([]string{it.command})
	}
}

// preformatted uses a fence that no line can close.
func (r *markdownRenderer) preformatted(lines []string) {
	fence := "```"
	inert := make([]string, len(lines))
	for i, line := range lines {
		inert[i] = Inert(line)
		for strings.Contains(inert[i], fence) {
			fence += fence
		}
	}
	r.block(fence, strings.Join(inert, "\n"), fence)
}

func (r *markdownRenderer) block(lines ...string) {
	if r.started {
		fmt.Fprintln(r.w)
	}
	r.started = true
	fmt.Fprintln(r.w, strings.Join(lines, "\n"))
}
