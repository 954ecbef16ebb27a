// Package group splits and sifts lists, as every stage of the analysis must.
package group

import "iter"

// Runs yields the stretches of consecutive items that have the same key.
func Runs[List ~[]T, T any, K comparable](items List, key func(T) K) iter.Seq[List] {
	return func(yield func(List) bool) {
		for rest := items; len(rest) > 0; {
			n := 1
			for n < len(rest) && key(rest[n]) == key(rest[0]) {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// By splits items by a key, in the order in which the keys first occur.
func By[List ~[]T, T any, K comparable](items List, key func(T) K) (keys []K, parts []List) {
	index := make(map[K]int)
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k] = len(keys), len(keys)
			keys, parts = append(keys, k), append(parts, nil)
		}
		parts[i] = append(parts[i], item)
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
