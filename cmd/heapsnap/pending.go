package main

import (
	"io/fs"
	"os"
	"sync"
	"time"
)

// pendingFiles are temporary files and folders, removed when the command ends in any way.
//
// After Ctrl-C the command is still at work while they are removed. So from then on it
// may neither make another, nor give its final name to what is left of one.
type pendingFiles struct {
	mu        sync.Mutex
	paths     []string
	open      []*os.File
	discarded bool
}

// unlessDiscarded takes a step that comes wholly before discard, or not at all.
func (p *pendingFiles) unlessDiscarded(step func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.discarded {
		return exitInterrupted
	}
	return step()
}

// add takes over a folder that was made elsewhere.
func (p *pendingFiles) add(path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paths = append(p.paths, path)
}

func (p *pendingFiles) createFile(path string, mode fs.FileMode) (file *os.File, err error) {
	err = p.unlessDiscarded(func() error {
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode); err == nil {
			p.paths, p.open = append(p.paths, path), append(p.open, file)
		}
		return err
	})
	return file, err
}

func (p *pendingFiles) createFolder(path string) error {
	return p.unlessDiscarded(func() error {
		p.paths = append(p.paths, path)
		return os.Mkdir(path, 0o777)
	})
}

// discard removes them all. A folder may resist while the command adds files to it, or on
// Windows has them open. Then discard calls stop, and tries again for a moment.
func (p *pendingFiles) discard(stop func()) {
	const tries, pause = 100, 10 * time.Millisecond
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discarded = true
	for _, file := range p.open {
		_ = file.Close() // Windows cannot remove a file that is open
	}
	for _, path := range p.paths {
		for try := 0; os.RemoveAll(path) != nil && try < tries; try++ {
			stop()
			time.Sleep(pause)
		}
	}
}
