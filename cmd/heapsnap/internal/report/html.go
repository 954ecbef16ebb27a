package report

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
)

//go:embed html
var assets embed.FS

// These keep a page under 5 MB whatever the heap holds.
const (
	mapBytes    = 2_000_000 // for all of a page's maps
	tableBytes  = 1_000_000 // for the pin groups; the other tables get a quarter each
	pageRows    = 1000
	pageItems   = 20 // findings, paths and warnings
	longestText = 600
)

// An htmlPage is what html/page.html shows. Parts that are empty are left out.
type htmlPage struct {
	Kind, Title string
	Tone        string
	Label       string
	Headline    string
	Warnings    []string
	Tiles       []tile
	Facts       []fact

	Plan      *htmlTable
	PlanIntro string
	AfterPlan string
	Advice    *htmlFinding // of the finding that the verdict is about

	Changes  []htmlSection
	Maps     []htmlMap
	MapNote  string
	Findings []htmlSection
	Pins     *htmlSection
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

type fact struct{ Name, Value string }

func facts(fields []field) []fact {
	return mapped(fields, func(f field) fact { return fact{f.name, f.value} })
}

// An htmlSection has a table, findings or listings.
type htmlSection struct {
	ID, Title, Intro string
	Table            *htmlTable
	Findings         []htmlFinding
	Listings         []listing
	LeftOut          string
}

type htmlFinding struct {
	Tone, Severity, Kind, Summary string
	Evidence                      []string
	Advice, Command               string
}

// A listing is a retaining path or a stack.
type listing struct {
	Title string
	Lines []string
}

var toneClasses = [...]string{neutral: "neutral", good: "good", caution: "caution", bad: "bad"}

func showFinding(f finding) htmlFinding {
	shown := htmlFinding{
		toneClasses[severityTones[f.Severity]], string(f.Severity), string(f.Kind), f.Summary, evidence(f.Finding, namedInBrief), f.Advice, f.Command,
	}
	if len(shown.Command) > longestText { // half a command is worse than none
		shown.Command = ""
	}
	return shown
}

func findingSection(id, title string, findings []finding) []htmlSection {
	if len(findings) == 0 {
		return nil
	}
	shown := findings[:min(len(findings), pageItems)]
	return []htmlSection{{ID: id, Title: title, Findings: mapped(shown, showFinding), LeftOut: leftOutNote(len(findings)-len(shown), "finding", "leaks")}}
}

// leftOutNote says that a list was cut, and which command has it whole.
func leftOutNote(n int, noun, command string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%s %s left out; heapsnap %s --top 0 lists all.", plural(n, "more "+noun), verb(uint64(n), "is", "are"), command)
}

func (p *htmlPage) warn(status analyze.Status) {
	if !status.Complete {
		p.Warnings = []string{"The input is incomplete; this is what could be read."}
	}
	p.Warnings = append(p.Warnings, firstRemarks(mapped(status.Warnings, func(text string) string { return "Warning: " + text }))...)
}

// firstRemarks cuts a list of warnings or notes, and says so.
func firstRemarks(all []string) []string {
	if len(all) <= pageItems {
		return all
	}
	return append(all[:pageItems:pageItems], fmt.Sprintf("... and %s more, which the text report has.", count(len(all)-pageItems)))
}

// clipped makes text from a file fit to show. The template then escapes it.
func clipped(text string) string {
	if text = Inert(text); len(text) > longestText {
		return strings.ToValidUTF8(text[:longestText], "") + "…"
	}
	return text
}

func (p *htmlPage) write(out Output) error {
	layout, err := template.New("page.html").Funcs(template.FuncMap{"text": clipped}).ParseFS(assets, "html/*.html")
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
		data, err := assets.ReadFile("html/" + name)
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
