package live

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
)

// A process may be stopped, held by a debugger or paused at its start, and then
// accepts a command and never answers. So every wait for it goes through await,
// which says what it is waiting for, and gives up when the process stays silent or
// the user has interrupted. A deadline counts from the last byte of a trace, since
// the walk of a large heap may take any time.

const (
	// answerTimeout is how long a runtime may take over a command that does no work.
	answerTimeout = 15 * time.Second
	// workTimeout is how long it may be silent while it collects its heap.
	workTimeout = 2 * time.Minute
	// longestWait ends a wait even while the trace flows.
	longestWait = time.Hour
	// noticeAfter is the silence after which the user is told of a wait.
	noticeAfter = 2 * time.Second
	// windDown is how long an interrupted recording waits for the runtime to finish
	// a snapshot that is under way, and then the trace.
	windDown = 4 * time.Second
)

// A waiter watches the waits of one recording. Its zero value says nothing.
type waiter struct {
	say      func(message string)
	received atomic.Int64 // bytes of traces, as a sign of life
	// windDownEnd is set once the user's interrupt is noticed.
	windDownEnd time.Time
}

// A waitError is a wait that was given up.
type waitError struct{ text string }

func (e *waitError) Error() string { return e.text }

func gaveUp(err error) bool {
	_, ok := errors.AsType[*waitError](err)
	return ok
}

// A wait is something that the process is to do.
type wait struct {
	what    string // completes "waiting for the process to"
	timeout time.Duration
	advice  string // for a process that is not stopped
}

const debuggerAdvice = "check that it is not frozen, or held by a debugger"

var (
	waitForAnswer   = wait{"answer", answerTimeout, debuggerAdvice}
	waitForProfiler = wait{"load the profiler", answerTimeout, "check that it runs without DOTNET_EnableDiagnostics_Profiler=0"}
	waitForSnapshot = wait{"walk its heap", workTimeout, debuggerAdvice}
	waitForEnd      = wait{"end its trace", workTimeout, debuggerAdvice}
	waitForTrace    = wait{"start its trace", answerTimeout,
		"it may be paused at its start by DOTNET_DefaultDiagnosticPortSuspend=1 or DOTNET_DiagnosticPorts; " +
			"let it run, or have heapsnap launch it"}
)

// await runs work, which must end when its context does. That context outlasts ctx
// by windDown, because a command that is broken off could leave a session open.
func (t *Target) await(ctx context.Context, w wait, work func(context.Context) error) error {
	calls, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	var result error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result = work(calls)
	}()

	const tick = 100 * time.Millisecond
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	// Ticks are counted, not time, so that a pause of our own is not held against the process.
	var silence time.Duration
	received := t.received.Load()
	for waited := tick; ; waited += tick {
		select {
		case <-done:
			return result
		case <-ticker.C:
		}
		silence += tick
		if now := t.received.Load(); now != received {
			received, silence = now, 0
		}
		if silence == noticeAfter && t.say != nil {
			t.say(fmt.Sprintf("waiting for %s to %s%s", t.label(), w.what, t.stoppedRemark()))
		}
		if waited >= longestWait {
			silence = waited
		}
		if err := t.reasonToGiveUp(ctx, w, silence); err != nil {
			cancel()
			<-done
			return err
		}
	}
}

func (t *Target) reasonToGiveUp(ctx context.Context, w wait, silence time.Duration) error {
	if ctx.Err() != nil && t.windDownEnd.IsZero() {
		t.windDownEnd = time.Now().Add(windDown)
	}
	if ctx.Err() != nil && time.Now().After(t.windDownEnd) {
		return &waitError{fmt.Sprintf("interrupted while waiting for %s to %s%s", t.label(), w.what, t.stoppedRemark())}
	}
	if silence < answerTimeout {
		return nil
	}
	remark := t.stoppedRemark()
	if remark == "" && silence < w.timeout {
		return nil
	}
	if remark == "" {
		remark = "; " + w.advice
	}
	return &waitError{fmt.Sprintf("waited %v for %s to %s%s", silence, t.label(), w.what, remark)}
}

func (t *Target) label() string {
	if t.PID == 0 {
		return "the process"
	}
	return fmt.Sprint("process ", t.PID)
}

func (t *Target) stoppedRemark() string {
	if !ipc.Stopped(t.PID) {
		return ""
	}
	return fmt.Sprintf("; it is stopped, so continue it in its debugger or with `kill -CONT %d`", t.PID)
}

// A meteredTrace tells a waiter of each byte that comes.
type meteredTrace struct {
	*ipc.Session
	waiter *waiter
}

func (m meteredTrace) Read(p []byte) (int, error) {
	n, err := m.Session.Read(p)
	m.waiter.received.Add(int64(n))
	return n, err
}
