// Package bulk allocates the arrays that have a value for each object of a heap.
package bulk

import "unsafe"

// hugeFrom is the size at which an array holds at least one whole huge page.
const hugeFrom = 4 << 20

// Make is make([]T, n), on huge pages where the system offers them. Graph
// searches read such arrays at random, and with small pages they spend much of
// their time on page faults and address translation.
func Make[T any](n int) []T {
	values := make([]T, n)
	var one T
	if size := uintptr(n) * unsafe.Sizeof(one); size >= hugeFrom {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
	return values
}
