package live

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
)

// Keywords of the runtime's provider.
const (
	keywordCollections = 0x1
	keywordHandles     = 0x2
	keywordTypes       = 0x80000
	keywordWalk        = 0x100000
	keywordRanges      = 0x400000
	keywordTypeNames   = 0x1000000
	// keywordCollect forces a collection, with a walk, whenever any session starts
	// while it is on. So it has a brief session of its own.
	keywordCollect = 0x800000

	recordedKeywords = keywordCollections | keywordHandles | keywordTypes | keywordWalk | keywordRanges | keywordTypeNames
)

// idleRequest is for a session that matters only for what its end causes.
var idleRequest = ipc.Request{Provider: "heapsnap"}

// A session is the one trace that lasts for the whole recording. A goroutine
// translates it as it comes.
type session struct {
	target  *Target
	trace   *ipc.Session
	reached atomic.Int64 // the tick of the latest event
	ended   chan struct{}

	askedLimit, warned bool // see checkHeadroom
	saidNoNames        bool

	mu         sync.Mutex
	translator *dotnet.Translator
	err        error // of the sink; set before ended is closed
	drained    chan struct{}
}

// startSession starts a session, which lasts until stop or breakOff.
func startSession(ctx context.Context, target *Target, bufferMB uint32, to snapshot.Sink) (*session, error) {
	var trace *ipc.Session
	err := target.await(ctx, waitForTrace, func(calls context.Context) (err error) {
		trace, err = target.client.Trace(calls, ipc.Request{Provider: dotnet.RuntimeProvider, Keywords: recordedKeywords, BufferMB: bufferMB, Rundown: true})
		return err
	})
	if err != nil {
		return nil, err
	}
	target.resume(ctx) // the trace's header may not come before this
	var reader *nettrace.Reader
	err = target.await(ctx, waitForTrace, func(calls context.Context) (err error) {
		defer context.AfterFunc(calls, func() { _ = trace.Close() })()
		reader, err = nettrace.NewReader(meteredTrace{trace, &target.waiter})
		return err
	})
	if err != nil {
		// A runtime that is paused at its start would keep the session.
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = trace.Stop(briefly)
		_ = trace.Close()
		return nil, err
	}
	s := &session{
		target: target, trace: trace, ended: make(chan struct{}), drained: make(chan struct{}),
		translator: dotnet.NewTranslator(reader.Header, to, target),
	}
	s.translator.Describe(snapshot.Origin{Version: target.Version, OS: target.OS, Arch: target.Arch, CommandLine: target.CommandLine})
	go func() {
		s.err = s.translate(reader, ctx.Done())
		close(s.ended)
		_, _ = io.Copy(io.Discard, trace) // after a failure, so that the runtime can stop
		close(s.drained)
	}()
	return s, nil
}

func (s *session) translate(reader *nettrace.Reader, interrupted <-chan struct{}) (err error) {
	for s.with(func(t *dotnet.Translator) { err = t.Err() }); err == nil; {
		event, end := reader.Next()
		if end != nil {
			return s.finish(end, interrupted)
		}
		s.with(func(t *dotnet.Translator) {
			t.Event(event)
			err = t.Err()
		})
		s.reached.Store(event.Tick)
	}
	return err
}

func (s *session) finish(end error, interrupted <-chan struct{}) (err error) {
	if end != io.EOF { //nolint:errorlint // only a bare EOF is a whole trace
		select { // the process may have had the same Ctrl-C a moment before us
		case <-interrupted:
			s.with((*dotnet.Translator).Stopping)
		case <-time.After(500 * time.Millisecond):
		}
	}
	s.with(func(t *dotnet.Translator) { err = t.Finish(end) })
	return err
}

func (s *session) with(use func(*dotnet.Translator)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(s.translator)
}

// aside starts another session and stops it at once. It gives the trace to read,
// if there is one to read it.
func (t *Target) aside(ctx context.Context, request ipc.Request, read func(*nettrace.Reader)) error {
	request.BufferMB = cmp.Or(request.BufferMB, 1)
	trace, err := t.client.Trace(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = trace.Close() }()
	defer context.AfterFunc(ctx, func() { _ = trace.Close() })()
	stopped := make(chan error, 1)
	go func() { stopped <- trace.Stop(ctx) }()
	reader, err := nettrace.NewReader(meteredTrace{trace, &t.waiter})
	if err == nil && read != nil {
		read(reader)
	}
	_, _ = io.Copy(io.Discard, trace)
	return cmp.Or(<-stopped, err)
}

// catchUp waits until all that has happened so far is translated. It cannot wait
// for a collection's end, which may have been dropped. But the end of any session
// puts an event into every other, and that also frees the events that wait in
// our reader to be sorted.
func (s *session) catchUp(ctx context.Context) error {
	var goal int64
	setGoal := func(r *nettrace.Reader) { goal = cmp.Or(goal, r.Header.StartTick) }
	for {
		if err := s.target.aside(ctx, idleRequest, setGoal); err != nil {
			return err
		}
		for range 25 {
			select {
			case <-s.ended:
				return ipc.ErrHungUp
			case <-time.After(10 * time.Millisecond):
			}
			if s.reached.Load() >= goal {
				return nil
			}
		}
	}
}

// learnNames fetches the names of methods now. The trace's own come at its end,
// which a recording that is killed never reaches.
func (s *session) learnNames(ctx context.Context) error {
	var needed bool
	if s.with(func(t *dotnet.Translator) { needed = t.NeedsNames() }); !needed {
		return nil
	}
	return s.rundown(ctx)
}

func (s *session) rundown(ctx context.Context) error {
	request := idleRequest
	request.Rundown, request.BufferMB = true, 256
	return s.target.aside(ctx, request, func(rundown *nettrace.Reader) {
		for event, err := rundown.Next(); err == nil; event, err = rundown.Next() {
			s.with(func(t *dotnet.Translator) { t.LearnNames(event) })
		}
	})
}

// processEnded reports whether the trace ends by itself, as it does soon after
// a command has failed because the process is exiting.
func (s *session) processEnded(ctx context.Context) bool {
	return s.target.await(ctx, waitForEnd, func(calls context.Context) error {
		// A process that lives on keeps its trace flowing, so silence is no deadline here.
		calls, cancel := context.WithTimeout(calls, answerTimeout)
		defer cancel()
		return until(s.ended)(calls)
	}) == nil
}

// until returns the work of waiting for a channel to be closed.
func until(closed <-chan struct{}) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-closed:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stop ends the trace, and returns once the sink has all of it.
func (s *session) stop(ctx context.Context) error {
	ending := snapshot.EndingGone
	select {
	case <-s.drained:
	default:
		err := s.target.await(ctx, waitForEnd, func(calls context.Context) error {
			if s.trace.Stop(calls) == nil { // it fails if the process is exiting, which ends the trace too
				ending = snapshot.EndingDetached
			}
			return until(s.drained)(calls)
		})
		if err != nil {
			return s.breakOff(err)
		}
	}
	_ = s.trace.Close()
	if ctx.Err() != nil {
		ending = snapshot.EndingInterrupted
	}
	s.with(func(t *dotnet.Translator) { t.Describe(snapshot.Origin{Ending: snapshot.Ending{Kind: ending}}) })
	return cmp.Or(s.err, s.translator.Err())
}

// breakOff hangs up on a runtime that does not answer, which ends the session when
// the runtime next writes.
func (s *session) breakOff(why error) error {
	s.with(func(t *dotnet.Translator) { t.BreakOff(why.Error()) })
	_ = s.trace.Close()
	<-s.drained
	return s.err
}
