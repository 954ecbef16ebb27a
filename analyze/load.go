package analyze

import (
	"context"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/snapshot"
)

// LoadOptions say what Load reads.
type LoadOptions struct {
	// Snapshot is the snapshot's number from 1, or from -1 for the last. Zero is
	// the last complete one, passing over one taken during shutdown.
	Snapshot int
	// History says what to learn from the snapshots before it.
	History History
	// NoValues leaves out the previews of strings.
	NoValues bool
	// Library marks more types and methods as not the application's.
	Library Library
}

// History is how much of the earlier snapshots a Heap remembers. Each level
// costs the time to read them.
type History int

// The levels of history.
const (
	NoHistory History = iota
	// PinHistory is enough to find pins that grow.
	PinHistory
	// FullHistory adds each snapshot's footprint and trapped bytes.
	FullHistory
)

// Load reads one snapshot of a stream. Input that is cut off, damaged or without
// a snapshot is no error: the Heap's results say what they rest on.
func Load(ctx context.Context, stream snapshot.Stream, options LoadOptions) (*Heap, error) {
	if indexed, ok := stream.(snapshot.IndexedStream); ok {
		if index, ok := indexed.Index(); ok {
			return loadIndexed(ctx, indexed, index, options)
		}
	}
	l := newLoader(options)
	if err := stream.Send(ctx, l); err != nil {
		return nil, err
	}
	return l.heap()
}

// loadIndexed reads only the snapshots that matter.
func loadIndexed(ctx context.Context, stream snapshot.IndexedStream, index *snapshot.Summary, options LoadOptions) (*Heap, error) {
	number, err := contents.Choose(index.Snapshots, options.Snapshot)
	if err != nil && len(index.Losses) > 0 {
		// The snapshot may be among what was lost.
		l := newLoader(options)
		l.summary = index
		return l.heap()
	} else if err != nil {
		return nil, err
	}
	parts := snapshot.Selection{Events: options.History != NoHistory}
	for n := 1; n <= number; n++ {
		if n == number || options.History != NoHistory {
			parts.Snapshots = append(parts.Snapshots, n)
		}
	}
	l := newLoader(LoadOptions{Snapshot: number, History: options.History, Library: options.Library})
	if err := stream.SendSelection(ctx, l, parts); err != nil {
		return nil, err
	}
	if len(l.summary.Losses) > len(index.Losses) {
		// The damage may call for another snapshot than the index promised.
		l = newLoader(options)
		if err := stream.SendSelection(ctx, l, everything(index)); err != nil {
			return nil, err
		}
	}
	l.options = options
	return l.heap()
}

func everything(index *snapshot.Summary) snapshot.Selection {
	parts := snapshot.Selection{Events: true}
	for i := range index.Snapshots {
		parts.Snapshots = append(parts.Snapshots, i+1)
	}
	return parts
}
