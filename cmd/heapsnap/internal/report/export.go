package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/export"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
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
func ExportedTables(out render.Output, result Tables) error {
	return show(out, result, func(p *page) {
		p.Paragraph(fmt.Sprintf("Wrote %s, with the recording id %s.", result.Folder, result.Recording))
		t := render.NewTable(render.FigureColumn("rows"), render.TextColumn("file"))
		for _, table := range result.Tables {
			t.Add(phrase.Count(table.Rows), table.Name+".parquet")
		}
		p.Table(t)
	})
}

// ExportedProfile says what was written to a pprof profile.
func ExportedProfile(out render.Output, path string, profile analyze.Profile) error {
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
			p.Paragraph(fmt.Sprintf("Wrote %s, which is empty: there is no snapshot.", path))
			return
		}
		text := fmt.Sprintf("%s on %s", phrase.Plural(result.Pins.Pins, "pin"), phrase.Size(result.Pins.Bytes))
		if !result.Snapshot.Complete {
			text = "at least " + text
		}
		if trapped := result.Pins.TrappedBytes; trapped != nil {
			text += ", trapping " + phrase.Size(*trapped)
		}
		p.Paragraph(fmt.Sprintf("Wrote %s: %s. For a flame graph:", path, text))
		p.Preformatted([]string{"go tool pprof " + words.Shell("-http=:") + " " + words.Shell(words.FileArgument(path))})
	})
}
