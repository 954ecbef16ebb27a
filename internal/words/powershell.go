package words

import (
	"os"
	"regexp"
	"runtime"
	"strings"
)

// A suggested command must mean the same in PowerShell and in cmd. Both know double
// quotes. Within them PowerShell also gives a meaning to ` and to $name, and the backtick
// that takes it away is an ordinary character to cmd. So a selector, where .NET's names
// make such characters common, accepts them escaped too: see Unescape.

var (
	// Windows PowerShell splits a bare flag at a dot or a colon, and takes a bare 0x10 or 1kb for a number.
	plainInWindows = regexp.MustCompile(`^(-[\pL\pN-]*|[\pL_./\\][\pL\pN_+=./\\:@~-]*|[1-9]\d*)$`)

	specialToPowerShell = regexp.MustCompile("[`“”„]|\\$[\\pL\\pN_{(?^$:]")
	escapedByBacktick   = regexp.MustCompile("`([`“”„$])")
	// A program takes backslashes before a quote for escapes.
	beforeQuote = regexp.MustCompile(`(\\*)("|$)`)
)

// inWindowsShell is false under Git's bash and MSYS2, which are POSIX shells.
func inWindowsShell() bool { return runtime.GOOS == "windows" && os.Getenv("MSYSTEM") == "" }

// windowsShell quotes a word for PowerShell and cmd, if it needs it.
func windowsShell(word string) string {
	if plainInWindows.MatchString(word) {
		return word
	}
	word = specialToPowerShell.ReplaceAllStringFunc(word, func(special string) string {
		return "`" + strings.Replace(special, "$$", "$`$", 1)
	})
	return `"` + beforeQuote.ReplaceAllString(word, "$1$1$2$2") + `"`
}

// Unescape takes out the backticks that were meant for PowerShell, from a word that came
// through cmd. No name of a runtime has two in a row. Elsewhere it changes nothing.
func Unescape(word string) string {
	if inWindowsShell() {
		return windowsUnescape(word)
	}
	return word
}

func windowsUnescape(word string) string { return escapedByBacktick.ReplaceAllString(word, "$1") }
