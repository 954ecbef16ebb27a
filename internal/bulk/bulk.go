// Package bulk allocates the arrays that have a value for each object of a heap.
package bulk

import (
	"sync/atomic"
	"unsafe"
)

// hugeFrom is the size at which an array holds at least one whole huge page.
const hugeFrom = 4 << 20

var beforeLarge atomic.Pointer[func(bytes uint64)]

// BeforeLarge has Make call a function before each large array, so that a program can
// end in good order where the allocation would crash it.
func BeforeLarge(check func(bytes uint64)) { beforeLarge.Store(&check) }

// Make is make([]T, n), on huge pages where the system offers them. Graph
// searches read such arrays at random, and with small pages they spend much of
// their time on page faults and address translation.
func Make[T any](n int) []T {
	var one T
	size := uintptr(n) * unsafe.Sizeof(one)
	if size < hugeFrom {
		return make([]T, n)
	}
	if check := beforeLarge.Load(); check != nil {
		(*check)(uint64(size))
	}
	values := make([]T, n)
	adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	return values
}
