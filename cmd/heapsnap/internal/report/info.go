package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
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
	Events      uint64         `json:"events"`
	Recorded    []string       `json:"recorded"`
	NotRecorded []string       `json:"not_recorded"`
	Snapshots   []snapshotInfo `json:"snapshots"`
	Notes       []string       `json:"notes"`

	snapshots int // before --top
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
func Info(out Output, listing Listing) error {
	var result struct {
		analyze.Status
		*captureInfo
		Captures []listedCapture `json:"captures,omitempty"`
	}
	result.Status = listing.Status
	captures, leftOut := top(out, listing.Captures, len(listing.Captures))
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

func infoOf(out Output, capture Capture) captureInfo {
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
		Duration: clocked(summary.Duration), Events: summary.Events,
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
	info.Snapshots, _ = top(out, info.Snapshots, defaultRows)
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
	tone, caveat := neutral, ""
	if !status.Complete {
		tone, caveat = caution, " It is incomplete."
	}
	p.lead(tone, fmt.Sprintf("%s: %s and %s.%s", listedName(info.Name), plural(info.snapshots, "snapshot"), plural(info.Events, "event"), caveat))
	p.fields(slices.DeleteFunc([]field{
		{"Format", info.Format},
		{"Runtime", joinKnown(" ", new(runtimeName(info.Runtime)), info.Version)},
		{"Details", joinKnown("", info.Details)},
		{"Platform", joinKnown(" ", info.OS, info.Arch)},
		{"Command", joinKnown("", info.CommandLine)},
		{"Process", known(info.PID, func(pid uint64) string { return strconv.FormatUint(pid, 10) })},
		{"Started", known(info.Started, func(t time.Time) string { return t.Format(time.DateTime + " MST") })},
		{"Duration", known(info.Duration, duration)},
		{"Events", eventsRecorded(info)},
	}, func(f field) bool { return f.value == "" || f.value == "-" })...)

	if len(info.Snapshots) > 0 {
		t := newTable(figureColumn("snapshot"), figureColumn("time"), figureColumn("objects"), figureColumn("bytes"), figureColumn("all pins"), textColumn("label"))
		for _, s := range info.Snapshots {
			t.add("@"+strconv.Itoa(s.Number), known(s.Time, duration), count(s.Objects), size(s.Bytes), count(s.Pins), cmp.Or(snapshotRemarks(s), "-"))
		}
		p.table(withoutUnknownColumns(t))
		p.leftOut(info.snapshots-len(info.Snapshots), "snapshot")
		p.note("All pins include the runtime's own, which other commands show apart.")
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
		return cmp.Or(recorded, notRecorded)
	}
	return fmt.Sprintf("%s (%s: %s)", recorded, notRecorded, strings.Join(info.NotRecorded, ", "))
}

func snapshotRemarks(s snapshotInfo) string {
	label := s.Label
	if s.Shutdown {
		label += " (during shutdown)"
	}
	if !s.Complete {
		label += " (incomplete: the counts are at least these)"
	}
	return strings.TrimSpace(label)
}

func (p *page) captureList(listing Listing, captures []listedCapture, leftOut int) {
	p.lead(neutral, fmt.Sprintf("%s holds %s.", listedName(listing.Name), plural(len(listing.Captures), "capture")))
	t := newTable(textColumn("format"), textColumn("runtime"), figureColumn("snapshots"), figureColumn("events"), textColumn("complete"), textColumn("name"))
	for _, c := range captures {
		complete := "no"
		if c.Complete {
			complete = "yes"
		}
		t.add(c.Format, runtimeName(c.Runtime), count(c.snapshots), count(c.Events), complete, c.Name)
	}
	p.table(t)
	p.leftOut(leftOut, "capture")
	p.paragraph("Every command takes one by its name:")
	p.preformatted([]string{commandLine("analyze", captures[0].Name)})
}
