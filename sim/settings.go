package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/internal/words"
)

// A Setting is a value that changes a scenario.
type Setting struct {
	Key     string `json:"key"`
	Default string `json:"default"`
	Help    string `json:"help"`
	// Choices lists the values of a setting that has only a few.
	Choices []string `json:"choices,omitempty"`
}

// A form declares settings, and reads their values as it goes.
type form struct {
	given    []string // KEY=VALUE; the last one for a key counts
	declared []Setting
	changed  []string // those that differ from their defaults
	err      error
}

func (f *form) text(s Setting) string {
	f.declared = append(f.declared, s)
	for _, assignment := range slices.Backward(f.given) {
		if value, found := strings.CutPrefix(assignment, s.Key+"="); found {
			if value != s.Default {
				f.changed = append(f.changed, assignment)
			}
			return value
		}
	}
	return s.Default
}

func (f *form) refuse(key, value, wanted string) {
	if f.err == nil {
		f.err = fmt.Errorf("%s cannot be %q; use %s", key, value, wanted)
	}
}

// choice declares a setting with a few values.
func (f *form) choice(key, initial, help string, choices ...string) string {
	value := f.text(Setting{key, initial, help, choices})
	if !slices.Contains(choices, value) {
		f.refuse(key, value, words.Or(choices))
	}
	return value
}

// count declares a whole number, which may be written as 5000000, 5,000,000 or 5M.
func (f *form) count(key string, initial, least, most int, help string) int {
	value := f.text(Setting{Key: key, Default: strconv.Itoa(initial), Help: help})
	digits, unit := value, uint64(1)
	if rest, found := strings.CutSuffix(digits, "M"); found {
		digits, unit = rest, 1_000_000
	} else if rest, found := strings.CutSuffix(digits, "k"); found {
		digits, unit = rest, 1000
	}
	n, err := words.ParseCount(digits)
	if err != nil || n > uint64(most)/unit || n*unit < uint64(least) {
		f.refuse(key, value, fmt.Sprintf("a whole number from %d to %d", least, most))
		return initial
	}
	return int(n * unit)
}

func (f *form) size(key string, initial, least, most uint64, help string) uint64 {
	value := f.text(Setting{Key: key, Default: sizeText(initial), Help: help})
	n, err := words.ParseSize(value)
	if err != nil || n < least || n > most {
		f.refuse(key, value, fmt.Sprintf("a size from %s to %s", sizeText(least), sizeText(most)))
		return initial
	}
	return n
}

// length declares the size of an object.
func (f *form) length(key string, initial, least uint64, help string) int {
	return int(f.size(key, initial, least, maxObjectBytes, help))
}

func (f *form) duration(key string, initial time.Duration, help string) time.Duration {
	value := f.text(Setting{Key: key, Default: initial.String(), Help: help})
	d, err := words.ParseDuration(value)
	if err != nil || d <= 0 {
		f.refuse(key, value, "a time such as 250ms or 2s")
		return initial
	}
	return d
}

func (f *form) snapshots() int { return f.count("snapshots", 4, 1, 100_000, "snapshots to take") }

// check returns the first mistake, once every setting is declared.
func (f *form) check(scenario string) error {
	keys := make([]string, len(f.declared))
	for i, s := range f.declared {
		keys[i] = s.Key
	}
	for _, assignment := range f.given {
		key, _, hasValue := strings.Cut(assignment, "=")
		switch {
		case !slices.Contains(keys, key):
			return fmt.Errorf("%s has no setting %q; use %s", scenario, key, words.Or(keys))
		case !hasValue:
			return fmt.Errorf("%s needs a value; write %[1]s=VALUE", key)
		}
	}
	return f.err
}

// sizeText writes a size exactly, in the largest unit that divides it.
func sizeText(bytes uint64) string {
	unit := ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return strconv.FormatUint(bytes, 10) + unit
}
