package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/export"
)

// Tables is a folder of Parquet files that was written.
type Tables struct {
	analyze.Status
	Folder    string         `json:"folder"`
	Recording string         `json:"recording_id"`
	Tables    []export.Table `json:"tables"`
}

// ExportedTables says what was written to a folder.
func ExportedTables(out Output, result Tables) error {
	return show(out, result, func(p *page) {
		p.paragraph(fmt.Sprintf("Wrote %s, with the recording id %s.", result.Folder, result.Recording))
		t := newTable(figureColumn("rows"), textColumn("file"))
		for _, table := range result.Tables {
			t.add(count(table.Rows), table.Name+".parquet")
		}
		p.table(t)
	})
}
