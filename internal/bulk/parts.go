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
func InParts(n int, work func(first, end int)) { InPartsOf(partSize, n, work) }

// InPartsOf is InParts with ranges that each begin at a multiple of a size.
func InPartsOf(size, n int, work func(first, end int)) {
	step := int64(size)
	var taken atomic.Int64
	takeParts := func() {
		for first := taken.Add(step) - step; first < int64(n); first = taken.Add(step) - step {
			work(int(first), int(min(first+step, int64(n))))
		}
	}
	var others sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, (n-1)/size) {
		others.Go(takeParts)
	}
	takeParts()
	others.Wait()
}
