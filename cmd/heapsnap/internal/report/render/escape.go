package render

import (
	"fmt"
	"strings"
	"unicode"
)

// Inert returns text with its control characters spelt out, so that it stays on
// one line and cannot drive a terminal.
func Inert(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, IsControl) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\r':
			b.WriteString(`\r`)
		case r == '\t':
			b.WriteString(`\t`)
		case !IsControl(r):
			b.WriteRune(r)
		case r < 0x80:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

// IsControl reports whether a character must be escaped. It also counts those
// that reorder text or break lines, and the two that XML forbids.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF ||
		r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// The last two keep a renderer from making links of addresses.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", `*`, `\*`, `_`, `\_`, `[`, `\[`, `]`, `\]`, `|`, `\|`, `~`, `\~`, `$`, `\$`,
	`<`, `&lt;`, `&`, `&amp;`, `://`, `\://`, `www.`, `www\.`,
)

func inertMarkdown(text string) string {
	text = markdownEscaper.Replace(strings.TrimLeft(Inert(text), " "))
	if len(text) > 1 && strings.ContainsRune("#>", rune(text[0])) ||
		strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "+ ") || strings.HasPrefix(text, "--") {
		return `\` + text
	}
	return text
}
