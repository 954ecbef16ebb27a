package bulk

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// partSize is how many values are worth a turn of a core.
const partSize = 1 << 16

// InParts divides the numbers below n into ranges, and shares those out among all cores.
// A core that has other work takes fewer.
func InParts(n int, work func(first, end int)) {
	var taken atomic.Int64
	takeParts := func() {
		for first := taken.Add(partSize) - partSize; first < int64(n); first = taken.Add(partSize) - partSize {
			work(int(first), int(min(first+partSize, int64(n))))
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, (n-1)/partSize) {
		others.Go(takeParts)
	}
	takeParts()
	others.Wait()
}
