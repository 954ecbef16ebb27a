package repair

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/heapsnap/heapsnap/internal/words"
	"github.com/heapsnap/heapsnap/snapshot"
)

// eventTraits promise events, which a file of one snapshot does not have.
const eventTraits = snapshot.FromStart | snapshot.HasPinEvents | snapshot.HasMoveEvents | snapshot.HasReclaimEvents |
	snapshot.HasBlockEvents | snapshot.HasCollectionEvents | snapshot.HasCallEvents

// A Filter is the Sink for the second reading of a capture. It passes on the
// records to keep.
type Filter struct {
	to     snapshot.Sink
	only   int             // the one snapshot to keep, or 0 for all
	losses []snapshot.Loss // all that the survey found

	repairs       bool
	dropped       map[int]bool // the snapshots to leave out, by number
	blocksDropped map[int]bool // the snapshots to keep without their blocks

	current int  // the number of the snapshot that is being read
	cutOff  bool // the place where the file was cut off has been passed
}

// NewFilter returns a Filter for the records that a survey has seen. It keeps the
// snapshot with the number only, or everything if that is 0.
func NewFilter(survey *Survey, only int, to snapshot.Sink) *Filter {
	f := &Filter{to: to, only: only, losses: survey.summary.Losses}
	incomplete := survey.incomplete()
	// A snapshot that was asked for by number is never dropped. If it is not
	// whole, it is written as it is, with the losses that explain why.
	f.repairs = slices.ContainsFunc(f.losses, isRepairable) && !incomplete[only]
	if f.repairs {
		f.blocksDropped = survey.withUndefinedSpaces()
		if only == 0 {
			f.dropped = incomplete
		}
	}
	return f
}

func isRepairable(loss snapshot.Loss) bool {
	return loss.InContainer && loss.Kind != snapshot.LossEvents
}

// Repairs reports whether the Filter leaves out damage that the capture has.
func (f *Filter) Repairs() bool { return f.repairs }

// Write passes a record on, if it is one to keep.
func (f *Filter) Write(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Note, snapshot.Space, snapshot.Types, snapshot.Symbols, snapshot.Stacks, snapshot.Threads:
		return f.to.Write(record)
	case snapshot.Origin:
		if f.only > 0 {
			r.Traits &^= eventTraits
		}
		return f.to.Write(r)
	case snapshot.Events:
		if f.only > 0 {
			return nil
		}
		return f.to.Write(record)
	case snapshot.Loss:
		return f.writeLoss(r)
	case snapshot.SnapshotStart:
		f.current++
	}
	return f.writeInSnapshot(record)
}

func (f *Filter) writeLoss(loss snapshot.Loss) error {
	switch {
	case f.repairs && isRepairable(loss):
		f.cutOff = f.cutOff || loss.Kind == snapshot.LossCutOff
		return nil
	case f.cutOff: // an archive or a compressed stream around the file reports the same cut again
		return nil
	}
	return f.to.Write(loss)
}

func (f *Filter) writeInSnapshot(record snapshot.Record) error {
	switch {
	case f.dropped[f.current], f.only > 0 && f.current != f.only:
		return nil
	case f.blocksDropped[f.current]:
		return f.writeWithoutBlocks(record)
	}
	return f.to.Write(record)
}

// writeWithoutBlocks makes fragmentation "not recorded", and keeps the pins and paths.
func (f *Filter) writeWithoutBlocks(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Blocks, snapshot.Figures, snapshot.Remembered:
		return nil
	case snapshot.SnapshotEnd:
		r.NoBlocks, r.HasRemembered = true, false
		return f.to.Write(r)
	}
	return f.to.Write(record)
}

// Finish follows the last record. After a repair it adds a note that says what
// was dropped, for those who read the new file later.
func (f *Filter) Finish() error {
	if !f.repairs {
		return nil
	}
	return f.to.Write(snapshot.Note{Text: f.note()})
}

func (f *Filter) note() string {
	const mostListed = 10
	note := "This is what was intact in a file that was cut off or damaged. "
	if len(f.blocksDropped) > 0 {
		note += "Blocks were dropped where the definition of their space was lost. "
	}
	var numbers []string
	for _, number := range slices.Sorted(maps.Keys(f.dropped)) {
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

// Warnings says, after a repair, what was wrong with the file and what was dropped.
func (f *Filter) Warnings() []string {
	const mostShown = 10
	var warnings []string
	for _, loss := range f.losses[:min(len(f.losses), mostShown)] {
		warnings = append(warnings, loss.Fault())
	}
	if more := len(f.losses) - mostShown; more > 0 {
		warnings = append(warnings, fmt.Sprintf("and %d more losses", more))
	}
	return append(warnings, f.note())
}
