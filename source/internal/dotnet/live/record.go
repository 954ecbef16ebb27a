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
// does. None of these is an error, and nor is a process that falls silent once the
// trace has begun, which makes a Loss. It leaves the process running and untraced.
func Record(ctx context.Context, target *Target, options Options, to snapshot.Sink) error {
	target.say = options.Say
	defer target.resume(ctx)
	sweepProfilers(target.PID)
	if err := target.endAbandonedSessions(ctx); gaveUp(err) {
		return fmt.Errorf("cannot trace %s: %w", target.Name, err)
	}
	var noStacks error
	if options.PinStacks {
		noStacks = target.loadProfiler(ctx)
	}
	s, err := startSession(ctx, target, options.BufferMB, to)
	if err != nil {
		return fmt.Errorf("cannot trace %s: %w", target.Name, err)
	}
	if options.PinStacks && noStacks == nil {
		noStacks = target.awaitProfiler(ctx)
	}
	target.removeProfiler()
	if noStacks != nil {
		options.Say("recording without pin stacks: " + noStacks.Error())
		s.with(func(t *dotnet.Translator) {
			t.Note(snapshot.TopicSites, "--pin-stacks had no effect: "+noStacks.Error()+".")
		})
	}
	err = s.follow(ctx, options)
	if gaveUp(err) {
		return s.breakOff(err)
	}
	if err != nil && s.processEnded(ctx) {
		err = nil
	}
	return cmp.Or(s.stop(ctx), err)
}

// endAbandonedSessions ends the sessions of recorders that were killed. While one is
// open, the runtime does not name again the types that it has told it of. It notices
// that nobody reads a session only when it next writes there, and the end of any
// session makes it write to all others.
func (t *Target) endAbandonedSessions(ctx context.Context) error {
	const rounds, timeToWrite = 3, 200 * time.Millisecond
	for round := 0; round < rounds && ctx.Err() == nil; round++ {
		count, known := otherSessions(t.PID)
		if t.suspended || known && count == 0 {
			break
		}
		err := t.await(ctx, waitForTrace, func(calls context.Context) error { return t.aside(calls, idleRequest, nil) })
		if err != nil {
			return err
		}
		time.Sleep(timeToWrite)
	}
	return nil
}

// follow takes the snapshots, each when it is due.
func (s *session) follow(ctx context.Context, options Options) error {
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
		if err := s.checkHeadroom(ctx, reading, options); err != nil {
			return err
		}
		if s.warned && ctx.Err() != nil {
			return nil
		}
		began := time.Now()
		var problem string
		err := s.target.await(ctx, waitForSnapshot, func(calls context.Context) (err error) {
			problem, err = s.snapshot(calls, reading)
			return err
		})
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
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return "", errors.New("the runtime does not walk its heap when asked; heapsnap needs CoreCLR, and has been tried with .NET 6 to 10")
}
