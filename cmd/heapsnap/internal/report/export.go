package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/export"
	"github.com/heapsnap/heapsnap/internal/words"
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

// ExportedProfile says what was written to a pprof profile.
func ExportedProfile(out Output, path string, profile analyze.Profile) error {
	result := struct {
		analyze.Subject
		File string         `json:"file"`
		Pins *analyze.Tally `json:"pins"`
	}{Subject: profile.Subject, File: path}
	if profile.Snapshot != nil {
		result.Pins = &profile.Total
	}
	return show(out, result, func(p *page) {
		if result.Snapshot == nil {
			p.paragraph(fmt.Sprintf("Wrote %s, which is empty: there is no snapshot.", path))
			return
		}
		text := fmt.Sprintf("%s on %s", plural(result.Pins.Pins, "pin"), size(result.Pins.Bytes))
		if !result.Snapshot.Complete {
			text = "at least " + text
		}
		if trapped := result.Pins.TrappedBytes; trapped != nil {
			text += ", trapping " + size(*trapped)
		}
		p.paragraph(fmt.Sprintf("Wrote %s: %s. For a flame graph:", path, text))
		p.preformatted([]string{"go tool pprof -http=: " + words.Shell(path)})
	})
}
