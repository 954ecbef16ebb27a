package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/internal/words"
	"github.com/heapsnap/heapsnap/snapshot"
)

// eventTraits promise events, which a file of one snapshot does not have.
const eventTraits = snapshot.FromStart | snapshot.HasPinEvents | snapshot.HasMoveEvents | snapshot.HasReclaimEvents |
	snapshot.HasBlockEvents | snapshot.HasCollectionEvents | snapshot.HasCallEvents

// An excerpt is a Sink that passes on the part of an input that convert keeps:
// the snapshot that was named, or what is intact in a damaged .heapsnap file.
type excerpt struct {
	to        snapshot.Sink
	input     *survey
	only      int // the one snapshot to keep, or 0
	repairs   bool
	dropped   map[int]bool // snapshots, by number
	spaceless map[int]bool // those whose blocks mean nothing any more

	number int
	cutOff bool
}

func newExcerpt(input *survey, only int, to snapshot.Sink) *excerpt {
	e := &excerpt{to: to, input: input, only: only, repairs: slices.ContainsFunc(input.summary.Losses, isRepairable)}
	if e.repairs && only == 0 {
		e.dropped = input.unfinished()
	}
	// A snapshot that was asked for by number is written as it is, with its losses.
	if only > 0 && input.unfinished()[only] {
		e.repairs = false
	}
	if e.repairs {
		e.spaceless = input.spaceless()
	}
	return e
}

func isRepairable(loss snapshot.Loss) bool {
	return loss.InContainer && loss.Kind != snapshot.LossEvents
}

func (e *excerpt) Write(record snapshot.Record) error {
	only, keep := e.only, true
	switch r := record.(type) {
	case snapshot.Note, snapshot.Space, snapshot.Types, snapshot.Symbols, snapshot.Stacks, snapshot.Threads:
	case snapshot.Origin:
		if only > 0 {
			r.Traits &^= eventTraits
			record = r
		}
	case snapshot.Events:
		keep = only == 0
	case snapshot.Loss:
		// After the cut come only the wrappers' complaints of the same cut.
		keep = !e.repairs || !isRepairable(r) && !e.cutOff
		e.cutOff = e.cutOff || isRepairable(r) && r.Kind == snapshot.LossCutOff
	default:
		if _, starts := record.(snapshot.SnapshotStart); starts {
			e.number++
		}
		keep = !e.dropped[e.number] && (only == 0 || e.number == only)
		if keep && e.spaceless[e.number] {
			record, keep = withoutBlocks(record)
		}
	}
	if !keep {
		return nil
	}
	return e.to.Write(record)
}

// withoutBlocks makes fragmentation "not recorded", and keeps the pins and paths.
func withoutBlocks(record snapshot.Record) (snapshot.Record, bool) {
	switch r := record.(type) {
	case snapshot.Blocks, snapshot.Figures, snapshot.Remembered:
		return nil, false
	case snapshot.SnapshotEnd:
		r.NoBlocks, r.HasRemembered = true, false
		return r, true
	}
	return record, true
}

// repairNote stays in the new file, for those who read it later.
func (e *excerpt) repairNote() string {
	const mostListed = 10
	note := "This is what was intact in a file that was cut off or damaged. "
	if len(e.spaceless) > 0 {
		note += "Blocks were dropped where the definition of their space was lost. "
	}
	var numbers []string
	for _, number := range slices.Sorted(maps.Keys(e.dropped)) {
		numbers = append(numbers, strconv.Itoa(number))
	}
	if more := len(numbers) - mostListed; more > 1 {
		numbers = append(numbers[:mostListed], fmt.Sprintf("%d more", more))
	}
	switch len(numbers) {
	case 0:
		return note + "No snapshot had to be dropped."
	case 1:
		return note + "Its snapshot " + numbers[0] + " was not whole, and was dropped."
	}
	return note + "Its snapshots " + words.And(numbers) + " were not whole, and were dropped."
}

// warnings leaves out each loss's advice, which is to run convert.
func (e *excerpt) warnings(note string) (warnings []string) {
	const mostShown = 10
	losses := e.input.summary.Losses
	for _, loss := range losses[:min(len(losses), mostShown)] {
		fault, _, _ := strings.Cut(loss.Text, "; `heapsnap convert`")
		warnings = append(warnings, fault)
	}
	if more := len(losses) - mostShown; more > 0 {
		warnings = append(warnings, fmt.Sprintf("and %d more losses", more))
	}
	return append(warnings, note)
}
