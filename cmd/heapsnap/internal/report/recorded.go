package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Recording is what a command had for a .heapsnap file.
type Recording struct {
	Status  analyze.Status
	File    string
	Summary *snapshot.Summary
	// KeptOld means that it had no whole snapshot, and so did not replace an earlier file.
	KeptOld bool
}

// Recorded says what was written to a .heapsnap file.
func Recorded(out render.Output, r Recording) error {
	result := struct {
		analyze.Status
		File      string `json:"file"`
		Written   bool   `json:"written"`
		Snapshots int    `json:"snapshots"`
		Events    uint64 `json:"events"`
	}{r.Status, r.File, !r.KeptOld, len(r.Summary.Snapshots), r.Summary.Events}
	return show(out, result, func(p *page) {
		if r.KeptOld {
			p.Paragraph(fmt.Sprintf("Kept the earlier %s: the new recording has no whole snapshot of the running program.", r.File))
			return
		}
		p.Paragraph(fmt.Sprintf("Wrote %s: %s and %s.",
			r.File, phrase.Plural(result.Snapshots, "snapshot"), phrase.Plural(result.Events, "event")))
	})
}
