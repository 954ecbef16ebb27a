package bulk

import (
	"runtime"
	"slices"
	"testing"
)

func TestReleaseDropsOnlyItsOwnPages(t *testing.T) {
	values := Make[uint32](hugeFrom)
	for i := range values {
		values[i] = 1
	}
	first, end := 1001, len(values)-1001
	Release(values[first:end])
	if slices.Contains(values[:first], 0) || slices.Contains(values[end:], 0) {
		t.Error("values outside the released part were lost")
	}
	if runtime.GOOS == "linux" && values[len(values)/2] != 0 {
		t.Error("the pages were kept")
	}
	Release(values[:0])
	Release[uint32](nil)
}

func TestGrowKeepsTheValues(t *testing.T) {
	var values []int
	for i := range releaseFrom {
		values = Grow(values, 3)
		if cap(values)-len(values) < 3 {
			t.Fatalf("no room after %d values", i)
		}
		values = append(values, i)
	}
	for i, value := range values {
		if value != i {
			t.Fatalf("value %d became %d", i, value)
		}
	}
}

func TestInPartsCoversEachNumberOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for _, n := range []int{0, 1, partSize, 5*partSize + 1} {
		visits := make([]int, n)
		InParts(n, func(first, end int) {
			for i := first; i < end; i++ {
				visits[i]++
			}
		})
		if slices.ContainsFunc(visits, func(count int) bool { return count != 1 }) {
			t.Errorf("of %d numbers, some did not come once", n)
		}
	}
}

func TestPartsStartAtMultiplesOfTheirSize(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	ends := make([]int, 10)
	InPartsOf(4, len(ends), func(first, end int) { ends[first] = end })
	if want := []int{0: 4, 4: 8, 8: 10, 9: 0}; !slices.Equal(ends, want) {
		t.Errorf("the ends, by start, are %v, and not %v", ends, want)
	}
}

func TestAPipelineGivesJobsBackInOrder(t *testing.T) {
	type job struct{ number, square int }
	pipeline, jobs := Pipeline[job]{}, make(map[*job]bool)
	for started, taken := 0, 0; taken < 1000; taken++ {
		for ; started < 1000 && !pipeline.Full(); started++ {
			next := pipeline.Spare()
			next.number, jobs[next] = started, true
			// The sizes mix jobs that get a goroutine with jobs that do not.
			pipeline.Start(next, started%3*1000, func(j *job) { j.square = j.number * j.number })
		}
		if got := pipeline.Next().square; got != taken*taken {
			t.Fatalf("job %d gave %d", taken, got)
		}
	}
	if !pipeline.Empty() || len(jobs) > Workers()+1 {
		t.Errorf("it made %d jobs, and Empty is %v", len(jobs), pipeline.Empty())
	}
}

func TestLoadAheadGivesEachRangeInOrder(t *testing.T) {
	const size = 200
	var pipeline Pipeline[[2]int]
	for _, n := range []int{0, 1, size, 50*size + 1} {
		taken := 0
		pipeline.LoadAhead(size, n, func(job *[2]int, first, end int) { *job = [2]int{first, end} }, func(job *[2]int) {
			if want := [2]int{taken, min(taken+size, n)}; *job != want {
				t.Fatalf("of %d numbers, got the range %v, want %v", n, *job, want)
			}
			taken = job[1]
		})
		if taken != n {
			t.Errorf("%d of %d numbers were taken", taken, n)
		}
	}
}
