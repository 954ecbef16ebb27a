// Package bulk allocates and releases the arrays that have a value for each object of a
// heap, and shares the work on them among the cores.
package bulk

import (
	"os"
	"sync/atomic"
	"unsafe"
)

// hugeFrom is the size at which an array holds at least one whole huge page.
const hugeFrom = 4 << 20

// releaseFrom is the size at which an array is worth a system call.
const releaseFrom = 256 << 10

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
	adviseHugePages(wholePages(values))
	return values
}

// Release gives the memory of an array that is no longer needed back to the system at
// once. Go's collector would get to it only after the next stage had taken its own.
// The array must hold no pointers, and what it holds afterwards is undefined.
func Release[T any](values []T) {
	if pages := wholePages(values); len(pages) >= releaseFrom {
		dropPages(pages)
	}
}

// wholePages returns the pages that hold nothing but an array's values.
func wholePages[T any](values []T) []byte {
	var one T
	start := unsafe.Pointer(unsafe.SliceData(values))
	memory := unsafe.Slice((*byte)(start), uintptr(len(values))*unsafe.Sizeof(one))
	page := os.Getpagesize()
	memory = memory[min(int(-uintptr(start)%uintptr(page)), len(memory)):]
	return memory[:len(memory)/page*page]
}
