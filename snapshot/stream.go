package snapshot

import "context"

// A Record is one item of a stream. The types that implement it are all in
// this package. A Sink ignores the ones that it does not know.
type Record interface{ record() }

// A Sink receives records. A record's slices belong to the sender, and are
// valid only until Write returns.
type Sink interface {
	Write(Record) error
}

// A Stream is a source of records.
type Stream interface {
	// Send writes the records to the sink. Input that is cut off or damaged is
	// no error: the sink gets what could be read, a [Loss], and a [SnapshotEnd]
	// for each [SnapshotStart]. Send fails if nothing can be read, if the sink
	// fails, or if ctx ends.
	Send(ctx context.Context, to Sink) error
}

// An IndexedStream may know its contents without reading them, and can then
// send a part of them, any number of times.
type IndexedStream interface {
	Stream
	// Index returns what the stream holds, or false if only reading can tell.
	Index() (*Summary, bool)
	// SendSelection is Send without the parts that are not selected. Names and
	// the start and end of every snapshot are always sent. It needs an index.
	SendSelection(ctx context.Context, to Sink, parts Selection) error
}

// A Selection names the bulky parts of a stream that a reader needs.
type Selection struct {
	Snapshots []int // whose contents to send, from 1
	Events    bool
}

func (Origin) record()        {}
func (Note) record()          {}
func (Loss) record()          {}
func (Space) record()         {}
func (Types) record()         {}
func (Symbols) record()       {}
func (Stacks) record()        {}
func (Threads) record()       {}
func (Events) record()        {}
func (SnapshotStart) record() {}
func (Blocks) record()        {}
func (Objects) record()       {}
func (Links) record()         {}
func (Roots) record()         {}
func (Pins) record()          {}
func (Annotations) record()   {}
func (Remembered) record()    {}
func (Figures) record()       {}
func (Problems) record()      {}
func (SnapshotEnd) record()   {}

// enumName looks a value up in a table of names. A file from a later release
// may hold values that this one has no name for.
func enumName[E ~uint8](names []string, value E) string {
	if int(value) < len(names) && names[value] != "" {
		return names[value]
	}
	return "unknown"
}
