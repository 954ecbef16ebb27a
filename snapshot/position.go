package snapshot

import (
	"errors"
	"fmt"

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
	openRows               rowCounts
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
	p.openRows = rowCounts{}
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
		p.openRows.add(record, p.openObjects),
	)
}

// rowCounts are the lengths of a snapshot's lists.
type rowCounts struct{ pins, blocks, annotations, figures, problems, roots, links, remembered uint64 }

// add counts a record's rows, and fails if no heap of so many objects has that many.
func (c *rowCounts) add(record Record, objects uint64) error {
	count := func(what string, total *uint64, rows int, allowance uint64) error {
		*total += uint64(rows)
		if most := allowance + limit.RowsPerObject*objects; *total > most {
			return &rowsError{what, most, objects}
		}
		return nil
	}
	switch r := record.(type) {
	case Pins:
		// A leak may well put a million handles on one object.
		anonymous := 0
		for i := range r {
			if r[i].ID == 0 && r[i].Handle == 0 {
				anonymous++
			}
		}
		return count("pins without an id or a handle", &c.pins, anonymous, limit.RowAllowance)
	case Blocks:
		return count("blocks", &c.blocks, len(r), limit.RowAllowance)
	case Annotations:
		return count("annotations", &c.annotations, len(r), limit.RowAllowance)
	case Figures:
		return count("figures", &c.figures, len(r), limit.RowAllowance)
	case Problems:
		return count("problems", &c.problems, len(r), limit.RowAllowance)
	case Roots:
		return count("roots", &c.roots, len(r), limit.SmallRowAllowance)
	case Links:
		return count("links", &c.links, len(r), limit.SmallRowAllowance)
	case Remembered:
		return count("remembered references", &c.remembered, len(r), limit.SmallRowAllowance)
	}
	return nil
}

// A rowsError is a list that is too long for its heap. Chance damage does not make one.
type rowsError struct {
	what          string
	most, objects uint64
}

func (e *rowsError) Error() string {
	return fmt.Sprintf("a snapshot has more than %d %s, which is the limit where the objects number %d", e.most, e.what, e.objects)
}
