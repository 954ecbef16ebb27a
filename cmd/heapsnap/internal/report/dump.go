package report

import (
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Dump is a Sink that shows records as they come. It keeps only their names.
type Dump struct {
	line    dumpLine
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

// NewDump returns a Dump of one snapshot, or of everything if only is 0.
func NewDump(out Output, only int) *Dump {
	return &Dump{
		line: newDumpLine(out), top: out.Top, only: only,
		inside: make(map[string]rowTally), outside: make(map[string]rowTally),
		types: make(map[snapshot.TypeID]string), symbols: make(map[snapshot.SymbolID]snapshot.Symbol),
		stacks: make(map[snapshot.StackID][]snapshot.SymbolID), spaces: make(map[snapshot.SpaceID]string),
	}
}

// Summary returns the summary of the records so far.
func (d *Dump) Summary() *snapshot.Summary { return &d.summary }

// Close ends the output.
func (d *Dump) Close(status analyze.Status) error {
	d.sayLeftOut(d.outside, 0)
	return d.line.close(status)
}

// Abandon ends the output after a failure, unless none has begun.
func (d *Dump) Abandon() {
	if d.line.started {
		_ = d.Close(analyze.Status{Warnings: []string{"the rest of the file could not be read"}}) // the failure is what matters
	}
}

// Write shows a record. It fails once the output does.
func (d *Dump) Write(record snapshot.Record) error {
	if err := d.summary.Write(record); err != nil {
		return err
	}
	switch r := record.(type) {
	case snapshot.Origin:
		d.origin(r)
	case snapshot.Note:
		d.line.begin("note", 0).text("topic", r.Topic.String()).text("text", r.Text).end()
	case snapshot.Loss:
		d.line.begin("loss", 0).text("kind", r.Kind.String()).text("text", r.Text).end()
	case snapshot.Space:
		d.space(r)
	case snapshot.Types:
		defineRows(d, "type", r, d.typeRow, func(t snapshot.Type) { d.types[t.ID] = t.Name })
	case snapshot.Symbols:
		defineRows(d, "symbol", r, d.symbolRow, func(s snapshot.Symbol) { d.symbols[s.ID] = s })
	case snapshot.Stacks:
		defineRows(d, "stack", r, d.stackRow, func(s snapshot.Stack) { d.stacks[s.ID] = slices.Clone(s.Frames) })
	case snapshot.Threads:
		dumpRows(d, "thread", 0, r, d.threadRow)
	case snapshot.Events:
		if d.only == 0 {
			dumpRows(d, "event", 0, r, d.eventRow)
		}
	default:
		if d.only == 0 || d.only == len(d.summary.Snapshots) {
			d.snapshotRecord(record)
		}
	}
	return d.line.err
}

func (d *Dump) snapshotRecord(record snapshot.Record) {
	switch r := record.(type) {
	case snapshot.SnapshotStart:
		d.start(r)
	case snapshot.Objects:
		d.objects(r)
	case snapshot.Blocks:
		dumpRows(d, "block", 1, r, d.blockRow)
	case snapshot.Links:
		dumpRows(d, "link", 1, r, d.linkRow)
	case snapshot.Roots:
		dumpRows(d, "root", 1, r, d.rootRow)
	case snapshot.Pins:
		dumpRows(d, "pin", 1, r, d.pinRow)
	case snapshot.Annotations:
		dumpRows(d, "annotation", 1, r, d.annotationRow)
	case snapshot.Remembered:
		dumpRows(d, "remembered", 1, r, func(object snapshot.Address) { d.line.address("object", object) })
	case snapshot.Figures:
		dumpRows(d, "figure", 1, r, d.figureRow)
	case snapshot.Problems:
		dumpRows(d, "problem", 1, r, d.problemRow)
	case snapshot.SnapshotEnd:
		d.sayLeftOut(d.inside, 1)
		d.end(r)
	}
}

func defineRows[T any](d *Dump, kind string, rows []T, describe, define func(T)) {
	for _, row := range rows {
		define(row)
	}
	dumpRows(d, kind, 0, rows, describe)
}

func dumpRows[T any](d *Dump, kind string, depth int, rows []T, describe func(T)) {
	for _, row := range rows[:d.admit(kind, depth, len(rows))] {
		d.line.begin(kind, depth)
		describe(row)
		d.line.end()
	}
}

// admit counts rows, and returns how many of them --top allows.
func (d *Dump) admit(kind string, depth, rows int) int {
	if d.top == 0 {
		return rows
	}
	tallies := d.inside
	if depth == 0 {
		tallies = d.outside
	}
	before := tallies[kind]
	allowed := min(rows, d.top-before.shown)
	tallies[kind] = rowTally{before.shown + allowed, before.leftOut + rows - allowed}
	return allowed
}

func (d *Dump) sayLeftOut(tallies map[string]rowTally, depth int) {
	for _, kind := range slices.Sorted(maps.Keys(tallies)) {
		if rows := tallies[kind].leftOut; rows > 0 {
			d.line.begin("left-out", depth).text("kind", kind).number("rows", uint64(rows)).end()
		}
	}
	clear(tallies)
}

// objects shows each object above its edges.
func (d *Dump) objects(o snapshot.Objects) {
	shown := d.admit("object", 1, len(o.Addresses))
	edge := int(o.Continued)
	if d.objectShown {
		d.edges(o, 0, edge)
	} else {
		edge = 0
	}
	for i, address := range o.Addresses[:shown] {
		d.object = address
		d.line.begin("object", 1).address("address", address).number("size", o.Sizes[i]).
			named("type", uint64(o.Types[i]), d.types[o.Types[i]]).list("flags", bitNames(objectFlagNames, optional(o.Flags, i))).end()
		d.edges(o, edge, int(o.EdgeCounts[i]))
		edge += int(o.EdgeCounts[i])
	}
	if len(o.Addresses) > 0 {
		d.objectShown = shown == len(o.Addresses)
	}
	tally := d.inside["edge"]
	tally.leftOut += len(o.Targets) - edge
	d.inside["edge"] = tally
}

func (d *Dump) edges(o snapshot.Objects, first, count int) {
	for i := range d.admit("edge", 1, count) {
		edge := first + i
		d.line.begin("edge", 2)
		d.linkRow(snapshot.Link{From: d.object, To: o.Targets[edge], Kind: optional(o.Kinds, edge), Label: optional(o.Labels, edge)})
		d.line.end()
	}
}

// optional reads a column that is empty when all its rows are zero.
func optional[T any](column []T, row int) (value T) {
	if len(column) > 0 {
		value = column[row]
	}
	return value
}
