package live

import (
	"cmp"
	"context"
	"errors"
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

// startSession starts a session that breaks off if ctx ends. Interrupted only tells why the process may die.
func startSession(ctx context.Context, interrupted <-chan struct{}, target *Target, bufferMB uint32, to snapshot.Sink) (*session, error) {
	trace, err := target.client.Trace(ctx, ipc.Request{Provider: dotnet.RuntimeProvider, Keywords: recordedKeywords, BufferMB: bufferMB, Rundown: true})
	if err != nil {
		return nil, err
	}
	target.resume() // the trace's header may not come before this
	context.AfterFunc(ctx, func() { _ = trace.Close() })
	reader, err := nettrace.NewReader(trace)
	if err != nil {
		_ = trace.Stop(ctx)
		return nil, err
	}
	s := &session{
		target: target, trace: trace, ended: make(chan struct{}), drained: make(chan struct{}),
		translator: dotnet.NewTranslator(reader.Header, to, target),
	}
	s.translator.Describe(snapshot.Origin{Version: target.Version, OS: target.OS, Arch: target.Arch, CommandLine: target.CommandLine})
	go func() {
		s.err = s.translate(reader, interrupted)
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
func (s *session) aside(ctx context.Context, request ipc.Request, read func(*nettrace.Reader)) error {
	request.BufferMB = cmp.Or(request.BufferMB, 1)
	trace, err := s.target.client.Trace(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = trace.Close() }()
	defer context.AfterFunc(ctx, func() { _ = trace.Close() })()
	stopped := make(chan error, 1)
	go func() { stopped <- trace.Stop(ctx) }()
	reader, err := nettrace.NewReader(trace)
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
		if err := s.aside(ctx, idleRequest, setGoal); err != nil {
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
	return s.aside(ctx, request, func(rundown *nettrace.Reader) {
		for event, err := rundown.Next(); err == nil; event, err = rundown.Next() {
			s.with(func(t *dotnet.Translator) { t.LearnNames(event) })
		}
	})
}

// processEnded reports whether the trace ends by itself, as it does soon after
// a command has failed because the process is exiting.
func (s *session) processEnded() bool {
	select {
	case <-s.ended:
		return true
	case <-time.After(answerTimeout):
		return false
	}
}

// stop ends the trace, and returns once the sink has all of it.
func (s *session) stop(ctx context.Context) error {
	select {
	case <-s.drained:
	default:
		if err := s.trace.Stop(ctx); errors.Is(err, errSilent) || err != nil && !s.processEnded() {
			_ = s.trace.Close() // which ends the session when the runtime next writes
		}
		<-s.drained
	}
	_ = s.trace.Close()
	return s.err
}
