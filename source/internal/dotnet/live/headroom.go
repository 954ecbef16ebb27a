package live

import (
	"context"
	"fmt"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

const (
	// timeToInterrupt lets whoever reads a warning stop the snapshot that it is about.
	timeToInterrupt = 5 * time.Second
	// A collector reserves five times its hard limit. So one that has reserved this
	// many times what the process occupies has no limit, or one that is far off.
	farReservation = 20
	// A walk that is smaller than this is not worth a question to the runtime.
	smallWalk = 16 << 20
)

// readMemory returns nil where the system does not tell. The first snapshot, if
// it is taken at once, gets the reading from before we connected.
func (t *Target) readMemory(atOnce bool) *procfs.Reading {
	if atOnce && t.untouched != nil {
		return t.untouched
	}
	reading, _ := procfs.Read(t.PID)
	return reading
}

// checkHeadroom warns, once, if the next snapshot may not fit under the
// process's limit. It returns early if ctx ends, and fails if the process is silent.
func (s *session) checkHeadroom(ctx context.Context, reading *procfs.Reading, options Options) error {
	if reading == nil || s.warned {
		return nil
	}
	reserved, heap := reading.Heap()
	room := headroom{used: reading.Bytes(), heap: heap, buffer: uint64(options.BufferMB) << 20, container: reading.Container}
	if room.container.Limit == 0 && heap >= smallWalk && reserved < farReservation*room.used {
		err := s.target.await(ctx, waitForAnswer, func(calls context.Context) error {
			room.heapLimit = s.heapLimit(calls)
			return nil
		})
		if err != nil {
			return err
		}
	}
	warning := room.warning()
	if warning == "" {
		return nil
	}
	s.warned = true
	options.Say(warning)
	if room.container.Limit > 0 {
		options.Say(fmt.Sprintf("taking it in %v; press Ctrl-C to stop", timeToInterrupt))
		select {
		case <-time.After(timeToInterrupt):
		case <-ctx.Done():
		}
	}
	return nil
}

// heapLimit asks the runtime the first time. If that fails, so will the snapshot.
func (s *session) heapLimit(ctx context.Context) (limit uint64) {
	if !s.askedLimit {
		s.askedLimit = true
		_ = s.rundown(ctx)
	}
	s.with(func(t *dotnet.Translator) { limit = t.HeapLimit() })
	return limit
}

// A headroom is what decides whether a snapshot fits. The runtime writes its walk
// to a buffer in the process, and the walk of small objects is as large as they are.
type headroom struct {
	used, heap, buffer uint64
	container          procfs.Container
	heapLimit          uint64
}

func (h headroom) warning() string {
	walk, limit, used := min(h.heap, h.buffer), h.container.Limit, max(h.used, h.container.Usage)
	whose, outcome := "its container's limit", "the system could then kill it"
	if limit == 0 {
		// The buffer does not count against this limit, but it is the best sign of one that we cannot see.
		limit, whose, outcome = h.heapLimit, "its heap limit", "if the system's limit is near that, it may be killed"
	}
	if limit == 0 || used+walk <= limit {
		return ""
	}
	advice := "raise the limit first"
	if spareMB := (limit - min(used, limit)) / 2 >> 20; spareMB > 0 {
		advice += fmt.Sprintf(", or give --buffer-mb %d, which spoils a snapshot that needs more and spares the process", spareMB)
	}
	return fmt.Sprintf("warning: the snapshot may not fit: it can add %.0f MB to the %.0f MB in use, which would pass %s of %.0f MB, and %s; %s",
		float64(walk)/1e6, float64(used)/1e6, whose, float64(limit)/1e6, outcome, advice)
}
