package render

import (
	"fmt"
	"io"
	"strings"
)

// markdownPage writes GitHub-flavoured Markdown.
type markdownPage struct {
	w       io.Writer
	started bool
}

func (p *markdownPage) Lead(_ Tone, text string) { p.block("**" + inertMarkdown(text) + "**") }

func (p *markdownPage) Heading(text string) { p.block("### " + inertMarkdown(text)) }

func (p *markdownPage) Paragraph(text string) { p.block(inertMarkdown(text)) }

func (p *markdownPage) Note(text string) { p.Paragraph(text) }

func (p *markdownPage) Fields(rows ...Field) {
	var lines []string
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("- **%s**: %s", inertMarkdown(row.Name), inertMarkdown(row.Value)))
	}
	p.block(lines...)
}

func (p *markdownPage) Table(t Table) {
	var titles, rules []string
	for _, c := range t.Columns {
		titles = append(titles, c.Title)
		if c.Numeric {
			rules = append(rules, "---:")
		} else {
			rules = append(rules, "---")
		}
	}
	lines := []string{markdownRow(titles), "| " + strings.Join(rules, " | ") + " |"}
	for _, row := range t.Rows {
		lines = append(lines, markdownRow(row))
	}
	p.block(lines...)
}

func markdownRow(cells []string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + inertMarkdown(cell) + " ")
	}
	return b.String() + "|"
}

func (p *markdownPage) Item(it Item) {
	p.block("**" + inertMarkdown(it.Label) + "**: " + inertMarkdown(it.Text))
	if len(it.Listing) > 0 {
		p.Preformatted(it.Listing)
	}
	for _, detail := range it.Details {
		p.Paragraph(detail)
	}
	if it.Command != "" {
		p.Preformatted([]string{it.Command})
	}
}

// Preformatted uses a fence that no line can close.
func (p *markdownPage) Preformatted(lines []string) {
	fence := "```"
	inert := make([]string, len(lines))
	for i, line := range lines {
		inert[i] = Inert(line)
		for strings.Contains(inert[i], fence) {
			fence += fence
		}
	}
	p.block(fence, strings.Join(inert, "\n"), fence)
}

func (p *markdownPage) block(lines ...string) {
	if p.started {
		fmt.Fprintln(p.w)
	}
	p.started = true
	fmt.Fprintln(p.w, strings.Join(lines, "\n"))
}
