package bulk

import "runtime"

// Workers is how many jobs are worth running side by side.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// A Pipeline works on jobs side by side, and gives them back in order. It has
// no goroutine while it has no work, so it needs no closing.
type Pipeline[J any] struct {
	// Extra is how many more jobs it takes than keep the cores busy. Short jobs need
	// some, so that no core falls asleep between two.
	Extra int

	running []runningJob[J]
	idle    []*J
}

type runningJob[J any] struct {
	job  *J
	done chan struct{}
}

// Spare returns a job to fill. It may be a used one, with its buffers.
func (p *Pipeline[J]) Spare() *J {
	if len(p.idle) == 0 {
		return new(J)
	}
	job := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return job
}

// Start begins the work on a job of so many bytes or objects.
func (p *Pipeline[J]) Start(job *J, size int, work func(*J)) {
	const worthAGoroutine = 128
	done := make(chan struct{})
	p.running = append(p.running, runningJob[J]{job, done})
	if size < worthAGoroutine {
		work(job)
		close(done)
		return
	}
	go func() {
		work(job)
		close(done)
	}()
}

// Empty reports whether all jobs have been given back.
func (p *Pipeline[J]) Empty() bool { return len(p.running) == 0 }

// Full reports whether another job would only wait.
func (p *Pipeline[J]) Full() bool { return len(p.running) > Workers()+p.Extra }

// Next waits for the oldest job, which is the caller's until it calls Spare.
func (p *Pipeline[J]) Next() *J {
	oldest := p.running[0]
	<-oldest.done
	p.running = p.running[1:]
	p.idle = append(p.idle, oldest.job)
	return oldest.job
}
