package analyze

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Status says how far a result can be trusted. Every result embeds one.
type Status struct {
	// Complete is false if the result rests on input that is cut off or damaged,
	// or that lost events that matter to it.
	Complete bool     `json:"complete"`
	Warnings []string `json:"warnings"`
}

// maxLossWarnings keeps a badly damaged file from burying the report.
const maxLossWarnings = 5

// StatusOf returns the status of a result that rests on a whole stream: any
// loss, and any incomplete snapshot, makes it incomplete.
func StatusOf(summary *snapshot.Summary) Status {
	status := lossStatus(summary)
	status.Complete = len(summary.Losses) == 0
	for i, s := range summary.Snapshots {
		if s.Incomplete != "" {
			status.Complete = false
			if len(status.Warnings) < 2*maxLossWarnings {
				status.warn("snapshot %d is incomplete: %s", i+1, s.Incomplete)
			}
		}
	}
	return status
}

// lossStatus returns the status of a result that rests on snapshots alone, which
// dropped events do not touch.
func lossStatus(summary *snapshot.Summary) Status {
	status := Status{Complete: true, Warnings: []string{}}
	for i, loss := range summary.Losses {
		if loss.Kind != snapshot.LossEvents {
			status.Complete = false
		}
		if i < maxLossWarnings {
			status.warn("%s", loss.Text)
		}
	}
	if more := len(summary.Losses) - maxLossWarnings; more > 0 {
		status.warn("and %d more losses", more)
	}
	for _, note := range notesOn(summary, snapshot.TopicGeneral) {
		status.warn("%s", note)
	}
	return status
}

func (s *Status) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, text) {
		// Results may share their warnings, so never append in place.
		s.Warnings = append(slices.Clip(s.Warnings), text)
	}
}

func (s *Status) warnOfNoSnapshot(summary *snapshot.Summary) {
	s.warn("%s", strings.Join(append([]string{"the input has no heap snapshot."}, notesOn(summary, snapshot.TopicSnapshots)...), " "))
}

func notesOn(summary *snapshot.Summary, topic snapshot.Topic) []string {
	texts := []string{}
	for _, note := range summary.Notes {
		if note.Topic == topic {
			texts = append(texts, note.Text)
		}
	}
	return texts
}
