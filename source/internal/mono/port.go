package mono

import (
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"
)

// serveProcesses reads the memory of each Mono process that the command starts.
// Unless every is 0, it also asks each for heapshots.
func (l *Launch) serveProcesses(every time.Duration) {
	sampled, served := make(map[string]bool), make(map[string]bool)
	for l.runsOn(pollInterval) {
		for _, path := range l.Logs() {
			if !sampled[path] {
				sampled[path] = true
				go l.sampleMemory(path)
			}
			if every == 0 || served[path] {
				continue
			}
			if header, err := headerOf(path); err == nil { // or it is not written yet
				served[path] = true
				go l.requestFrom(header, path, every)
			}
		}
	}
}

func headerOf(path string) (fileHeader, error) {
	file, err := os.Open(path)
	if err != nil {
		return fileHeader{}, err
	}
	header, err := readHeader(file)
	return header, errors.Join(err, file.Close())
}

// requestFrom connects once, as the process starts, and never again: when the
// process has gone, its port may be another program's.
func (l *Launch) requestFrom(process fileHeader, log string, every time.Duration) {
	if !isRunning(int(process.pid)) {
		return
	}
	connection, err := net.Dial("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(process.port))))
	if err != nil {
		l.portError.Store(&err)
		return
	}
	defer func() { _ = connection.Close() }() // nothing waits to be sent
	for err == nil && l.runsOn(every) {
		before := sizeOf(log)
		_, err = io.WriteString(connection, "heapshot\n")
		l.awaitGrowth(log, before, int(process.pid))
	}
}

// awaitGrowth waits for a process to answer a request, so that requests do not pile up.
func (l *Launch) awaitGrowth(log string, size int64, pid int) {
	const patience = 15 * time.Second
	waited := time.Duration(0)
	for sizeOf(log) == size && isRunning(pid) && l.runsOn(pollInterval) {
		waited += pollInterval
		if waited == patience {
			l.unanswered.Add(1)
		}
	}
	if waited >= patience {
		l.unanswered.Add(-1)
	}
}

// Overdue reports whether a process has left a request unanswered for long.
func (l *Launch) Overdue() bool { return l.unanswered.Load() > 0 }

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// PortError returns why heapshots could not be asked for, or nil.
func (l *Launch) PortError() error {
	if err := l.portError.Load(); err != nil {
		return *err
	}
	return nil
}

func isRunning(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }() // it only frees a handle
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
