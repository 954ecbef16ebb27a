package gcdump

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	recordInstead = "record the running process with `heapsnap record dotnet`"

	dotnetGCDump = "dotnet-gcdump"
	// nodeCap is where that tool stops, reporting success and leaving no mark.
	nodeCap = 10_000_000

	noteNoBlocks  = "Fragmentation was not recorded. To see what pins trap, " + recordInstead + ", or take a dump with `dotnet-dump collect`."
	noteEventPins = "A .gcdump shows only pinned handles: `fixed` pins and the pinned object heap were not recorded. " +
		"`heapsnap record dotnet` records them."
	noteWalkerPins = "More may be pinned: PerfView lists an object only under the first root that it finds, " +
		"and the pinned object heap was not recorded. `heapsnap record dotnet` records every pin."
	noteNoStacks = "Where and when pins were made was not recorded, so holders and owners stand in for sites. " +
		"To see who pinned, record the running process with `heapsnap record dotnet --pin-stacks`, which needs Linux."
	noteHugeObjects = "a .gcdump cannot hold a size of 2 GiB or more, so the largest objects are larger than shown; " + recordInstead
)

// A census is what one pass over the nodes tells of the file's worth.
type census struct {
	usedTypes []bool
	objects   int64
	missing   int  // objects that were referred to and never described
	clamped   bool // some size is the largest that the format has
	// wholeObjects and wholeBytes estimate the heap of which the file is a sample.
	wholeObjects, wholeBytes float64
}

func (d *heapDump) takeCensus() census {
	c := census{usedTypes: make([]bool, len(d.types))}
	for n := range node(d.nodes) {
		switch d.kind(n) {
		case missing:
			c.missing++
		case object:
			r := d.record(n)
			c.usedTypes[r.typ], c.objects, c.clamped = true, c.objects+1, c.clamped || r.size == math.MaxInt32
			if d.sampled() {
				c.wholeObjects += d.multipliers[r.typ]
				c.wholeBytes += d.multipliers[r.typ] * float64(r.size)
			}
			if d.types[r.typ].wrapsCOMObject() {
				c.missing-- // that one is the COM object
			}
		}
	}
	return c
}

func (d *heapDump) sampled() bool { return len(d.multipliers) > 0 }

func (s *sender) details() string {
	switch {
	case s.sampled():
		return "gcdump, sampled"
	case s.walked:
		return "gcdump, from PerfView"
	case s.tool == dotnetGCDump:
		return "gcdump, from " + dotnetGCDump
	}
	return "gcdump"
}

// whyIncomplete goes by missing objects only in a graph of events. The walker also
// meets addresses outside the heap.
func (s *sender) whyIncomplete() string {
	const noLimit = "; " + recordInstead + ", which has no such limit"
	switch {
	case s.truncated:
		return "PerfView stopped at its limit on objects" + noLimit
	case s.tool == dotnetGCDump && s.nodes >= nodeCap:
		return "dotnet-gcdump stopped at its limit of 10 million objects" + noLimit
	case !s.walked && s.census.missing > 0:
		return fmt.Sprintf("the file refers to objects that it lacks (%s), as when its tool stops at its limit on objects%s",
			humanize.Comma(int64(s.census.missing)), noLimit)
	case len(s.roots) == 0:
		return "the file lacks the heap's roots, and so its pins; take it again, or " + recordInstead
	}
	return ""
}

func (s *sender) sendNotes() {
	if s.sampled() {
		const most = 1 << 62 // a damaged multiplier can be any number
		s.out.Note(snapshot.TopicGeneral, fmt.Sprintf(
			"this file is a sample of %s objects, from a heap of about %s objects and %s, so its figures are estimates: counts and sizes are "+
				"those of the sample, and pins and holders may be missing; for exact figures, %s",
			humanize.Comma(s.census.objects), humanize.Comma(int64(min(math.Round(s.census.wholeObjects), most))),
			humanize.Bytes(uint64(min(s.census.wholeBytes, most))), recordInstead))
	}
	if s.census.clamped {
		s.out.Note(snapshot.TopicGeneral, noteHugeObjects)
	}
	if s.walked {
		s.out.Note(snapshot.TopicPins, noteWalkerPins)
	} else {
		s.out.Note(snapshot.TopicPins, noteEventPins)
	}
	s.out.Note(snapshot.TopicBlocks, noteNoBlocks)
	s.out.Note(snapshot.TopicSites, noteNoStacks)
}
