//go:build !linux

package mono

// logClock has nothing to time where a process's memory cannot be read.
func logClock() uint64 { return 0 }
