package mono

import (
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

// Mono takes heapshots when it likes, and its log tells of them later. So the
// memory of each process is watched all the time, and a heapshot gets the latest
// reading from before it began. The total is cheap to watch. A reading of the parts
// is not, and is taken when the total has moved by a hundredth.
const (
	watchInterval = 10 * time.Millisecond
	// restPerRead keeps the readings to a tenth of one core, while the total moves.
	restPerRead = 10
	// A reading that is older than this says nothing of a heapshot.
	staleAfter = 5 * time.Second
	maxSamples = 1 << 13
)

type sample struct {
	clock   uint64
	figures []snapshot.Figure
}

// A memoryLog holds the recent readings of each process, oldest first.
type memoryLog struct {
	mu      sync.Mutex
	samples map[int][]sample
}

// sampleMemory reads the process of a log until it ends. An id that belongs to
// another process, as one from inside a container may, shows no profiler.
func (l *Launch) sampleMemory(log string) {
	pid, err := strconv.Atoi(strings.TrimSuffix(filepath.Base(log), logExtension))
	for running := err == nil; running; {
		began, clock, total := time.Now(), logClock(), procfs.Resident(pid)
		reading, err := procfs.Read(pid)
		if err != nil || !reading.Maps("libmono-profiler-log") {
			return
		}
		l.memory.add(pid, sample{clock, reading.Figures(nil)})
		running = l.runsOn(min(restPerRead*time.Since(began), staleAfter/2))
		for running && time.Since(began) < staleAfter/2 && isNear(procfs.Resident(pid), total) {
			running = l.runsOn(watchInterval)
		}
	}
}

func isNear(a, b uint64) bool { return max(a, b)-min(a, b) < b/100 }

func (m *memoryLog) add(pid int, s sample) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.samples[pid]) == maxSamples {
		m.samples[pid] = slices.Delete(m.samples[pid], 0, maxSamples/2)
	}
	m.samples[pid] = append(m.samples[pid], s)
}

// MemoryBefore returns what the system said of a process shortly before a time of its
// log, or nil.
func (l *Launch) MemoryBefore(pid int, clock uint64) []snapshot.Figure {
	l.memory.mu.Lock()
	defer l.memory.mu.Unlock()
	samples := l.memory.samples[pid]
	latest := sort.Search(len(samples), func(i int) bool { return samples[i].clock > clock }) - 1
	if latest < 0 || clock-samples[latest].clock > uint64(staleAfter) {
		return nil
	}
	return samples[latest].figures
}
