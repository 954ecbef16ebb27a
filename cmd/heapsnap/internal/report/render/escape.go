package render

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Inert returns text with its control characters spelt out, so that it stays on
// one line and cannot drive a terminal, and with no command to a CI runner in it.
func Inert(text string) string {
	text = spellControls(strings.ToValidUTF8(text, "\uFFFD"))
	if strings.Contains(text, "::") {
		text = lineCommand.ReplaceAllString(text, `$1:\x3a$2`)
	}
	return DisarmCommands(text, `\x23`)
}

var (
	// GitHub obeys ::error:: at the start of a line, where wrapping may put any word.
	lineCommand = regexp.MustCompile(`(^|[\s\pZ\p{Cf}])::(\pL)`)
	// GitHub, Azure and TeamCity obey ##[error], ##vso[ and ##teamcity[ anywhere in a line.
	inlineCommand = regexp.MustCompile(`##(\pL*\[)`)
	// In a job summary or a comment, @name notifies someone and #12 refers to an issue.
	mention = regexp.MustCompile(`((?:^|[^\pL\pN])@)([\pL\pN])|(#)(\d)`)
)

// DisarmCommands breaks each command that a CI runner would obey in the middle of
// a line, by writing one # of it in the format's own way.
func DisarmCommands(text, escapedHash string) string {
	if !strings.Contains(text, "##") {
		return text
	}
	return inlineCommand.ReplaceAllString(text, "#"+escapedHash+"$1")
}

func spellControls(text string) string {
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
	if strings.ContainsAny(text, "@#") {
		// A backslash does not stop a mention, but a space of no width does.
		text = mention.ReplaceAllString(text, "$1$3&#8203;$2$4")
	}
	if len(text) > 1 && strings.ContainsRune("#>", rune(text[0])) ||
		strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "+ ") || strings.HasPrefix(text, "--") {
		return `\` + text
	}
	return text
}
