package mono

import (
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

// Mono takes heapshots when it likes, and its log tells of them later. So the
// memory of each process is read all the time, and a heapshot gets the latest
// reading from before it began.
const (
	// restPerRead keeps the reading to a fiftieth of one core.
	restPerRead = 50
	// A reading that is older than this says nothing of a heapshot.
	staleAfter = 5 * time.Second
	maxSamples = 1 << 13
)

type sample struct {
	at      time.Time
	figures []snapshot.Figure
}

// A memoryLog holds the recent readings of each process, oldest first.
type memoryLog struct {
	mu      sync.Mutex
	samples map[int][]sample
}

// sampleMemory reads a process until it ends. An id that belongs to another
// process, as one from inside a container may, shows no profiler.
func (l *Launch) sampleMemory(process fileHeader) {
	pid := int(process.pid)
	for {
		began := time.Now()
		reading, err := procfs.Read(pid)
		if err != nil || !reading.Maps("libmono-profiler-log") {
			return
		}
		l.memory.add(pid, sample{began, reading.Figures(nil)})
		if !l.runsOn(min(max(restPerRead*time.Since(began), pollInterval), staleAfter/2)) {
			return
		}
	}
}

func (m *memoryLog) add(pid int, s sample) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.samples[pid]) == maxSamples {
		m.samples[pid] = slices.Delete(m.samples[pid], 0, maxSamples/2)
	}
	m.samples[pid] = append(m.samples[pid], s)
}

// MemoryBefore returns what the system said of a process shortly before a moment, or nil.
func (l *Launch) MemoryBefore(pid int, moment time.Time) []snapshot.Figure {
	l.memory.mu.Lock()
	defer l.memory.mu.Unlock()
	samples := l.memory.samples[pid]
	latest := sort.Search(len(samples), func(i int) bool { return samples[i].at.After(moment) }) - 1
	if latest < 0 || moment.Sub(samples[latest].at) > staleAfter {
		return nil
	}
	return samples[latest].figures
}
