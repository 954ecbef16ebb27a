package bulk

import (
	"runtime"
	"sync"
)

// leastPart is how many values are worth a goroutine.
const leastPart = 1 << 15

// InParts divides the numbers below n into ranges, and works on those side by side.
func InParts(n int, work func(first, end int)) {
	parts := min(runtime.GOMAXPROCS(0), n/leastPart+1)
	size := (n + parts - 1) / parts
	var workers sync.WaitGroup
	for first := size; first < n; first += size {
		workers.Go(func() { work(first, min(first+size, n)) })
	}
	work(0, size)
	workers.Wait()
}
