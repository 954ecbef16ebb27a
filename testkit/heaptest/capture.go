// Package heaptest helps tests to describe heaps, to look at streams of records
// and to find real captures.
package heaptest

import (
	"context"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Capture holds a whole stream in memory, in a shape that is easy to assert
// on. It is a Sink, and a Stream that sends the same records again.
type Capture struct {
	snapshot.Summary
	Records []snapshot.Record

	Spaces    map[snapshot.SpaceID]snapshot.Space
	Types     map[snapshot.TypeID]string
	Marks     map[string]snapshot.Type // the last definition of each type name
	Symbols   map[snapshot.SymbolID]snapshot.Symbol
	Stacks    map[snapshot.StackID][]snapshot.SymbolID
	Threads   map[snapshot.ThreadID]string
	EventList []snapshot.Event
	Heaps     []*Heap
}

// A Heap is one snapshot of a Capture.
type Heap struct {
	snapshot.SnapshotStart
	snapshot.SnapshotEnd
	EventsBefore int // how many of the capture's events it reflects

	Objects     []Object
	Blocks      snapshot.Blocks
	Links       snapshot.Links
	Roots       snapshot.Roots
	Pins        snapshot.Pins
	Annotations snapshot.Annotations
	Remembered  snapshot.Remembered
	Figures     snapshot.Figures
	Problems    snapshot.Problems
}

// An Object is one row of an Objects batch.
type Object struct {
	Address snapshot.Address
	Size    uint64
	Type    snapshot.TypeID
	Flags   snapshot.Flags
	Edges   []Edge
}

// An Edge is one reference of an Object.
type Edge struct {
	Target snapshot.Address
	Kind   snapshot.EdgeKind
	Label  snapshot.Label
}

// NewCapture returns an empty Capture.
func NewCapture() *Capture {
	return &Capture{
		Spaces:  make(map[snapshot.SpaceID]snapshot.Space),
		Types:   make(map[snapshot.TypeID]string),
		Marks:   make(map[string]snapshot.Type),
		Symbols: make(map[snapshot.SymbolID]snapshot.Symbol),
		Stacks:  make(map[snapshot.StackID][]snapshot.SymbolID),
		Threads: make(map[snapshot.ThreadID]string),
	}
}

// Send writes the captured records to a sink.
func (c *Capture) Send(_ context.Context, to snapshot.Sink) error {
	for _, record := range c.Records {
		if err := to.Write(record); err != nil {
			return err
		}
	}
	return nil
}

// Write keeps a copy of a record.
func (c *Capture) Write(record snapshot.Record) error {
	record = clone(record)
	c.Records = append(c.Records, record)
	switch r := record.(type) {
	case snapshot.Space:
		c.Spaces[r.ID] = r
	case snapshot.Types:
		for _, typ := range r {
			c.Types[typ.ID], c.Marks[typ.Name] = typ.Name, typ
		}
	case snapshot.Symbols:
		for _, symbol := range r {
			c.Symbols[symbol.ID] = symbol
		}
	case snapshot.Stacks:
		for _, stack := range r {
			c.Stacks[stack.ID] = stack.Frames
		}
	case snapshot.Threads:
		for _, thread := range r {
			c.Threads[thread.ID] = thread.Name
		}
	case snapshot.Events:
		c.EventList = append(c.EventList, r...)
	case snapshot.SnapshotStart:
		c.Heaps = append(c.Heaps, &Heap{SnapshotStart: r})
	case snapshot.SnapshotEnd:
		heap := c.Heaps[len(c.Heaps)-1]
		heap.SnapshotEnd, heap.EventsBefore = r, len(c.EventList)
	case snapshot.Origin, snapshot.Note, snapshot.Loss:
	default:
		c.Heaps[len(c.Heaps)-1].add(record)
	}
	return c.Summary.Write(record)
}

// Site returns the innermost frame of a stack that is not plumbing, or "".
func (c *Capture) Site(stack snapshot.StackID) string {
	for _, frame := range c.Stacks[stack] {
		if symbol := c.Symbols[frame]; !symbol.Plumbing {
			return symbol.Text
		}
	}
	return ""
}

// ByAddress returns the heap's objects by their address.
func (h *Heap) ByAddress() map[snapshot.Address]Object {
	objects := make(map[snapshot.Address]Object, len(h.Objects))
	for _, object := range h.Objects {
		objects[object.Address] = object
	}
	return objects
}

// Figure returns a figure of the whole heap, or 0 if there is none.
func (h *Heap) Figure(kind snapshot.FigureKind) uint64 {
	for _, figure := range h.Figures {
		if figure.Kind == kind && figure.Space == 0 {
			return figure.Value
		}
	}
	return 0
}

func (h *Heap) add(record snapshot.Record) {
	switch r := record.(type) {
	case snapshot.Objects:
		h.addObjects(r)
	case snapshot.Blocks:
		h.Blocks = append(h.Blocks, r...)
	case snapshot.Links:
		h.Links = append(h.Links, r...)
	case snapshot.Roots:
		h.Roots = append(h.Roots, r...)
	case snapshot.Pins:
		h.Pins = append(h.Pins, r...)
	case snapshot.Annotations:
		h.Annotations = append(h.Annotations, r...)
	case snapshot.Remembered:
		h.Remembered = append(h.Remembered, r...)
	case snapshot.Figures:
		h.Figures = append(h.Figures, r...)
	case snapshot.Problems:
		h.Problems = append(h.Problems, r...)
	}
}

func (h *Heap) addObjects(batch snapshot.Objects) {
	next := 0
	takeEdges := func(count uint32) {
		for range count {
			last := &h.Objects[len(h.Objects)-1]
			last.Edges = append(last.Edges, Edge{batch.Targets[next], at(batch.Kinds, next), at(batch.Labels, next)})
			next++
		}
	}
	takeEdges(batch.Continued)
	for i, address := range batch.Addresses {
		h.Objects = append(h.Objects, Object{Address: address, Size: batch.Sizes[i], Type: batch.Types[i], Flags: at(batch.Flags, i)})
		takeEdges(batch.EdgeCounts[i])
	}
}

// at reads a column that is empty when all its rows are zero.
func at[T any](column []T, row int) (value T) {
	if len(column) > 0 {
		value = column[row]
	}
	return value
}

func clone(record snapshot.Record) snapshot.Record {
	switch r := record.(type) {
	case snapshot.Objects:
		return snapshot.Objects{
			Addresses: slices.Clone(r.Addresses), Sizes: slices.Clone(r.Sizes), Types: slices.Clone(r.Types),
			Flags: slices.Clone(r.Flags), EdgeCounts: slices.Clone(r.EdgeCounts), Continued: r.Continued,
			Targets: slices.Clone(r.Targets), Kinds: slices.Clone(r.Kinds), Labels: slices.Clone(r.Labels),
		}
	case snapshot.Stacks:
		stacks := slices.Clone(r)
		for i := range stacks {
			stacks[i].Frames = slices.Clone(stacks[i].Frames)
		}
		return stacks
	case snapshot.Types:
		return slices.Clone(r)
	case snapshot.Symbols:
		return slices.Clone(r)
	case snapshot.Threads:
		return slices.Clone(r)
	case snapshot.Events:
		return slices.Clone(r)
	case snapshot.Blocks:
		return slices.Clone(r)
	case snapshot.Links:
		return slices.Clone(r)
	case snapshot.Roots:
		return slices.Clone(r)
	case snapshot.Pins:
		return slices.Clone(r)
	case snapshot.Annotations:
		return slices.Clone(r)
	case snapshot.Remembered:
		return slices.Clone(r)
	case snapshot.Figures:
		return slices.Clone(r)
	case snapshot.Problems:
		return slices.Clone(r)
	}
	return record
}

// EventsOf returns the events of some kinds, in order.
func (c *Capture) EventsOf(kinds ...snapshot.EventKind) []snapshot.Event {
	return slices.DeleteFunc(slices.Clone(c.EventList), func(e snapshot.Event) bool { return !slices.Contains(kinds, e.Kind) })
}
