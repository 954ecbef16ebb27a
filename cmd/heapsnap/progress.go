package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	progressDelay    = time.Second
	progressInterval = 200 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// progress keeps one line up to date on a terminal, once work has taken a second.
type progress struct {
	done, total atomic.Int64

	mu       sync.Mutex
	terminal io.Writer // nil while stopped
	activity string
	since    time.Time
	drawn    bool
	timer    *time.Timer
}

// working says what the command is doing, until its report or the next call.
func (a *app) working(activity string) {
	if !isTerminal(a.stderr) {
		return
	}
	p := &a.progress
	p.update(0, 0)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.activity = activity
	if p.terminal == nil {
		p.terminal, p.since, p.timer = a.stderr, time.Now(), time.AfterFunc(progressDelay, p.draw)
	}
}

func (p *progress) update(done, total int64) {
	p.done.Store(done)
	p.total.Store(total)
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal == nil {
		return
	}
	share := ""
	if done, total := p.done.Load(), p.total.Load(); done < total {
		share = fmt.Sprintf(" %d%%", 100*done/total)
	}
	fmt.Fprintf(p.terminal, "%s%s...%s (%.0f s)", eraseLine, p.activity, share, time.Since(p.since).Seconds())
	p.drawn = true
	p.timer.Reset(progressInterval)
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal == nil {
		return
	}
	p.timer.Stop()
	if p.drawn {
		fmt.Fprint(p.terminal, eraseLine)
	}
	p.terminal, p.drawn = nil, false
}
