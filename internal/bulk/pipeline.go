package bulk

import "runtime"

// Workers is how many jobs are worth running side by side. More than eight would only
// wait for the goroutine that makes or takes them.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// A Pipeline works on jobs side by side, and gives them back in order. It has
// no goroutine while it has no work, so it needs no closing.
type Pipeline[J any] struct {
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
func (p *Pipeline[J]) Full() bool { return len(p.running) > Workers() }

// Next waits for the oldest job, which is the caller's until it calls Spare.
func (p *Pipeline[J]) Next() *J {
	oldest := p.running[0]
	<-oldest.done
	p.running = p.running[1:]
	p.idle = append(p.idle, oldest.job)
	return oldest.job
}

// LoadAhead divides the numbers below n into ranges of a size. All cores load those into
// jobs, while the caller's goroutine takes the jobs in order.
func (p *Pipeline[J]) LoadAhead(size, n int, load func(job *J, first, end int), take func(*J)) {
	// Loading is quick, so a few more jobs keep a core from falling asleep between two.
	const extraJobs = 2
	for started := 0; started < n || !p.Empty(); {
		for started < n && len(p.running) <= Workers()+extraJobs {
			first, end := started, min(started+size, n)
			p.Start(p.Spare(), end-first, func(job *J) { load(job, first, end) })
			started = end
		}
		take(p.Next())
	}
}
