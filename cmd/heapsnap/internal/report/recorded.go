package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Recorded says what was written to a .heapsnap file.
func Recorded(out render.Output, path string, summary *snapshot.Summary, status analyze.Status) error {
	result := struct {
		analyze.Status
		File      string `json:"file"`
		Snapshots int    `json:"snapshots"`
		Events    uint64 `json:"events"`
	}{status, path, len(summary.Snapshots), summary.Events}
	return show(out, result, func(p *page) {
		p.Paragraph(fmt.Sprintf("Wrote %s: %s and %s.",
			path, phrase.Plural(result.Snapshots, "snapshot"), phrase.Plural(result.Events, "event")))
	})
}
