package graph

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel divides the numbers below n into parts of a size, and shares those out
// among all cores. The parts are the same however many cores there are.
func inParallel(n, size int, work func(first, end int)) {
	var next atomic.Int64
	takeParts := func() {
		for {
			first := int(next.Add(int64(size))) - size
			if first >= n {
				return
			}
			work(first, min(first+size, n))
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, (n-1)/size) {
		others.Go(takeParts)
	}
	takeParts()
	others.Wait()
}
