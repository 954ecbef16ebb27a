package analyze

import (
	"errors"
	"math"
	"sync"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A stage collects one snapshot's records in the order of their arrival.
type stage struct {
	number  int // from 1
	start   snapshot.SnapshotStart
	end     snapshot.SnapshotEnd
	failure *snapshot.Event // the allocation that failed just before

	addresses column[snapshot.Address]
	sizes     column[uint32]
	hugeSizes map[snapshot.Address]uint64
	types     column[snapshot.TypeID]
	flags     column[snapshot.Flags]
	firstEdge column[edge]
	edges     edgeTable

	// The columns are filled from a copy of each batch, on another core, while
	// the producer makes the next.
	batch   snapshot.Objects
	filling sync.WaitGroup

	blocks      snapshot.Blocks
	links       snapshot.Links
	roots       snapshot.Roots
	pins        snapshot.Pins
	annotations snapshot.Annotations
	remembered  snapshot.Remembered
	figures     snapshot.Figures
	problems    snapshot.Problems
}

// hugeSize stands for a size that needs more than 32 bits.
const hugeSize = math.MaxUint32

var errHeapTooLarge = errors.New("a snapshot has more than 2 billion objects or 4 billion references, which is more than can be analyzed")

// add takes in a record if it is part of a snapshot's contents.
func (s *stage) add(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Objects:
		return s.addObjects(r)
	case snapshot.Blocks:
		s.blocks = append(s.blocks, r...)
	case snapshot.Links:
		s.links = append(s.links, r...)
	case snapshot.Roots:
		s.roots = append(s.roots, r...)
	case snapshot.Pins:
		s.pins = append(s.pins, r...)
	case snapshot.Annotations:
		s.annotations = append(s.annotations, r...)
	case snapshot.Remembered:
		s.remembered = append(s.remembered, r...)
	case snapshot.Figures:
		s.figures = append(s.figures, r...)
	case snapshot.Problems:
		s.problems = append(s.problems, r...)
	}
	return nil
}

func (s *stage) addObjects(batch snapshot.Objects) error {
	s.filling.Wait()
	if uint64(s.addresses.rows+len(batch.Addresses)) > limit.Objects || uint64(s.edges.targets.rows+len(batch.Targets)) > limit.Edges {
		return errHeapTooLarge
	}
	old := s.batch
	s.batch = snapshot.Objects{
		Addresses: append(old.Addresses[:0], batch.Addresses...), Sizes: append(old.Sizes[:0], batch.Sizes...),
		Types: append(old.Types[:0], batch.Types...), Flags: append(old.Flags[:0], batch.Flags...),
		EdgeCounts: append(old.EdgeCounts[:0], batch.EdgeCounts...), Continued: batch.Continued,
		Targets: append(old.Targets[:0], batch.Targets...), Kinds: append(old.Kinds[:0], batch.Kinds...),
		Labels: append(old.Labels[:0], batch.Labels...),
	}
	s.filling.Go(func() { s.fill(s.batch) })
	return nil
}

// settle waits until the columns are whole.
func (s *stage) settle() {
	s.filling.Wait()
	s.batch = snapshot.Objects{}
}

func (s *stage) fill(batch snapshot.Objects) {
	objects, edges := s.addresses.rows, s.edges.targets.rows
	s.addTargets(batch)
	s.edges.kinds.pushSparse(edges, batch.Kinds...)
	s.edges.labels.pushSparse(edges, batch.Labels...)

	next := edge(edges) + batch.Continued
	for counts := batch.EdgeCounts; len(counts) > 0; {
		firsts := s.firstEdge.extend(len(counts))
		for i := range firsts {
			firsts[i] = next
			next += counts[i]
		}
		counts = counts[len(firsts):]
	}
	s.addSizes(batch)
	s.addresses.pushAll(batch.Addresses)
	s.types.pushAll(batch.Types)
	s.flags.pushSparse(objects, batch.Flags...)
}

func (s *stage) addSizes(batch snapshot.Objects) {
	for row := 0; row < len(batch.Sizes); {
		sizes := s.sizes.extend(len(batch.Sizes) - row)
		for i := range sizes {
			size := batch.Sizes[row+i]
			sizes[i] = uint32(min(size, hugeSize))
			if size >= hugeSize {
				if s.hugeSizes == nil {
					s.hugeSizes = make(map[snapshot.Address]uint64)
				}
				s.hugeSizes[batch.Addresses[row+i]] = size
			}
		}
		row += len(sizes)
	}
}

func (s *stage) addTargets(batch snapshot.Objects) {
	var source snapshot.Address
	if batch.Continued > 0 {
		source = s.addresses.at(uint32(s.addresses.rows - 1))
	}
	nextObject, left := 0, batch.Continued
	for targets := batch.Targets; len(targets) > 0; {
		codes := s.edges.targets.extend(len(targets))
		for i := range codes {
			for left == 0 {
				source, left = batch.Addresses[nextObject], batch.EdgeCounts[nextObject]
				nextObject++
			}
			left--
			codes[i] = s.edges.encode(source, targets[i])
		}
		targets = targets[len(codes):]
	}
}
