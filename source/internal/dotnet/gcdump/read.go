// Package gcdump reads the .gcdump files of dotnet-gcdump and PerfView, as one
// snapshot without blocks.
//
// A file is a graph in Microsoft's FastSerialization container. Its nodes are the
// objects, and a tree of groups such as "[pinning Handles]" that stands for the roots.
// It was made either of the runtime's events, or by PerfView's walker, which reads the
// process's memory. The whole file is checked before any record is sent.
package gcdump

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
	"github.com/heapsnap/heapsnap/source/internal/memory"
)

const (
	signature = "\x14\x00\x00\x00!FastSerialization.1"
	rootType  = "GCHeapDump"
)

// Detect reports whether a file that starts with head is a .gcdump. Other formats
// share its container.
func Detect(head []byte) bool {
	const rootTypeOffset = 39
	return len(head) > rootTypeOffset && bytes.HasPrefix(head, []byte(signature)) && bytes.HasPrefix(head[rootTypeOffset:], []byte(rootType))
}

// Read sends the records of a .gcdump, whose bytes may be those of a mapped file.
func Read(ctx context.Context, file []byte, to snapshot.Sink) error {
	return memory.Guard(func() error {
		dump, err := parse(file)
		if err != nil {
			return err
		}
		s := &sender{heapDump: dump, out: snapshot.NewRecorder(to), roots: dump.rootEdges(), census: dump.takeCensus()}
		s.walked = slices.ContainsFunc(dump.types, func(t nodeType) bool { return t.walked })
		s.incomplete = s.whyIncomplete()
		return s.send(ctx)
	})
}

// A sender writes one file to a Recorder.
type sender struct {
	*heapDump
	out        *snapshot.Recorder
	roots      []rootEdge
	census     census
	walked     bool // by PerfView's walker, and not made of events
	incomplete string
}

func (s *sender) send(ctx context.Context) error {
	origin := snapshot.Origin{Runtime: "dotnet", Details: s.details(), PID: uint64(s.pid), Traits: snapshot.MarksFramework}
	if s.sampled() {
		origin.Traits |= snapshot.Sampled
	}
	s.out.Describe(origin)
	s.sendNotes()
	s.out.BeginSnapshot(snapshot.SnapshotStart{})
	if err := s.sendObjects(ctx); err != nil {
		return err
	}
	s.sendRoots()
	if !s.walked && s.incomplete == "" {
		s.rootTheRest()
	}
	s.out.EndSnapshot(snapshot.SnapshotEnd{Incomplete: s.incomplete, NoBlocks: true})
	return s.out.Flush()
}

func (s *sender) sendObjects(ctx context.Context) error {
	const addedForCOM, checkEvery = 1000, 1 << 16
	ids := s.sendTypes()
	for n := range node(s.nodes) {
		if n%checkEvery == 0 {
			if err := cmp.Or(ctx.Err(), s.out.Err()); err != nil {
				return err
			}
		}
		if s.kind(n) != object {
			continue
		}
		r := s.record(n)
		if r.size > addedForCOM && s.types[r.typ].wrapsCOMObject() {
			r.size -= addedForCOM
		}
		s.out.Object(s.address(n), uint64(r.size), ids[r.typ], 0)
		for target := range s.targets(n) {
			if s.kind(target) == object {
				s.out.Edge(s.address(target), snapshot.Strong, 0)
			}
		}
	}
	return nil
}

// sendTypes defines the types that have objects, and joins those that the writer split.
func (s *sender) sendTypes() []snapshot.TypeID {
	ids, sent := make([]snapshot.TypeID, len(s.types)), make(map[snapshot.Type]snapshot.TypeID)
	for i, typ := range s.types {
		if !s.census.usedTypes[i] {
			continue
		}
		definition := framework.Type(typ.name, typ.home)
		if sent[definition] == 0 {
			numbered := definition
			numbered.ID = s.out.Type("")
			s.out.DefineType(numbered)
			sent[definition] = numbered.ID
		}
		ids[i] = sent[definition]
	}
	return ids
}
