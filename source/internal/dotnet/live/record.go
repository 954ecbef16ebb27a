package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

// windDown is how long an interrupted recording waits for the runtime to finish
// a snapshot that is under way, and then the trace.
const windDown = time.Minute

// Options say what to record, and when.
type Options struct {
	First, Every time.Duration
	Count        int // 0 is no limit
	PinStacks    bool
	BufferMB     uint32
	// Say is told of each snapshot, and of what does not go as asked.
	Say func(message string)
}

// Record traces a target until it has the snapshots, the process ends, or ctx
// does. None of these is an error. It leaves the process running and untraced.
func Record(ctx context.Context, target *Target, options Options, to snapshot.Sink) error {
	defer target.resume()
	// A command that is broken off could leave a session open.
	calls, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(windDown, func() { cancel(errSilent) }) })()

	var noStacks error
	if options.PinStacks {
		noStacks = target.loadProfiler(calls)
	}
	s, err := startSession(calls, ctx.Done(), target, options.BufferMB, to)
	if err != nil {
		return fmt.Errorf("cannot trace %s: %w", target.Name, err)
	}
	if options.PinStacks && noStacks == nil {
		noStacks = target.awaitProfiler()
	}
	target.removeProfiler()
	if noStacks != nil {
		options.Say("recording without pin stacks: " + noStacks.Error())
		s.with(func(t *dotnet.Translator) {
			t.Note(snapshot.TopicSites, "--pin-stacks had no effect: "+noStacks.Error()+".")
		})
	}
	err = s.follow(ctx, calls, options)
	if err != nil && s.processEnded() {
		err = nil
	}
	return cmp.Or(s.stop(calls), err)
}

// follow takes the snapshots, each when it is due.
func (s *session) follow(ctx, calls context.Context, options Options) error {
	timer := time.NewTimer(options.First)
	defer timer.Stop()
	for taken := 1; options.Count == 0 || taken <= options.Count; taken++ {
		select {
		case <-timer.C:
		case <-ctx.Done():
			return nil
		case <-s.ended:
			return nil
		}
		reading := s.target.readMemory(taken == 1 && options.First == 0)
		s.checkHeadroom(ctx, calls, reading, options)
		if s.warned && ctx.Err() != nil {
			return nil
		}
		began := time.Now()
		problem, err := s.snapshot(calls, reading)
		if err != nil {
			return fmt.Errorf("cannot take snapshot %d: %w", taken, err)
		}
		s.sayIfNamesAreMissing(options)
		if problem != "" {
			options.Say(fmt.Sprintf("snapshot %d is incomplete: %s", taken, problem))
		} else if options.Count != 1 {
			options.Say(fmt.Sprintf("took snapshot %d", taken))
		}
		// However long snapshots take, the process gets time to run between them.
		timer.Reset(max(options.Every-time.Since(began), options.Every/2))
	}
	return nil
}

// snapshot takes one, and returns why it is incomplete, if it is.
func (s *session) snapshot(ctx context.Context, reading *procfs.Reading) (problem string, err error) {
	// A runtime that is still starting ignores the request.
	for pause := 20 * time.Millisecond; pause < answerTimeout; pause *= 2 {
		if err := s.collect(ctx, reading); err != nil {
			return "", err
		}
		if err := s.catchUp(ctx); err != nil {
			return "", err
		}
		if err := s.learnNames(ctx); err != nil {
			return "", err
		}
		var taken bool
		if s.with(func(t *dotnet.Translator) { taken, problem = t.Settle() }); taken {
			return problem, nil
		}
		time.Sleep(pause)
	}
	return "", errors.New("the runtime does not walk its heap when asked; heapsnap needs CoreCLR, and has been tried with .NET 6 to 10")
}
