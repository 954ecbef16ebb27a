// Package export writes heaps for other tools: pprof profiles and Parquet tables.
package export

import (
	"cmp"
	"context"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Survey is the first of two readings of a stream. A row needs names, pins and annotations,
// which may come after its object, so the survey collects those. It keeps nothing for an
// ordinary object or an event.
type Survey struct {
	Summary snapshot.Summary

	stream    snapshot.Stream
	names     analyze.Names
	identity  identity
	snapshots []lateFacts
}

// lateFacts are what a snapshot may say of an object after it has listed it.
type lateFacts struct {
	pinned      []snapshot.Address // one for each pin, sorted
	annotations map[snapshot.Address]snapshot.Annotation
}

// NewSurvey reads a stream, which WriteParquet will read again.
func NewSurvey(ctx context.Context, stream snapshot.Stream, noValues bool) (*Survey, error) {
	s := &Survey{stream: stream, names: analyze.NewNames()}
	var sink snapshot.Sink = surveyor{s}
	if noValues {
		sink = snapshot.WithoutValues(sink)
	}
	return s, stream.Send(ctx, sink)
}

// ID tells recordings apart. It depends on the records alone, so not on the
// file's name or packing, nor on what is exported.
func (s *Survey) ID() string { return s.identity.sum(&s.Summary) }

type surveyor struct{ *Survey }

func (s surveyor) Write(record snapshot.Record) error {
	s.identity.add(record)
	switch r := record.(type) {
	case snapshot.SnapshotStart:
		s.snapshots = append(s.snapshots, lateFacts{annotations: make(map[snapshot.Address]snapshot.Annotation)})
	case snapshot.Pins:
		for _, pin := range r {
			s.open().pinned = append(s.open().pinned, pin.Object)
		}
	case snapshot.Annotations:
		for _, annotation := range r {
			s.open().annotate(annotation)
		}
	case snapshot.SnapshotEnd:
		slices.Sort(s.open().pinned)
	}
	if err := s.names.Write(record); err != nil {
		return err
	}
	return s.Summary.Write(record)
}

func (s surveyor) open() *lateFacts { return &s.snapshots[len(s.snapshots)-1] }

func (f *lateFacts) annotate(later snapshot.Annotation) {
	merged := f.annotations[later.Object]
	merged.Flags |= later.Flags
	if merged.Name == "" {
		merged.Name = later.Name
	}
	if later.HasPreview {
		merged.Preview, merged.HasPreview = later.Preview, true
	}
	f.annotations[later.Object] = merged
}

// pinsWithin returns the places in pinned of the pins of one object. A stack
// pin may point inside it.
func (f *lateFacts) pinsWithin(address snapshot.Address, size uint64) (first, end int) {
	first, _ = slices.BinarySearch(f.pinned, address)
	inside := func(i int) bool { return i < len(f.pinned) && uint64(f.pinned[i]-address) < max(size, 1) }
	if !inside(first) {
		return first, first
	}
	count, _ := slices.BinarySearchFunc(f.pinned[first:], max(size, 1), func(pin snapshot.Address, size uint64) int {
		return cmp.Compare(uint64(pin-address), size)
	})
	return first, first + count
}
