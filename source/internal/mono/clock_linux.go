package mono

import "golang.org/x/sys/unix"

// logClock returns the time as Mono's profiler counts it. The wall clock in a log's
// header has only whole seconds, so it cannot place a reading among the events.
func logClock() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Linux has this clock
	return uint64(now.Nano())
}
