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
				go l.requestFrom(header, every)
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
func (l *Launch) requestFrom(process fileHeader, every time.Duration) {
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
		_, err = io.WriteString(connection, "heapshot\n")
	}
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
