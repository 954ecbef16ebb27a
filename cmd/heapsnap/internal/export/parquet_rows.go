package export

import (
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// clocked returns a time, or nil if the stream has no clock.
func (w *tableWriter) clocked(t time.Duration) *int64 {
	if !w.Summary.Origin.Traits.Has(snapshot.HasClock) {
		return nil
	}
	return new(int64(t))
}

func (w *tableWriter) stack(id snapshot.StackID) (frames []string, site string) {
	frames, ok := w.stacks[id]
	if !ok {
		frames = w.names.Frames(id)
		w.stacks[id] = frames
	}
	if len(frames) == 0 {
		return nil, ""
	}
	return frames, frames[0]
}

func (w *tableWriter) snapshotRow(s snapshot.SnapshotSummary) snapshotRow {
	origin := w.Summary.Origin
	row := snapshotRow{
		Key: w.key(), Label: s.Label, Time: w.clocked(s.Time), Complete: s.Incomplete == "", Shutdown: s.Shutdown,
		Objects: int64(s.Objects), Bytes: int64(s.Bytes), Pins: int64(s.Pins),
		Runtime: origin.Runtime, Version: origin.Version, OS: origin.OS, Arch: origin.Arch,
		PID: int64(origin.PID), CommandLine: origin.CommandLine,
	}
	if !origin.Started.IsZero() {
		row.Started = &origin.Started
	}
	return row
}

func (w *tableWriter) blockRow(block snapshot.Block) blockRow {
	row := blockRow{Key: w.key(), Address: uint64(block.Address), Reserved: int64(block.Reserved), Used: int64(block.Used), SlotSize: int64(block.SlotSize)}
	if space, ok := w.names.Space(block.Space); ok {
		row.Space, row.Estimated = space.Name, space.Estimated
		if space.Policy.Known() {
			row.Policy = space.Policy.String()
		}
	}
	return row
}

func (w *tableWriter) edgeRow(link snapshot.Link) edgeRow {
	row := edgeRow{Key: w.key(), Source: uint64(link.From), Target: uint64(link.To), Kind: link.Kind.String()}
	if field, ok := link.Label.Field(); ok {
		row.Field = w.names.Symbol(field)
	} else if offset, ok := link.Label.Offset(); ok {
		row.Offset = new(int64(offset))
	} else if index, ok := link.Label.Index(); ok {
		row.Index = new(int64(index))
	}
	return row
}

func (w *tableWriter) pinRow(pin snapshot.Pin, object pinnedObject, now time.Duration) pinRow {
	row := pinRow{
		Key: w.key(), Address: uint64(object.address), Size: int64(object.size), Kind: pin.Kind.String(), Runtime: pin.Runtime,
		Literal: object.flags&snapshot.Literal != 0, Thread: w.names.Thread(pin.Thread), ID: uint64(pin.ID), Handle: pin.Handle,
	}
	row.Stack, row.Site = w.stack(pin.Stack)
	if object.found {
		row.Type = w.names.Type(object.typ)
	}
	if annotation := w.facts().annotations[object.address]; annotation.HasPreview {
		row.Value = &annotation.Preview
	}
	if pin.Timing != snapshot.StartUnknown {
		row.Age, row.AgeAtLeast = w.clocked(max(now-pin.Since, 0)), pin.Timing == snapshot.StartBefore
	}
	return row
}

func (w *tableWriter) eventRow(e *snapshot.Event, sequence int64) eventRow {
	has := func(flag snapshot.EventFlags) bool { return e.Flags&flag != 0 }
	space, _ := w.names.Space(e.Space)
	row := eventRow{
		Key: w.key(), Sequence: sequence, Time: w.clocked(e.Time), Kind: e.Kind.String(), Address: uint64(e.Address), To: uint64(e.To),
		Space: space.Name, Handle: e.Handle, Name: w.names.Symbol(e.Name), Thread: w.names.Thread(e.Thread),
		Derived: has(snapshot.Derived), Runtime: has(snapshot.ByRuntime), Concurrent: has(snapshot.Concurrent), Compacted: has(snapshot.Compacted),
	}
	_, row.Site = w.stack(e.Stack)
	// Zero means unknown, except as a collection's number or as one of its totals.
	numbered, isTotal := false, false
	switch e.Kind {
	case snapshot.EventPin, snapshot.EventUnpin:
		row.PinKind = e.PinKind.String()
	case snapshot.EventCollectionStart, snapshot.EventCollectionEnd:
		row.Generation, numbered = new(int64(e.Generation)), true
	case snapshot.EventPinsMet, snapshot.EventFootprint, snapshot.EventFreeBytes, snapshot.EventCommitted:
		numbered, isTotal = true, true
	}
	if e.ID != 0 || numbered {
		row.ID = new(int64(e.ID))
	}
	if e.Size != 0 || isTotal {
		row.Size = new(int64(e.Size))
	}
	return row
}
