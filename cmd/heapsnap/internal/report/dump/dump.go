// Package dump prints a capture's records as they are read, one row a line.
//
// It builds no page and keeps no heap, so it works on a capture of any size.
// [Printer] chooses the rows, rows.go gives the keys of each kind, and a lineWriter
// writes them as text or as JSON.
package dump

import (
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Printer is a Sink that shows records as they come. It keeps only their names.
type Printer struct {
	line    lineWriter
	top     int // rows of each kind in a snapshot, or 0 for all
	only    int // the one snapshot to show, or 0 for all
	summary snapshot.Summary

	// The rows so far, by kind.
	inside  map[string]rowTally // of the open snapshot
	outside map[string]rowTally // of names and events

	types   map[snapshot.TypeID]string
	symbols map[snapshot.SymbolID]snapshot.Symbol
	stacks  map[snapshot.StackID][]snapshot.SymbolID
	spaces  map[snapshot.SpaceID]string

	// The latest object, whose edges may go on in the next batch.
	object      snapshot.Address
	objectShown bool
}

type rowTally struct{ shown, leftOut int }

// NewPrinter returns a Printer of one snapshot, or of everything if only is 0.
func NewPrinter(out render.Output, only int) *Printer {
	return &Printer{
		line: newLineWriter(out), top: out.Top, only: only,
		inside: make(map[string]rowTally), outside: make(map[string]rowTally),
		types: make(map[snapshot.TypeID]string), symbols: make(map[snapshot.SymbolID]snapshot.Symbol),
		stacks: make(map[snapshot.StackID][]snapshot.SymbolID), spaces: make(map[snapshot.SpaceID]string),
	}
}

// Summary returns the summary of the records so far.
func (p *Printer) Summary() *snapshot.Summary { return &p.summary }

// Close ends the output.
func (p *Printer) Close(status analyze.Status) error {
	p.sayLeftOut(p.outside, 0)
	return p.line.close(status)
}

// Abandon ends the output after a failure, unless none has begun.
func (p *Printer) Abandon() {
	if p.line.started {
		_ = p.Close(analyze.Status{Warnings: []string{"the rest of the file could not be read"}}) // the failure is what matters
	}
}

// Write shows a record. It fails once the output does.
func (p *Printer) Write(record snapshot.Record) error {
	if err := p.summary.Write(record); err != nil {
		return err
	}
	switch r := record.(type) {
	case snapshot.Origin:
		p.origin(r)
	case snapshot.Note:
		p.line.begin("note", 0).text("topic", r.Topic.String()).text("text", r.Text).end()
	case snapshot.Loss:
		p.line.begin("loss", 0).text("kind", r.Kind.String()).text("text", r.Text).end()
	case snapshot.Space:
		p.space(r)
	case snapshot.Types:
		defineRows(p, "type", r, p.typeRow, func(t snapshot.Type) { p.types[t.ID] = t.Name })
	case snapshot.Symbols:
		defineRows(p, "symbol", r, p.symbolRow, func(s snapshot.Symbol) { p.symbols[s.ID] = s })
	case snapshot.Stacks:
		defineRows(p, "stack", r, p.stackRow, func(s snapshot.Stack) { p.stacks[s.ID] = slices.Clone(s.Frames) })
	case snapshot.Threads:
		printRows(p, "thread", 0, r, p.threadRow)
	case snapshot.Events:
		if p.only == 0 {
			printRows(p, "event", 0, r, p.eventRow)
		}
	default:
		if p.only == 0 || p.only == len(p.summary.Snapshots) {
			p.snapshotRecord(record)
		}
	}
	return p.line.err
}

func (p *Printer) snapshotRecord(record snapshot.Record) {
	switch r := record.(type) {
	case snapshot.SnapshotStart:
		p.start(r)
	case snapshot.Objects:
		p.objects(r)
	case snapshot.Blocks:
		printRows(p, "block", 1, r, p.blockRow)
	case snapshot.Links:
		printRows(p, "link", 1, r, p.linkRow)
	case snapshot.Roots:
		printRows(p, "root", 1, r, p.rootRow)
	case snapshot.Pins:
		printRows(p, "pin", 1, r, p.pinRow)
	case snapshot.Annotations:
		printRows(p, "annotation", 1, r, p.annotationRow)
	case snapshot.Remembered:
		printRows(p, "remembered", 1, r, func(object snapshot.Address) { p.line.address("object", object) })
	case snapshot.Figures:
		printRows(p, "figure", 1, r, p.figureRow)
	case snapshot.Problems:
		printRows(p, "problem", 1, r, p.problemRow)
	case snapshot.SnapshotEnd:
		p.sayLeftOut(p.inside, 1)
		p.end(r)
	}
}

// defineRows is printRows for records that give names, which later rows need
// even if --top leaves these out.
func defineRows[T any](p *Printer, kind string, rows []T, describe, define func(T)) {
	for _, row := range rows {
		define(row)
	}
	printRows(p, kind, 0, rows, describe)
}

func printRows[T any](p *Printer, kind string, depth int, rows []T, describe func(T)) {
	shown := p.admit(kind, depth, len(rows))
	for _, row := range rows[:shown] {
		p.line.begin(kind, depth)
		describe(row)
		p.line.end()
	}
}

// admit counts rows, and returns how many of them --top allows.
func (p *Printer) admit(kind string, depth, rows int) int {
	if p.top == 0 {
		return rows
	}
	tallies := p.inside
	if depth == 0 {
		tallies = p.outside
	}
	before := tallies[kind]
	allowed := min(rows, p.top-before.shown)
	tallies[kind] = rowTally{before.shown + allowed, before.leftOut + rows - allowed}
	return allowed
}

func (p *Printer) sayLeftOut(tallies map[string]rowTally, depth int) {
	for _, kind := range slices.Sorted(maps.Keys(tallies)) {
		if rows := tallies[kind].leftOut; rows > 0 {
			p.line.begin("left-out", depth).text("kind", kind).number("rows", uint64(rows)).end()
		}
	}
	clear(tallies)
}

// objects shows each object above its edges.
func (p *Printer) objects(o snapshot.Objects) {
	shown := p.admit("object", 1, len(o.Addresses))
	edge := int(o.Continued)
	if p.objectShown {
		p.edges(o, 0, edge)
	} else {
		edge = 0
	}
	for i, address := range o.Addresses[:shown] {
		p.object = address
		p.line.begin("object", 1).address("address", address).number("size", o.Sizes[i]).
			named("type", uint64(o.Types[i]), p.types[o.Types[i]]).list("flags", bitNames(objectFlagNames, optional(o.Flags, i))).end()
		p.edges(o, edge, int(o.EdgeCounts[i]))
		edge += int(o.EdgeCounts[i])
	}
	if len(o.Addresses) > 0 {
		p.objectShown = shown == len(o.Addresses)
	}
	// The edges of the objects that --top left out are left out too.
	tally := p.inside["edge"]
	tally.leftOut += len(o.Targets) - edge
	p.inside["edge"] = tally
}

func (p *Printer) edges(o snapshot.Objects, first, count int) {
	shown := p.admit("edge", 1, count)
	for i := range shown {
		edge := first + i
		p.line.begin("edge", 2)
		p.linkRow(snapshot.Link{From: p.object, To: o.Targets[edge], Kind: optional(o.Kinds, edge), Label: optional(o.Labels, edge)})
		p.line.end()
	}
}

// optional reads a column that is empty when all its rows are zero.
func optional[T any](column []T, row int) (value T) {
	if len(column) > 0 {
		value = column[row]
	}
	return value
}
