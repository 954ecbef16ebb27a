// Package htmlpage writes the reports of analyze and diff as one HTML file each.
//
// Go code fills in a page value, and the templates in assets show it and escape
// its text. The style and the scripts are put into the file, under a security
// policy that allows nothing else, so it needs no network. Each list and map has a
// budget in bytes, which keeps the file under 5 MB whatever the heap holds.
package htmlpage

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
)

//go:embed assets
var assets embed.FS

// These keep a page under 5 MB whatever the heap holds.
const (
	mapBytes    = 2_000_000 // for all of a page's maps
	tableBytes  = 1_000_000 // for the pin groups; the other tables get a quarter each
	pageRows    = 1000
	pageItems   = 20 // findings, paths and warnings
	longestText = 600
)

// A page is what assets/page.html shows. Parts that are empty are left out.
type page struct {
	Kind, Title string
	Tone        string
	Label       string
	Headline    string
	Warnings    []string
	Tiles       []tile
	Facts       []fact

	Plan      *table
	PlanIntro string
	AfterPlan string
	Advice    *finding // of the finding that the verdict is about

	Memory   *section
	Holders  *section
	Changes  []section
	Maps     []heapMap
	MapNote  string
	Findings []section
	Pins     *section
	Trend    *trend
	Notes    []string

	Policy string
	Style  template.CSS
	Script template.JS
}

type tile struct {
	Name, Value, Detail string
	Accent              bool
}

func unknownTile(name string) tile {
	return tile{Name: name, Value: "Unknown", Detail: phrase.NotRecorded}
}

type fact struct{ Name, Value string }

func facts(fields []render.Field) []fact {
	return lists.Map(fields, func(f render.Field) fact { return fact{f.Name, f.Value} })
}

// A section has a table, findings or listings.
type section struct {
	ID, Title, Intro string
	Table            *table
	Findings         []finding
	Listings         []listing
	LeftOut          string
}

type finding struct {
	Tone, Severity, Kind, Summary string
	Calls, Evidence               []string
	Advice, Command               string
}

// A listing is a retaining path or a stack.
type listing struct {
	Title string
	Lines []string
}

var toneClasses = [...]string{render.Neutral: "neutral", render.Good: "good", render.Caution: "caution", render.Bad: "bad"}

func showFinding(f phrase.Finding) finding {
	shown := finding{
		toneClasses[f.Tone()], string(f.Severity), string(f.Kind), f.Summary, f.Calls(), f.Evidence(phrase.NamedInBrief), f.Advice, f.Command,
	}
	if len(shown.Command) > longestText { // half a command is worse than none
		shown.Command = ""
	}
	return shown
}

func findingSection(id, title string, findings []phrase.Finding) []section {
	if len(findings) == 0 {
		return nil
	}
	shown := findings[:min(len(findings), pageItems)]
	return []section{{
		ID:       id,
		Title:    title,
		Findings: lists.Map(shown, showFinding),
		LeftOut:  leftOutNote(len(findings)-len(shown), "finding", "leaks"),
	}}
}

// leftOutNote says that a list was cut, and which command has it whole.
func leftOutNote(n int, noun, command string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s left out; heapsnap %s --top 0 lists all.",
		phrase.Plural(n, "more "+noun), phrase.Verb(uint64(n), "is", "are"), command)
}

func (p *page) warn(status analyze.Status) {
	if !status.Complete {
		p.Warnings = []string{phrase.IncompleteInput}
	}
	p.Warnings = append(p.Warnings, firstRemarks(phrase.Warnings(status))...)
}

// firstRemarks cuts a list of warnings or notes, and says so.
func firstRemarks(all []string) []string {
	if len(all) <= pageItems {
		return all
	}
	return append(all[:pageItems:pageItems], fmt.Sprintf("... and %s more, which the text report has.", phrase.Count(len(all)-pageItems)))
}

// clipped makes text from a file fit to show. The template then escapes it. It
// counts bytes, not columns, because it guards the size of the file.
func clipped(text string) string {
	text = render.Inert(text)
	if len(text) > longestText {
		return strings.ToValidUTF8(text[:longestText], "") + "…"
	}
	return text
}

func (p *page) write(out render.Output) error {
	layout, err := template.New("page.html").Funcs(template.FuncMap{"text": clipped}).ParseFS(assets, "assets/*.html")
	if err != nil {
		return err
	}
	style, err := asset("report.css")
	if err != nil {
		return err
	}
	script, err := asset("tables.js", "map_draw.js", "map_tip.js", "map.js")
	if err != nil {
		return err
	}
	p.Style, p.Script = template.CSS(style), template.JS(script)
	p.Policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'",
		policyHash(style), policyHash(script))
	w := bufio.NewWriter(out.Writer)
	if err := layout.Execute(w, p); err != nil {
		return err
	}
	return w.Flush()
}

// asset joins embedded files. A browser hashes them with Unix line ends,
// whatever the checkout has.
func asset(names ...string) (string, error) {
	var text strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			return "", err
		}
		text.Write(data)
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n"), nil
}

func policyHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
