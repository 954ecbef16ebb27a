package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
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

var ansiTones = [...]string{neutral: ansiBold, good: "1;32", caution: "1;33", bad: "1;31"}

type textRenderer struct {
	w       io.Writer
	color   bool
	started bool
	glued   bool // the next part follows a heading, with no blank line
}

func (r *textRenderer) lead(tone tone, text string) {
	r.separate()
	for _, line := range wrap(Inert(text), lineWidth) {
		fmt.Fprintln(r.w, r.styled(ansiTones[tone], line))
	}
}

func (r *textRenderer) heading(text string) {
	r.separate()
	fmt.Fprintln(r.w, r.styled(ansiBold, Inert(text)))
	r.glued = true
}

func (r *textRenderer) paragraph(text string) {
	r.separate()
	r.hanging("", 0, text)
}

func (r *textRenderer) note(text string) {
	for _, line := range wrap(Inert(text), lineWidth-2) {
		fmt.Fprintln(r.w, "  "+r.styled(ansiFaint, line))
	}
}

func (r *textRenderer) fields(rows ...field) {
	r.separate()
	nameWidth := 0
	for _, row := range rows {
		nameWidth = max(nameWidth, width(Inert(row.name)))
	}
	for _, row := range rows {
		r.hanging("  "+r.styled(ansiFaint, pad(Inert(row.name), nameWidth, false))+"  ", nameWidth+4, row.value)
	}
}

func (r *textRenderer) table(t table) {
	r.separate()
	lines := make([][]string, 1, len(t.rows)+1)
	widths := make([]int, len(t.columns))
	for i, c := range t.columns {
		lines[0] = append(lines[0], strings.ToUpper(Inert(c.title)))
		widths[i] = width(lines[0][i])
	}
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Inert(cell)
			widths[i] = max(widths[i], min(width(cells[i]), widestColumn))
		}
		lines = append(lines, cells)
	}
	for n, cells := range lines {
		for i := range cells {
			cells[i] = pad(cells[i], widths[i], t.columns[i].numeric)
		}
		line := strings.TrimRight(strings.Join(cells, "  "), " ")
		if n == 0 {
			line = r.styled(ansiFaint, line)
		}
		fmt.Fprintln(r.w, "  "+line)
	}
}

func (r *textRenderer) item(it item) {
	r.separate()
	fmt.Fprintln(r.w, "  "+r.styled(ansiTones[it.tone], Inert(it.label)))
	for _, text := range append([]string{it.text}, it.details...) {
		r.hanging("    ", 4, text)
	}
	if it.command != "" {
		fmt.Fprintln(r.w, "    "+r.styled(ansiCyan, "$ "+Inert(it.command)))
	}
}

func (r *textRenderer) preformatted(lines []string) {
	r.separate()
	for _, line := range lines {
		fmt.Fprintln(r.w, strings.TrimRight("  "+Inert(line), " "))
	}
}

func (r *textRenderer) separate() {
	if r.started && !r.glued {
		fmt.Fprintln(r.w)
	}
	r.started, r.glued = true, false
}

// hanging wraps text after a prefix that is indent columns wide.
func (r *textRenderer) hanging(prefix string, indent int, text string) {
	for _, line := range wrap(Inert(text), lineWidth-indent) {
		fmt.Fprintln(r.w, prefix+line)
		prefix = strings.Repeat(" ", indent)
	}
}

func (r *textRenderer) styled(code, text string) string {
	if !r.color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func width(text string) int { return utf8.RuneCountInString(text) }

func pad(text string, to int, alignRight bool) string {
	padding := strings.Repeat(" ", max(to-width(text), 0))
	if alignRight {
		return padding + text
	}
	return text + padding
}

// wrap breaks text into lines. A word that is too long keeps a line to itself.
func wrap(text string, limit int) []string {
	var lines []string
	for _, phrase := range phrases(text) {
		if last := len(lines) - 1; last >= 0 && width(lines[last])+1+width(phrase) <= limit {
			lines[last] += " " + phrase
		} else {
			lines = append(lines, phrase)
		}
	}
	return lines
}

// phrases splits text at the spaces where a line may break. What a reader would
// search for stays whole: "12 MB", "not recorded", "at least", "Foo class>>bar".
func phrases(text string) []string {
	var phrases []string
	previous := ""
	for word := range strings.SplitSeq(text, " ") {
		endsInDigit := previous != "" && previous[len(previous)-1] >= '0' && previous[len(previous)-1] <= '9'
		sticks := endsInDigit || previous == "not" || previous == "at" || previous == "heapsnap" || strings.HasPrefix(word, "class>>")
		if last := len(phrases) - 1; sticks && last >= 0 && len(phrases[last]) < widestColumn {
			phrases[last] += " " + word
		} else if word != "" {
			phrases = append(phrases, word)
		}
		previous = word
	}
	return phrases
}
