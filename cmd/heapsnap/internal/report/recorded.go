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
		AtExit    int    `json:"snapshots_at_exit"`
		Events    uint64 `json:"events"`
	}{r.Status, r.File, !r.KeptOld, len(r.Summary.Snapshots), snapshotsAtExit(r.Summary), r.Summary.Events}
	return show(out, result, func(p *page) {
		if r.KeptOld {
			p.Paragraph(fmt.Sprintf("Kept the earlier %s: the new recording has no whole snapshot of the running program.", r.File))
			return
		}
		snapshots := phrase.Plural(result.Snapshots, "snapshot")
		if result.AtExit > 0 && result.Snapshots == 1 {
			snapshots += " (taken at exit)"
		} else if result.AtExit > 0 {
			snapshots += fmt.Sprintf(" (%d taken at exit)", result.AtExit)
		}
		p.Paragraph(fmt.Sprintf("Wrote %s: %s and %s.", r.File, snapshots, phrase.Plural(result.Events, "event")))
		if result.AtExit > 0 && result.AtExit == result.Snapshots {
			p.Paragraph("By its exit a program may have released its pins. To see it at work, record with --every.")
		}
	})
}

func snapshotsAtExit(summary *snapshot.Summary) (count int) {
	for _, s := range summary.Snapshots {
		if s.Shutdown {
			count++
		}
	}
	return count
}
