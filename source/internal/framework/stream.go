package framework

import (
	"context"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Marked returns a stream in which a recording of .NET or Mono has marks, even if
// its producer set none. They then come from the names. Other streams pass unchanged.
func Marked(stream snapshot.IndexedStream) snapshot.IndexedStream { return markedStream{stream} }

type markedStream struct{ stream snapshot.IndexedStream }

func (m markedStream) Send(ctx context.Context, to snapshot.Sink) error {
	return m.stream.Send(ctx, &marker{to: to})
}

func (m markedStream) SendSelection(ctx context.Context, to snapshot.Sink, parts snapshot.Selection) error {
	return m.stream.SendSelection(ctx, &marker{to: to}, parts)
}

func (m markedStream) Index() (*snapshot.Summary, bool) {
	summary, ok := m.stream.Index()
	if !ok || !hasKnownNames(summary.Origin.Runtime) {
		return summary, ok
	}
	marked := *summary
	marked.Origin.Traits |= snapshot.MarksFramework
	return &marked, true
}

func hasKnownNames(runtime string) bool { return runtime == "dotnet" || runtime == "mono" }

// A marker is a Sink that adds marks once the origin has shown that they are missing.
type marker struct {
	to            snapshot.Sink
	knownNames    bool
	producerMarks bool
	ioUpdateList  snapshot.SymbolID
}

func (m *marker) Write(record snapshot.Record) error {
	if origin, ok := record.(snapshot.Origin); ok {
		m.producerMarks = m.producerMarks || origin.Traits.Has(snapshot.MarksFramework)
		if hasKnownNames(origin.Runtime) {
			m.knownNames = true
			origin.Traits |= snapshot.MarksFramework
		}
		return m.to.Write(origin)
	}
	if m.knownNames && !m.producerMarks {
		record = m.withConservativeRoots(withMarks(record))
	}
	return m.to.Write(record)
}

// withConservativeRoots marks the words of a list of Mono's that has no pointer map.
// Release 1.0 recorded them as roots like any other.
func (m *marker) withConservativeRoots(record snapshot.Record) snapshot.Record {
	switch rows := record.(type) {
	case snapshot.Symbols:
		if i := slices.IndexFunc(rows, func(s snapshot.Symbol) bool { return s.Text == "Thread Pool I/O Update List" }); i >= 0 {
			m.ioUpdateList = rows[i].ID
		}
	case snapshot.Roots:
		if m.ioUpdateList != 0 {
			marked := slices.Clone(rows)
			for i := range marked {
				marked[i].Conservative = marked[i].Name == m.ioUpdateList
			}
			return marked
		}
	}
	return record
}

// withMarks copies a batch of names, since its rows belong to the sender.
func withMarks(record snapshot.Record) snapshot.Record {
	switch rows := record.(type) {
	case snapshot.Types:
		marked := make(snapshot.Types, len(rows))
		for i, typ := range rows {
			marked[i] = Type(typ.Name, Unknown)
			marked[i].ID = typ.ID
		}
		return marked
	case snapshot.Symbols:
		marked := make(snapshot.Symbols, len(rows))
		for i, symbol := range rows {
			byName := Frame(symbol.Text, Unknown)
			symbol.Framework, symbol.Plumbing = byName.Framework, symbol.Plumbing || byName.Plumbing
			marked[i] = symbol
		}
		return marked
	}
	return record
}
