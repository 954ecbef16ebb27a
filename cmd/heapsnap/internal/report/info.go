package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Listing is the captures that one argument names.
type Listing struct {
	Status    analyze.Status
	Name      string
	Contained bool // they lie in an archive or a folder
	Captures  []Capture
}

// A Capture is one entry of a Listing.
type Capture struct {
	Name, Format string
	Status       analyze.Status
	Summary      snapshot.Summary
	Only         int // the one snapshot to show, from 1; 0 for all
}

type captureInfo struct {
	Name        string         `json:"name"`
	Format      string         `json:"format"`
	Runtime     string         `json:"runtime"`
	Version     *string        `json:"version"`
	Details     *string        `json:"details"`
	OS          *string        `json:"os"`
	Arch        *string        `json:"arch"`
	CommandLine *string        `json:"command_line"`
	PID         *uint64        `json:"pid"`
	Started     *time.Time     `json:"started"`
	Duration    *time.Duration `json:"duration"`
	Ending      *endingInfo    `json:"ending"`
	HeapLimit   *uint64        `json:"heap_limit_bytes"`
	Events      uint64         `json:"events"`
	Recorded    []string       `json:"recorded"`
	NotRecorded []string       `json:"not_recorded"`
	Snapshots   []snapshotInfo `json:"snapshots"`
	Notes       []string       `json:"notes"`

	snapshots int // before --top
}

type endingInfo struct {
	Kind     string  `json:"kind"`
	ExitCode *int64  `json:"exit_code"`
	Signal   *string `json:"signal"`
	Text     string  `json:"text"`
}

func infoOfEnding(e snapshot.Ending) *endingInfo {
	info := &endingInfo{Kind: e.Kind.String(), Signal: unlessZero(e.Signal), Text: phrase.Ending(e)}
	if info.Text == "" {
		return nil
	}
	if e.Kind == snapshot.EndingExited {
		info.ExitCode = &e.ExitCode
	}
	return info
}

type snapshotInfo struct {
	Number   int            `json:"number"`
	Label    string         `json:"label"`
	Time     *time.Duration `json:"time"`
	Objects  uint64         `json:"objects"`
	Bytes    uint64         `json:"bytes"`
	Edges    uint64         `json:"edges"`
	Pins     uint64         `json:"pins"`
	Complete bool           `json:"complete"`
	Shutdown bool           `json:"shutdown"`
}

type listedCapture struct {
	analyze.Status
	captureInfo
}

var eventTraits = []struct {
	trait snapshot.Traits
	name  string
}{
	{snapshot.HasPinEvents, "pins"}, {snapshot.HasCollectionEvents, "collections"}, {snapshot.HasMoveEvents, "moves"},
	{snapshot.HasReclaimEvents, "deaths"}, {snapshot.HasBlockEvents, "blocks"}, {snapshot.HasCallEvents, "foreign calls"},
}

// Info shows what captures hold. In JSON a lone capture's keys are at the top,
// and those of an archive or a folder are in "captures", however many they are.
func Info(out render.Output, listing Listing) error {
	var result struct {
		analyze.Status
		*captureInfo
		Captures []listedCapture `json:"captures,omitempty"`
	}
	result.Status = listing.Status
	captures, leftOut := render.Top(out, listing.Captures, len(listing.Captures))
	for _, capture := range captures {
		result.Captures = append(result.Captures, listedCapture{capture.Status, infoOf(out, capture)})
	}
	if len(listing.Captures) > 1 {
		return show(out, result, func(p *page) { p.captureList(listing, result.Captures, leftOut) })
	}
	result.captureInfo = &result.Captures[0].captureInfo
	if !listing.Contained {
		result.Captures = nil
	}
	return show(out, result, func(p *page) { p.captureInfo(result.captureInfo, listing.Status) })
}

func infoOf(out render.Output, capture Capture) captureInfo {
	summary, origin := capture.Summary, capture.Summary.Origin
	clocked := func(t time.Duration) *time.Duration {
		if !origin.Traits.Has(snapshot.HasClock) {
			return nil
		}
		return &t
	}
	info := captureInfo{
		Name: capture.Name, Format: capture.Format, Runtime: origin.Runtime,
		Version: unlessZero(origin.Version), Details: unlessZero(origin.Details), OS: unlessZero(origin.OS), Arch: unlessZero(origin.Arch),
		CommandLine: unlessZero(origin.CommandLine), PID: unlessZero(origin.PID), Started: startOf(origin),
		Duration: clocked(summary.Duration), Ending: infoOfEnding(origin.Ending), HeapLimit: unlessZero(origin.HeapLimit), Events: summary.Events,
		Recorded: []string{}, NotRecorded: []string{}, Snapshots: []snapshotInfo{}, Notes: []string{},
	}
	for _, kind := range eventTraits {
		if origin.Traits.Has(kind.trait) {
			info.Recorded = append(info.Recorded, kind.name)
		} else {
			info.NotRecorded = append(info.NotRecorded, kind.name)
		}
	}
	for i, s := range summary.Snapshots {
		if capture.Only == 0 || capture.Only == i+1 {
			info.Snapshots = append(info.Snapshots, snapshotInfo{
				i + 1, s.Label, clocked(s.Time), s.Objects, s.Bytes, s.Edges, s.Pins, s.Incomplete == "", s.Shutdown,
			})
		}
	}
	info.snapshots = len(info.Snapshots)
	info.Snapshots, _ = render.Top(out, info.Snapshots, defaultRows)
	for _, note := range summary.Notes {
		if !slices.Contains(capture.Status.Warnings, note.Text) {
			info.Notes = append(info.Notes, note.Text)
		}
	}
	return info
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// startOf drops a date that JSON cannot hold, as only a damaged file has one.
func startOf(origin snapshot.Origin) *time.Time {
	started := origin.Started.UTC()
	if year := started.Year(); year <= 1 || year > 9999 {
		return nil
	}
	return &started
}

func (p *page) captureInfo(info *captureInfo, status analyze.Status) {
	tone, caveat := render.Neutral, ""
	if !status.Complete {
		tone, caveat = render.Caution, " It is incomplete."
	}
	p.Lead(tone,
		fmt.Sprintf("%s: %s and %s.%s",
			listedName(info.Name), phrase.Plural(info.snapshots, "snapshot"), phrase.Plural(info.Events, "event"), caveat))
	p.Fields(slices.DeleteFunc([]render.Field{
		{Name: "Format", Value: info.Format},
		{Name: "Runtime", Value: joinKnown(" ", new(phrase.Runtime(info.Runtime)), info.Version)},
		{Name: "Details", Value: joinKnown("", info.Details)},
		{Name: "Heap limit", Value: phrase.Known(info.HeapLimit, phrase.Size)},
		{Name: "Platform", Value: joinKnown(" ", info.OS, info.Arch)},
		{Name: "Command", Value: joinKnown("", info.CommandLine)},
		{Name: "Process", Value: phrase.Known(info.PID, func(pid uint64) string { return strconv.FormatUint(pid, 10) })},
		{Name: "Started", Value: phrase.Known(info.Started, func(t time.Time) string { return t.Format(time.DateTime + " MST") })},
		{Name: "Duration", Value: phrase.Known(info.Duration, phrase.Duration)},
		{Name: "Ending", Value: phrase.Known(info.Ending, func(e endingInfo) string { return e.Text })},
		{Name: "Events", Value: eventsRecorded(info)},
	}, func(f render.Field) bool { return f.Value == "" || f.Value == render.Unknown })...)

	if len(info.Snapshots) > 0 {
		t := render.NewTable(render.FigureColumn("snapshot"), render.FigureColumn("time"),
			render.FigureColumn("objects"), render.FigureColumn("bytes"), render.FigureColumn("all pins"), render.TextColumn("label"))
		for _, s := range info.Snapshots {
			t.Add("@"+strconv.Itoa(s.Number), phrase.Known(s.Time, phrase.Duration), phrase.Count(s.Objects),
				phrase.Size(s.Bytes), phrase.Count(s.Pins), cmp.Or(snapshotRemarks(s), render.Unknown))
		}
		p.Table(render.WithoutUnknownColumns(t))
		p.leftOut(info.snapshots-len(info.Snapshots), "snapshot")
		p.Note("All pins include the runtime's own, which other commands show apart.")
	}
	p.notes(info.Notes)
}

func listedName(name string) string {
	if name == "-" {
		return "Standard input"
	}
	return name
}

func joinKnown(separator string, texts ...*string) string {
	var parts []string
	for _, text := range texts {
		if text != nil && *text != "" {
			parts = append(parts, *text)
		}
	}
	return strings.Join(parts, separator)
}

func eventsRecorded(info *captureInfo) string {
	recorded := strings.Join(info.Recorded, ", ")
	if len(info.Recorded) == 0 || len(info.NotRecorded) == 0 {
		return cmp.Or(recorded, phrase.NotRecorded)
	}
	return fmt.Sprintf("%s (%s: %s)", recorded, phrase.NotRecorded, strings.Join(info.NotRecorded, ", "))
}

func snapshotRemarks(s snapshotInfo) string {
	label := s.Label
	if s.Shutdown {
		label += " (taken at exit)"
	}
	if !s.Complete {
		label += " (incomplete: the counts are at least these)"
	}
	return strings.TrimSpace(label)
}

func (p *page) captureList(listing Listing, captures []listedCapture, leftOut int) {
	p.Lead(render.Neutral, fmt.Sprintf("%s holds %s.", listedName(listing.Name), phrase.Plural(len(listing.Captures), "capture")))
	t := render.NewTable(render.TextColumn("format"), render.TextColumn("runtime"), render.FigureColumn("snapshots"),
		render.FigureColumn("events"), render.TextColumn("complete"), render.TextColumn("name"))
	for _, c := range captures {
		complete := "no"
		if c.Complete {
			complete = "yes"
		}
		t.Add(c.Format, phrase.Runtime(c.Runtime), phrase.Count(c.snapshots), phrase.Count(c.Events), complete, c.Name)
	}
	p.Table(t)
	p.leftOut(leftOut, "capture")
	p.Paragraph("Every command takes one by its name:")
	p.Preformatted([]string{phrase.Command("analyze", captures[0].Name)})
}
