package snapshot

import (
	"errors"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// A position is how far a stream has come. It holds records to the rules of
// their order, and to the limits on their totals.
type position struct {
	snapshots   uint32 // that have started
	inSnapshot  bool
	events      uint64
	objects     uint64
	definitions uint64

	openObjects, openEdges uint64 // of the open snapshot
	losses                 uint64
	notes                  map[Note]bool
}

// A part is the share of a stream that a record belongs to. A frame holds
// records of one part, so that a Selection is a set of frames. The zero part is
// what every reader needs.
type part struct {
	events   bool
	snapshot uint32 // whose contents these are
}

// advance passes a record, and returns its part.
func (p *position) advance(record Record) (part, error) {
	switch r := record.(type) {
	case Origin, Note, Loss, Space, Types, Symbols, Stacks, Threads:
		return part{}, p.define(record)
	case Events:
		p.events += uint64(len(r))
		return part{events: true}, nil
	case SnapshotStart:
		return part{}, p.startSnapshot()
	case SnapshotEnd:
		if !p.inSnapshot {
			return part{}, errors.New("a snapshot ends that has not started")
		}
		p.inSnapshot = false
		return part{}, nil
	}
	return part{snapshot: p.snapshots}, p.addContents(record)
}

func (p *position) define(record Record) error {
	p.definitions++
	switch r := record.(type) {
	case Note:
		if p.notes == nil {
			p.notes = make(map[Note]bool)
		}
		p.notes[r] = true
		return atMost("the number of notes", uint64(len(p.notes)), limit.Notes)
	case Loss:
		p.losses++
		return atMost("the number of losses", p.losses, limit.Losses)
	}
	return nil
}

func (p *position) startSnapshot() error {
	if p.inSnapshot {
		return errors.New("a snapshot starts inside another")
	}
	if err := atMost("the number of snapshots", p.snapshots+1, limit.Snapshots); err != nil {
		return err
	}
	p.snapshots++
	p.inSnapshot, p.openObjects, p.openEdges = true, 0, 0
	return nil
}

func (p *position) addContents(record Record) error {
	if !p.inSnapshot {
		return errors.New("heap contents lie outside a snapshot")
	}
	switch r := record.(type) {
	case Objects:
		if r.Continued > 0 && p.openObjects == 0 {
			return errors.New("edges continue an object, but none came before")
		}
		p.objects += uint64(len(r.Addresses))
		p.openObjects += uint64(len(r.Addresses))
		p.openEdges += uint64(len(r.Targets))
	case Links:
		p.openEdges += uint64(len(r))
	}
	return firstError(
		atMost("the number of objects in a snapshot", p.openObjects, limit.Objects),
		atMost("the number of edges in a snapshot", p.openEdges, limit.Edges),
	)
}
