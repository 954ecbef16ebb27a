// Package median finds the median of any number of values in bounded memory.
package median

import (
	"maps"
	"math/bits"
	"slices"
)

const (
	// exactValues is how many values are kept as they are.
	exactValues = 4096
	// keptBits is how many leading bits tell values apart after that, which
	// bounds the error at 1/256 and the buckets at 7,424.
	keptBits = 8
)

// A Sketch collects values. The zero value is empty.
type Sketch struct {
	count   uint64
	exact   []uint64
	buckets map[uint64]uint64 // counts, by the bucket's middle value
}

// Add adds a value.
func (s *Sketch) Add(value uint64) {
	if s.buckets == nil && len(s.exact) < exactValues {
		s.exact = append(s.exact, value)
		s.count++
		return
	}
	s.addToBucket(value, 1)
}

func (s *Sketch) addToBucket(value, count uint64) {
	if s.buckets == nil {
		s.buckets = make(map[uint64]uint64)
		for _, value := range s.exact {
			s.buckets[Round(value)]++
		}
		s.exact = nil
	}
	s.buckets[Round(value)] += count
	s.count += count
}

// Round returns the value that stands for this one in a sketch that is not exact.
func Round(value uint64) uint64 {
	dropped := bits.Len64(value) - keptBits
	if dropped <= 0 {
		return value
	}
	return value>>dropped<<dropped | 1<<(dropped-1)
}

// Merge adds the values of another sketch.
func (s *Sketch) Merge(other *Sketch) {
	for _, value := range other.exact {
		s.Add(value)
	}
	for value, count := range other.buckets {
		s.addToBucket(value, count)
	}
}

// Median returns the middle value, or the lower of two; 0 if there is none.
// It is exact up to 4,096 values, and within 0.4% beyond.
func (s *Sketch) Median() (value uint64, exact bool) {
	if s.count == 0 {
		return 0, true
	}
	below := (s.count - 1) / 2
	if s.buckets == nil {
		slices.Sort(s.exact)
		return s.exact[below], true
	}
	for _, value = range slices.Sorted(maps.Keys(s.buckets)) {
		if s.buckets[value] > below {
			break
		}
		below -= s.buckets[value]
	}
	return value, false
}
