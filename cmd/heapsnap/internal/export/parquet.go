package export

import (
	"context"
	"errors"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// WriteParquet reads the stream again, and writes its tables into a folder. If
// only is not 0, it writes that snapshot alone, with the events since the one before.
func (s *Survey) WriteParquet(ctx context.Context, folder string, only int) ([]Table, error) {
	w := &tableWriter{Survey: s, id: s.ID(), only: only, current: 1, stacks: make(map[snapshot.StackID][]string)}
	w.snapshotRows = newTable[snapshotRow](folder, "snapshots", &w.err)
	w.blockRows = newTable[blockRow](folder, "blocks", &w.err)
	w.objectRows = newTable[objectRow](folder, "objects", &w.err)
	w.edgeRows = newTable[edgeRow](folder, "edges", &w.err)
	w.rootRows = newTable[rootRow](folder, "roots", &w.err)
	w.pinRows = newTable[pinRow](folder, "pins", &w.err)
	w.pinRows.batchRows = stackRows
	w.eventRows = newTable[eventRow](folder, "events", &w.err)
	if err := s.resend(ctx, w, only); w.err == nil {
		w.err = err
	}
	var written []Table
	for _, t := range []tableFile{w.snapshotRows, w.blockRows, w.objectRows, w.edgeRows, w.rootRows, w.pinRows, w.eventRows} {
		written = append(written, t.close())
	}
	return written, w.err
}

func (s *Survey) resend(ctx context.Context, to snapshot.Sink, only int) error {
	if indexed, ok := s.stream.(snapshot.IndexedStream); ok && only > 0 {
		if _, ok := indexed.Index(); ok {
			return indexed.SendSelection(ctx, to, snapshot.Selection{Snapshots: []int{only}, Events: true})
		}
	}
	return s.stream.Send(ctx, to)
}

// A tableWriter is the Sink of the second reading.
type tableWriter struct {
	*Survey
	id   string
	only int
	err  error

	snapshotRows *table[snapshotRow]
	blockRows    *table[blockRow]
	objectRows   *table[objectRow]
	edgeRows     *table[edgeRow]
	rootRows     *table[rootRow]
	pinRows      *table[pinRow]
	eventRows    *table[eventRow]

	current    int // the snapshot that is open, or else the next
	events     int64
	lastObject snapshot.Address
	stacks     map[snapshot.StackID][]string
	// A pin's row waits for the snapshot's end, as its object may come after it.
	pins          snapshot.Pins
	pinnedObjects []pinnedObject // in the order of lateFacts.pinned
}

type pinnedObject struct {
	address snapshot.Address
	size    uint64
	typ     snapshot.TypeID
	flags   snapshot.Flags
	found   bool
}

func (w *tableWriter) Write(record snapshot.Record) error {
	wanted := w.only == 0 || w.only == w.current
	switch r := record.(type) {
	case snapshot.Events:
		for i := 0; wanted && i < len(r); i++ {
			w.eventRows.add(w.eventRow(&r[i], w.events+int64(i)+1))
		}
		w.events += int64(len(r))
	case snapshot.SnapshotStart:
		if w.current > len(w.snapshots) {
			return errors.New("it changed while it was read; export it again when the recording has ended")
		}
		w.pins, w.pinnedObjects = nil, make([]pinnedObject, len(w.facts().pinned))
	case snapshot.SnapshotEnd:
		if wanted {
			w.endSnapshot()
		}
		w.current++
	default:
		if wanted {
			w.addContents(record)
		}
	}
	return w.err
}

func (w *tableWriter) facts() *lateFacts { return &w.snapshots[w.current-1] }

func (w *tableWriter) key() Key {
	if w.current > len(w.snapshots) {
		return Key{Recording: w.id}
	}
	return Key{w.id, int32(w.current)}
}

func (w *tableWriter) addContents(record snapshot.Record) {
	switch r := record.(type) {
	case snapshot.Objects:
		w.addObjects(r)
	case snapshot.Links:
		for _, link := range r {
			w.edgeRows.add(w.edgeRow(link))
		}
	case snapshot.Blocks:
		for _, block := range r {
			w.blockRows.add(w.blockRow(block))
		}
	case snapshot.Roots:
		for _, root := range r {
			w.rootRows.add(rootRow{w.key(), uint64(root.Object), root.Interior, root.Kind.String(), w.names.Symbol(root.Name), w.names.Thread(root.Thread)})
		}
	case snapshot.Pins:
		w.pins = append(w.pins, r...)
	}
}

func (w *tableWriter) addObjects(batch snapshot.Objects) {
	next := 0
	addEdges := func(count uint32) {
		for range count {
			w.edgeRows.add(w.edgeRow(snapshot.Link{
				From: w.lastObject, To: batch.Targets[next], Kind: sparseAt(batch.Kinds, next), Label: sparseAt(batch.Labels, next),
			}))
			next++
		}
	}
	addEdges(batch.Continued)
	for i, address := range batch.Addresses {
		w.addObject(pinnedObject{address, batch.Sizes[i], batch.Types[i], sparseAt(batch.Flags, i), true})
		w.lastObject = address
		addEdges(batch.EdgeCounts[i])
	}
}

// sparseAt reads a column that is empty when all its rows are zero.
func sparseAt[T any](column []T, row int) (value T) {
	if len(column) > 0 {
		value = column[row]
	}
	return value
}

func (w *tableWriter) addObject(object pinnedObject) {
	annotation := w.facts().annotations[object.address]
	object.flags |= annotation.Flags
	first, end := w.facts().pinsWithin(object.address, object.size)
	// Objects overlap only in a corrupt heap. There, the first to claim a pin keeps it.
	for i := first; i < end && !w.pinnedObjects[i].found; i++ {
		w.pinnedObjects[i] = object
	}
	has := func(flag snapshot.Flags) bool { return object.flags&flag != 0 }
	w.objectRows.add(objectRow{
		Key: w.key(), Address: uint64(object.address), Size: int64(object.size), Type: w.names.Type(object.typ), Pinned: end > first,
		Literal: has(snapshot.Literal), Immutable: has(snapshot.Immutable), Hidden: has(snapshot.Hidden),
		Code: has(snapshot.Code), Permanent: has(snapshot.Permanent), Name: annotation.Name,
	})
}

func (w *tableWriter) endSnapshot() {
	summary := w.Summary.Snapshots[w.current-1]
	w.snapshotRows.add(w.snapshotRow(summary))
	for _, pin := range w.pins {
		object := pinnedObject{address: pin.Object}
		if at, ok := slices.BinarySearch(w.facts().pinned, pin.Object); ok && w.pinnedObjects[at].found {
			object = w.pinnedObjects[at]
		}
		w.pinRows.add(w.pinRow(pin, object, summary.Time))
	}
}
