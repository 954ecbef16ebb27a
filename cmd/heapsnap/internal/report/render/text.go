package render

import (
	"fmt"
	"io"
	"strings"
)

// lineWidth is fixed, so that the same input gives the same bytes everywhere.
const lineWidth = 80

// widestColumn keeps one very long name from padding every row to its length.
const widestColumn = 60

const (
	ansiBold  = "1"
	ansiFaint = "2"
	ansiCyan  = "36"
)

var ansiTones = [...]string{Neutral: ansiBold, Good: "1;32", Caution: "1;33", Bad: "1;31"}

// textPage writes for a terminal.
type textPage struct {
	w            io.Writer
	color        bool
	started      bool
	afterHeading bool // so no blank line comes before the next part
}

func (p *textPage) Lead(tone Tone, text string) {
	p.separate()
	for _, line := range wrap(Inert(text), lineWidth) {
		fmt.Fprintln(p.w, p.styled(ansiTones[tone], line))
	}
}

func (p *textPage) Heading(text string) {
	p.separate()
	fmt.Fprintln(p.w, p.styled(ansiBold, Inert(text)))
	p.afterHeading = true
}

func (p *textPage) Paragraph(text string) {
	p.separate()
	p.hanging("", 0, text)
}

func (p *textPage) Note(text string) {
	for _, line := range wrap(Inert(text), lineWidth-2) {
		fmt.Fprintln(p.w, "  "+p.styled(ansiFaint, line))
	}
}

func (p *textPage) Fields(rows ...Field) {
	p.separate()
	nameWidth := 0
	for _, row := range rows {
		nameWidth = max(nameWidth, width(Inert(row.Name)))
	}
	for _, row := range rows {
		p.hanging("  "+p.styled(ansiFaint, AlignLeft(Inert(row.Name), nameWidth))+"  ", nameWidth+4, row.Value)
	}
}

func (p *textPage) Table(t Table) {
	p.separate()
	lines := make([][]string, 1, len(t.Rows)+1)
	widths := make([]int, len(t.Columns))
	for i, c := range t.Columns {
		lines[0] = append(lines[0], strings.ToUpper(Inert(c.Title)))
		widths[i] = width(lines[0][i])
	}
	for _, row := range t.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Inert(cell)
			widths[i] = max(widths[i], min(width(cells[i]), widestColumn))
		}
		lines = append(lines, cells)
	}
	for n, cells := range lines {
		for i := range cells {
			if t.Columns[i].Numeric {
				cells[i] = alignRight(cells[i], widths[i])
			} else {
				cells[i] = AlignLeft(cells[i], widths[i])
			}
		}
		line := strings.TrimRight(strings.Join(cells, "  "), " ")
		if n == 0 {
			line = p.styled(ansiFaint, line)
		}
		fmt.Fprintln(p.w, "  "+line)
	}
}

func (p *textPage) Item(it Item) {
	p.separate()
	fmt.Fprintln(p.w, "  "+p.styled(ansiTones[it.Tone], Inert(it.Label)))
	p.hanging("    ", 4, it.Text)
	for _, line := range it.Listing {
		fmt.Fprintln(p.w, "      "+Inert(line))
	}
	for _, text := range it.Details {
		p.hanging("    ", 4, text)
	}
	if it.Command != "" {
		fmt.Fprintln(p.w, "    "+p.styled(ansiCyan, "$ "+Inert(it.Command)))
	}
}

func (p *textPage) Preformatted(lines []string) {
	p.separate()
	for _, line := range lines {
		fmt.Fprintln(p.w, strings.TrimRight("  "+Inert(line), " "))
	}
}

// separate puts a blank line between two parts.
func (p *textPage) separate() {
	if p.started && !p.afterHeading {
		fmt.Fprintln(p.w)
	}
	p.started, p.afterHeading = true, false
}

// hanging wraps text after a prefix that is indent columns wide.
func (p *textPage) hanging(prefix string, indent int, text string) {
	for _, line := range wrap(Inert(text), lineWidth-indent) {
		fmt.Fprintln(p.w, prefix+line)
		prefix = strings.Repeat(" ", indent)
	}
}

func (p *textPage) styled(code, text string) string {
	if !p.color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
