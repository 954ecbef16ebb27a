// Package dump turns a dump of a .NET process into records: one snapshot, of the heap
// as it was, with its garbage.
//
// It works in three steps, so that a dump that cannot be trusted is refused before
// any record is sent:
//
//  1. It reads the runtime's tables, and walks the heap (package clr).
//  2. If anything is out of place, it decides whether the heap is corrupt, or was
//     only caught halfway through a change (damage.go).
//  3. It sends the regions, the objects and the roots.
package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
	"github.com/heapsnap/heapsnap/source/internal/memory"
)

const pointerBytes = 8

// Options adjust how a dump is read.
type Options struct {
	// Assemblies are folders that hold copies of the process's assemblies, for a dump
	// that lacks their metadata. No other file is ever opened.
	Assemblies []string
	// Evict, if set, is told which bytes of the file will not be needed soon. It is
	// called from several goroutines at once.
	Evict func(position, size uint64)
}

// Detect reports whether a file that starts with head is a dump, of any program.
func Detect(head []byte) bool { return memory.IsCore(head) || memory.IsMinidump(head) }

func open(file []byte) (*memory.Process, error) {
	if memory.IsMinidump(file) {
		return memory.OpenMinidump(file)
	}
	return memory.OpenCore(file)
}

// Screen makes the quickest of Read's checks: that the file is a whole dump of a
// runtime that can be read. If not, it also tells whether the process surely ran no .NET.
func Screen(file []byte) (otherProgram bool, err error) {
	err = memory.Guard(func() error {
		process, err := open(file)
		if err != nil {
			return err
		}
		if _, err := clr.Find(process, process.Memory); err != nil {
			otherProgram = errors.Is(err, clr.ErrNoRuntime) && len(process.Mappings) > 0
			return refusal(err, process)
		}
		return nil
	})
	return otherProgram, err
}

// Read sends the records of a dump, whose bytes may be those of a mapped file.
func Read(ctx context.Context, file []byte, to snapshot.Sink, options Options) error {
	return memory.Guard(func() error {
		process, err := open(file)
		if err != nil {
			return err
		}
		process.EvictFile = options.Evict
		if process.Windows {
			options.Assemblies = nil // a minidump with full memory has them all
		}
		images := memory.Fill(process, options.Assemblies)
		defer images.Close()
		s, err := readState(ctx, process, images)
		if err != nil {
			return cmp.Or(ctx.Err(), refusal(err, process))
		}
		return s.send(ctx, to, options)
	})
}

// A state is all that has been read of a process, apart from the objects themselves.
type state struct {
	process *memory.Process
	runtime *clr.Runtime
	heap    *clr.Heap
	threads []clr.Thread
	handles []clr.Handle
	statics []clr.Static
	stack   []stackRoot
	damage  *damage // nil if nothing is out of place
}

func readState(ctx context.Context, process *memory.Process, images memory.Memory) (*state, error) {
	runtime, err := clr.Find(process, images)
	if err != nil {
		return nil, err
	}
	s := &state{process: process, runtime: runtime}
	collector, err := runtime.Collector()
	if err != nil {
		return nil, err
	}
	if s.threads, err = runtime.Threads(); err != nil {
		return nil, err
	}
	if s.heap, err = runtime.Walk(ctx, collector, s.threads); err != nil {
		return nil, err
	}
	if s.handles, err = runtime.Handles(collector); err != nil {
		return nil, err
	}
	if err = runtime.LoadTypes(); err != nil {
		return nil, err
	}
	if s.statics, err = runtime.Statics(s.threads); err != nil {
		return nil, err
	}
	if s.stack, err = s.scanStacks(); err != nil {
		return nil, err
	}
	s.damage, err = s.assess(ctx)
	return s, err
}

// A sender writes one state to a Recorder.
type sender struct {
	*state
	out   *snapshot.Recorder
	types typeTable
	// pinnedHeap holds the objects of the pinned object heap, once they are sent.
	pinnedHeap []clr.Object
	previews   previews
	uses       map[uint64]handleUse // by handle
}

func (s *state) send(ctx context.Context, to snapshot.Sink, options Options) error {
	w := &sender{state: s, out: snapshot.NewRecorder(to), types: newTypeTable(), previews: newPreviews(s.handles)}
	w.out.Describe(snapshot.Origin{
		Runtime: "dotnet", Version: s.runtime.Version(), Details: s.details(), OS: s.system(), Arch: "x64", PID: s.process.PID,
		Traits: snapshot.MarksFramework,
	})
	w.sendSpaces()
	if s.heap.FailedAllocation {
		w.out.Event(snapshot.Event{Kind: snapshot.EventAllocationFailed})
	}
	w.out.BeginSnapshot(snapshot.SnapshotStart{})
	w.sendBlocks()
	if err := w.sendObjects(ctx); err != nil {
		return err
	}
	w.sendRoots()
	w.sendDamage()
	w.sendNotes(options)
	w.out.EndSnapshot(snapshot.SnapshotEnd{})
	return w.out.Flush()
}

func (s *state) system() string {
	if s.process.Windows {
		return "windows"
	}
	return "linux"
}

func (s *state) details() string {
	layout, collector := "regions", "workstation collector"
	if s.heap.Segments {
		layout = "segments"
	}
	switch {
	case s.heap.Server && s.heap.Heaps == 1:
		collector = "server collector with 1 heap"
	case s.heap.Server:
		collector = fmt.Sprintf("server collector with %d heaps", s.heap.Heaps)
	}
	return "dump, " + layout + ", " + collector
}

func (w *sender) sendSpaces() {
	for _, space := range dotnet.Spaces(pointerBytes) {
		w.out.Space(space)
	}
	if w.heap.Segments {
		w.out.Space(dotnet.EphemeralSpace(pointerBytes))
	}
}

func (w *sender) sendBlocks() {
	spaces := dotnet.Spaces(pointerBytes)
	for _, region := range w.heap.Regions {
		if region.Frozen {
			continue
		}
		space := spaces[region.Generation]
		if region.Ephemeral {
			space = dotnet.EphemeralSpace(pointerBytes)
		}
		w.out.Block(snapshot.Block{
			Address: snapshot.Address(region.Start), Space: space.ID, Heap: uint32(region.Heap + 1), Rank: uint32(region.Order + 1),
			Used: region.End - region.Start, Committed: region.Committed - region.Start, Reserved: region.Reserved - region.Start,
		})
	}
	w.out.Figure(snapshot.Figure{Kind: snapshot.FigureCommitted, Value: w.heap.Committed})
}
