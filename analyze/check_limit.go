package analyze

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/internal/words"
)

// A Metric is a figure that a budget can limit. Stack pins count in none.
type Metric string

// The metrics.
const (
	MetricPinnedObjects Metric = "pinned_objects"
	MetricPinnedBytes   Metric = "pinned_bytes"
	// MetricTrappedBytes is the pins' blame.
	MetricTrappedBytes   Metric = "trapped_bytes"
	MetricPinnedLiterals Metric = "pinned_literals"
	// MetricOrphanPins counts pins, not objects.
	MetricOrphanPins Metric = "orphan_pins"
	// MetricPinAge is the age of the oldest pin, in nanoseconds.
	MetricPinAge Metric = "pin_age"
	// MetricObjectBytes is the size of all objects, pinned or not, garbage too, and
	// MetricFootprintBytes that of the heap. A budget's Where and Ignores narrow neither.
	MetricObjectBytes    Metric = "object_bytes"
	MetricFootprintBytes Metric = "footprint_bytes"
	// MetricErrorFindings is what a budget without limits holds to zero.
	MetricErrorFindings Metric = "error_findings"
)

// Metrics returns the metrics that a limit can name.
func Metrics() []Metric {
	return []Metric{
		MetricPinnedObjects, MetricPinnedBytes, MetricTrappedBytes, MetricPinnedLiterals, MetricOrphanPins, MetricPinAge,
		MetricObjectBytes, MetricFootprintBytes,
	}
}

// InBytes reports whether the metric is a size.
func (m Metric) InBytes() bool {
	return m == MetricPinnedBytes || m == MetricTrappedBytes || m.ofWholeHeap()
}

// ParseMetric reads a metric's name.
func ParseMetric(name string) (Metric, error) {
	if metric := Metric(strings.ToLower(strings.TrimSpace(name))); slices.Contains(Metrics(), metric) {
		return metric, nil
	}
	var names []string
	for _, metric := range Metrics() {
		names = append(names, string(metric))
	}
	return "", fmt.Errorf("there is no metric %q; use %s", name, words.Or(names))
}

func (m Metric) parseAmount(text string) (uint64, error) {
	switch {
	case m.InBytes():
		return words.ParseSize(text)
	case m == MetricPinAge:
		age, err := words.ParseDuration(text)
		return uint64(age), err
	}
	return words.ParseCount(text)
}

// A Limit is a ceiling on a metric, or on its growth over a baseline.
type Limit struct {
	Metric Metric
	Text   string // as it was typed
	Growth bool

	amount  uint64
	percent *big.Rat // of the baseline, in place of amount
}

// ParseLimit reads a ceiling such as "8MiB", or growth such as "+0" or "+10%".
func ParseLimit(metric Metric, text string) (limit Limit, err error) {
	limit = Limit{Metric: metric, Text: strings.TrimSpace(text)}
	text, limit.Growth = strings.CutPrefix(limit.Text, "+")
	switch number, unit, _ := words.SplitQuantity(text); {
	case unit == "%" && limit.Growth:
		limit.percent, _ = new(big.Rat).SetString(number)
	case strings.HasSuffix(text, "%"):
		err = fmt.Errorf("%q is not a limit; a percentage bounds growth, and is written like +10%% or +2.5%%", limit.Text)
	default:
		limit.amount, err = metric.parseAmount(text)
	}
	if err != nil {
		return Limit{}, fmt.Errorf("%s: %w", metric, err)
	}
	return limit, nil
}

func (l Limit) String() string { return string(l.Metric) + "=" + l.Text }

// unbounded is the upper bound of a figure that may be of any size.
const unbounded = math.MaxUint64

// allows returns the highest value that passes, given the baseline's.
func (l Limit) allows(baseline uint64) uint64 {
	if !l.Growth {
		return l.amount
	}
	base := new(big.Int).SetUint64(baseline)
	most := new(big.Int).SetUint64(l.amount)
	if l.percent != nil {
		most.Mul(base, l.percent.Num()).Quo(most, l.percent.Denom()).Quo(most, big.NewInt(100))
	}
	if !most.Add(most, base).IsUint64() {
		return unbounded
	}
	return most.Uint64()
}
