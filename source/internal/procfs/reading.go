// Package procfs reads what Linux says of a process's memory: its mappings in
// /proc, and the limit of its cgroup. Reading runs nothing in the process.
//
// A Reading is taken before a snapshot disturbs the process. It is divided into
// parts later, once the snapshot has told where the collector's blocks are.
package procfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/internal/memory"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Container is the cgroup whose memory limit is the tightest on a process.
type Container = memory.Container

// A Reading is a process's memory at one moment.
type Reading struct {
	// Container is zero if the process has no limit that we can see.
	Container Container

	mappings []mapping // in address order
}

// Read takes a reading. It fails on other systems than Linux, and without the
// right to inspect the process.
func Read(pid int) (*Reading, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.ErrUnsupported
	}
	return read("/", pid)
}

func read(root string, pid int) (*Reading, error) {
	proc := filepath.Join(root, "proc", strconv.Itoa(pid))
	smaps, err := os.Open(filepath.Join(proc, "smaps"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = smaps.Close() }()
	mappings, err := parseMappings(smaps)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", smaps.Name(), err)
	}
	return &Reading{Container: memory.ContainerOf(root, proc), mappings: mappings}, nil
}

// Resident is a process's total alone, which costs far less than a reading. It is 0
// where Read would fail.
func Resident(pid int) uint64 {
	return memory.Resident(pid)
}

// Bytes is all that is resident.
func (r *Reading) Bytes() uint64 { return residentIn(r.mappings) }

// Maps reports whether the process has mapped a file with this text in its path.
func (r *Reading) Maps(text string) bool {
	return slices.ContainsFunc(r.mappings, func(m mapping) bool { return strings.Contains(m.name, text) })
}

// Heap guesses, before any block is known, how much the collector has reserved
// and how much of that is resident. It takes the fullest reservation for it.
func (r *Reading) Heap() (reserved, resident uint64) {
	for _, stretch := range r.stretches() {
		isReservation := slices.ContainsFunc(stretch, func(m mapping) bool { return m.inaccessible() })
		if isReservation && residentIn(stretch) > resident {
			reserved, resident = stretch[len(stretch)-1].end-stretch[0].start, residentIn(stretch)
		}
	}
	return reserved, resident
}

// Figures divides the reading into its parts. The blocks are the collector's at
// about that time, in address order. Without them, its memory counts as native.
func (r *Reading) Figures(blocks []snapshot.Block) []snapshot.Figure {
	parts := make(map[snapshot.FigureKind]uint64)
	for _, m := range r.mappings {
		parts[m.part] += m.resident
	}
	first := snapshot.FigureResidentNative
	if heap, bookkeeping := r.collector(blocks); len(heap) > 0 {
		first = snapshot.FigureResidentHeap
		parts[snapshot.FigureResidentHeap], parts[snapshot.FigureResidentBookkeeping] = residentIn(heap), residentIn(bookkeeping)
		parts[snapshot.FigureResidentNative] -= residentIn(heap) + residentIn(bookkeeping)
	}
	figures := []snapshot.Figure{{Kind: snapshot.FigureResident, Value: r.Bytes()}}
	for kind := first; kind <= snapshot.FigureResidentFiles; kind++ {
		figures = append(figures, snapshot.Figure{Kind: kind, Value: parts[kind]})
	}
	if r.Container.Limit > 0 {
		figures = append(figures, snapshot.Figure{Kind: snapshot.FigureContainerLimit, Value: r.Container.Limit})
	}
	if r.Container.Usage > 0 {
		figures = append(figures, snapshot.Figure{Kind: snapshot.FigureContainerUsage, Value: r.Container.Usage})
	}
	return figures
}
