package phrase

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// NotRecorded is how every report says that the input lacks something.
const NotRecorded = "not recorded"

type integer interface {
	~int | ~int64 | ~uint32 | ~uint64
}

// Count writes 12345 as "12,345".
func Count[N integer](n N) string { return humanize.Comma(int64(n)) }

// Plural writes "1 pin" and "2 pins".
func Plural[N integer](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// Size writes bytes in decimal units, to three digits: "16 B", "4.11 kB", "12 MB".
func Size(bytes uint64) string {
	return scaled(float64(bytes), []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"})
}

// Duration writes a time to three digits: "850 µs", "20.1 ms", "75 s".
func Duration(d time.Duration) string {
	switch {
	case d >= 10*time.Minute:
		return d.Round(time.Second).String()
	case d < 0:
		return "-" + scaled(-float64(d), []string{"ns", "µs", "ms", "s"})
	case d == 0:
		return "0 s"
	}
	return scaled(float64(d), []string{"ns", "µs", "ms", "s"})
}

// scaled writes a value to three digits. Each unit is a thousand of the one before.
func scaled(value float64, units []string) string {
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	decimals := 0
	if value > 0 {
		decimals = max(0, 2-int(math.Floor(math.Log10(value))))
	}
	text := strconv.FormatFloat(value, 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text + " " + units[0]
}

// Percent writes a share of a whole. It never rounds a part that is there to 0%.
func Percent(part, whole uint64) string {
	if part == 0 || whole == 0 {
		return "0%"
	}
	share := 100 * float64(part) / float64(whole)
	if share < 1 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", share)
}

// Known formats a value that may not have been recorded, for a table's cell.
func Known[T any](value *T, format func(T) string) string {
	if value == nil {
		return render.Unknown
	}
	return format(*value)
}

// Change writes a difference with its sign.
func Change(before, after uint64, format func(uint64) string) string {
	switch {
	case after > before:
		return "+" + format(after-before)
	case after < before:
		return "-" + format(before-after)
	}
	return "0"
}
