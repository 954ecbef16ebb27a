package snapshot

// A pipeline works on jobs side by side, and gives them back in order. It has
// no goroutine while it has no work, so it needs no closing.
type pipeline[J any] struct {
	running []runningJob[J]
	idle    []*J
}

type runningJob[J any] struct {
	job  *J
	done chan struct{}
}

// spare returns a job to fill. It may be a used one, with its buffers.
func (p *pipeline[J]) spare() *J {
	if len(p.idle) == 0 {
		return new(J)
	}
	job := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return job
}

// start begins the work on a job of so many bytes.
func (p *pipeline[J]) start(job *J, bytes int, work func(*J)) {
	const worthAGoroutine = 128
	done := make(chan struct{})
	p.running = append(p.running, runningJob[J]{job, done})
	if bytes < worthAGoroutine {
		work(job)
		close(done)
		return
	}
	go func() {
		work(job)
		close(done)
	}()
}

func (p *pipeline[J]) empty() bool { return len(p.running) == 0 }
func (p *pipeline[J]) full() bool  { return len(p.running) > workers() }

// next waits for the oldest job, which is the caller's until it calls spare.
func (p *pipeline[J]) next() *J {
	oldest := p.running[0]
	<-oldest.done
	p.running = p.running[1:]
	p.idle = append(p.idle, oldest.job)
	return oldest.job
}
