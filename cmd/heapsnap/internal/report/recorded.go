package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Recorded says what was written to a .heapsnap file.
func Recorded(out Output, path string, summary *snapshot.Summary, status analyze.Status) error {
	result := struct {
		analyze.Status
		File      string `json:"file"`
		Snapshots int    `json:"snapshots"`
		Events    uint64 `json:"events"`
	}{status, path, len(summary.Snapshots), summary.Events}
	return show(out, result, func(p *page) {
		p.paragraph(fmt.Sprintf("Wrote %s: %s and %s.", path, plural(result.Snapshots, "snapshot"), plural(result.Events, "event")))
	})
}
