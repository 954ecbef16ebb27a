// Package words reads the quantities that people type, and writes lists and
// shell words for messages.
package words

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Or joins a list as "a, b or c".
func Or(items []string) string { return join(items, " or ") }

// And joins a list as "a, b and c".
func And(items []string) string { return join(items, " and ") }

func join(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + last + items[len(items)-1]
}

// Shell quotes a word for this system's shells, if it needs it.
func Shell(word string) string {
	if inWindowsShell() {
		return windowsShell(word)
	}
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.,/:@%", r)
	}
	if word != "" && !strings.ContainsFunc(word, needsQuotes) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// FileArgument returns a file's name such that a command does not take it for a
// flag. The names of standard input and its parts, such as -@2, stay as they are.
func FileArgument(name string) string {
	isStdin := name == "-" || strings.HasPrefix(name, "-@") || strings.HasPrefix(name, "-::")
	if strings.HasPrefix(name, "-") && !isStdin {
		return "./" + name
	}
	return name
}

// A comma must group thousands: "1,5 MB" is refused, not read as 15 MB.
var quantity = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}(?:[,_]\d{3})+)(\.\d+)?[\s\x{a0}\x{202f}]*([\pL%]*)$`)

// SplitQuantity splits text such as "1,024.5 MB" into a plain number and a unit.
func SplitQuantity(text string) (number, unit string, ok bool) {
	parts := quantity.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return "", "", false
	}
	return strings.NewReplacer(",", "", "_", "").Replace(parts[1]) + parts[2], parts[3], true
}

// ParseSize reads "4096", "8MiB" or "1.5 GB". A kB is 1,000 bytes, a KiB 1,024.
func ParseSize(text string) (uint64, error) {
	number, unit, ok := SplitQuantity(text)
	if strings.EqualFold(unit, "bytes") {
		unit = ""
	}
	bytes, err := humanize.ParseBytes(number + unit)
	if !ok || err != nil || bytes >= 1<<62 || unit == "" && strings.Contains(number, ".") {
		return 0, fmt.Errorf("%q is not a size; write it like 4096, 8MiB or 1.5 GB", text)
	}
	return bytes, nil
}

// ParseCount reads "1000" or "1,000".
func ParseCount(text string) (uint64, error) {
	number, unit, ok := SplitQuantity(text)
	count, err := strconv.ParseUint(number, 10, 62)
	if !ok || unit != "" || err != nil {
		return 0, fmt.Errorf("%q is not a count; write a whole number, like 100", text)
	}
	return count, nil
}

// ParseDuration reads "500ms", "10 s" or "1h30m".
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.Join(strings.Fields(text), ""))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a time; write it like 500ms, 10s or 2h", text)
	}
	return d, nil
}
