// Package htmlpage makes the reports of analyze and diff as one HTML file each.
//
// A Page has a view for each snapshot that it shows, or one for a diff. Go code fills
// in a view, and the templates in assets show it and escape its text. The style and
// the scripts are put into the file, under a security policy that allows nothing
// else, so it needs no network. Each view has a budget in bytes, which keeps the file
// under 5 MB whatever the heap holds.
package htmlpage

import (
	"bufio"
	"fmt"
	"html/template"
	"io"

	"github.com/heapsnap/heapsnap/analyze"
)

// viewsBytes is what a page's views may take together. The rest of the 5 MB is for
// the charts, the style and the scripts.
const viewsBytes = 4_400_000

// A Page is a report that is ready to be written.
type Page struct {
	// Status is that of the snapshot that the page opens with, or of the diff.
	Status analyze.Status

	kind, title string
	views       []*view
	trend       *trend
	notes       []string
}

// pageData is what assets/page.html shows.
type pageData struct {
	Kind, Title string
	Views       []*view
	Trend       *trend
	Notes       []string

	Policy             string
	Style              template.CSS
	HeadScript, Script template.JS
}

// Write writes the page.
func (p *Page) Write(to io.Writer) error {
	style, headScript, script := joinAssets(styleFiles), joinAssets(headScriptFiles), joinAssets(scriptFiles)
	data := pageData{
		Kind: p.kind, Title: p.title, Views: p.views, Trend: p.trend, Notes: p.notes,
		Style: template.CSS(style), HeadScript: template.JS(headScript), Script: template.JS(script),
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s %s; img-src data:; base-uri 'none'; form-action 'none'",
			policyHash(style), policyHash(headScript), policyHash(script)),
	}
	w := bufio.NewWriter(to)
	if err := templates().ExecuteTemplate(w, "page.html", data); err != nil {
		return err
	}
	return w.Flush()
}
