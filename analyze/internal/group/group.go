// Package group splits and sifts lists, as every stage of the analysis must.
package group

import (
	"iter"
	"slices"
)

// Runs yields the stretches of consecutive items that have the same key.
func Runs[List ~[]T, T any, K comparable](items List, key func(T) K) iter.Seq[List] {
	return func(yield func(List) bool) {
		for rest := items; len(rest) > 0; {
			n, first := 1, key(rest[0])
			for n < len(rest) && key(rest[n]) == first {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// By splits items by a key, in the order in which the keys first occur. If all have
// one key, the only part is the list itself, so the parts must not be changed.
func By[List ~[]T, T any, K comparable](items List, key func(T) K) (keys []K, parts []List) {
	// The parts are counted first, so that they can share one array that never grows.
	var counts, partOf []int // partOf stays nil while all are in part 0
	index, part := make(map[K]int), 0
	for i, item := range items {
		if k := key(item); i == 0 || k != keys[part] { // neighbours are mostly alike
			var seen bool
			if part, seen = index[k]; !seen {
				part, index[k] = len(keys), len(keys)
				keys, counts = append(keys, k), append(counts, 0)
			}
		}
		counts[part]++
		if part > 0 {
			if partOf == nil {
				partOf = make([]int, len(items))
			}
			partOf[i] = part
		}
	}
	if len(keys) == 1 {
		return keys, []List{slices.Clip(items)}
	}
	room := make(List, len(items))
	for _, count := range counts {
		parts, room = append(parts, room[:0:count]), room[count:]
	}
	for i, item := range items {
		parts[partOf[i]] = append(parts[partOf[i]], item)
	}
	return keys, parts
}

// Share returns the i-th of n even shares of some bytes. The shares add up exactly.
func Share(bytes uint64, i, n int) uint64 {
	share := bytes / uint64(n)
	if uint64(i) < bytes%uint64(n) {
		share++
	}
	return share
}
