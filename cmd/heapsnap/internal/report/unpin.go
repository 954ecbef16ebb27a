package report

import (
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// unpinned is the result of clearing pins in an image.
type unpinned struct {
	analyze.Release
	File      string `json:"file"`
	Unpinned  int    `json:"unpinned"`
	FileBytes uint64 `json:"file_bytes"`
	// PredictedFileBytes is the file's size after the next save in the VM.
	PredictedFileBytes uint64 `json:"predicted_file_bytes"`
}

// Unpinned says which pins were cleared in the copy of an image, and what saving it will gain.
func Unpinned(out render.Output, release analyze.Release, path string, fileBytes uint64) error {
	result := unpinned{
		Release: release, File: path, Unpinned: len(release.Objects) + len(release.Collectable), FileBytes: fileBytes,
		PredictedFileBytes: fileBytes - *release.FootprintBytes + release.WhatIf.FootprintBytes,
	}
	var leftOut int
	result.Objects, leftOut = render.Top(out, release.Objects, defaultRows)
	if path == "-" {
		path = "the image to standard output"
	}
	return show(out, result, func(p *page) {
		if result.Unpinned == 0 {
			p.Lead(render.Caution, fmt.Sprintf("Wrote %s unchanged: no pinned object matches %q.", path, release.WhatIf.Selectors[0]))
		} else {
			p.Lead(render.Neutral,
				fmt.Sprintf("Wrote %s with %s unpinned. %s", path, phrase.Plural(result.Unpinned, "object"), result.prediction()))
		}
		if len(result.Objects) > 0 {
			p.Table(objectTable(result.Objects))
			p.leftOut(leftOut, "object")
		}
		if n := len(release.Collectable); n > 0 {
			p.Paragraph(fmt.Sprintf("Unpinned but unreachable, so of no cost: %s.", phrase.Plural(n, "object")))
		}
		if slices.ContainsFunc(release.Objects, func(o analyze.PinnedObject) bool { return !o.Literal }) {
			p.Paragraph("Not all of these are literals. Code that lends one of the others to native code must pin it again first.")
		}
		if release.Kept.Objects > 0 {
			p.Paragraph(result.describeKept())
		}
	})
}

func (u unpinned) prediction() string {
	gain, byPins := u.FileBytes-min(u.PredictedFileBytes, u.FileBytes), u.WhatIf.RecoveredBytes
	text := fmt.Sprintf("The next save in the VM is predicted to shrink it by about %s, from %s to %s",
		phrase.Size(gain), phrase.Size(u.FileBytes), phrase.Size(u.PredictedFileBytes))
	switch {
	case gain == 0:
		return "The next save in the VM is not predicted to shrink it."
	case byPins == 0:
		return text + ", but would with these pins too."
	case phrase.Size(byPins) != phrase.Size(gain):
		return text + "; " + phrase.Size(byPins) + " of that is due to unpinning."
	}
	return text + "."
}

func (u unpinned) describeKept() string {
	text := phrase.Plural(u.Kept.Objects, "object") + phrase.Verb(u.Kept.Objects, " stays", " stay") + " pinned"
	held := u.Kept.Trapped()
	for _, holder := range u.WhatIf.StillHeldBy {
		held += holder.Bytes
	}
	if held > 0 {
		text += phrase.Verb(u.Kept.Objects, " and traps ", " and trap ") + phrase.Size(held)
	}
	return text + "; --where all unpins every one."
}
