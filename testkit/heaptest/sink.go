package heaptest

import "github.com/heapsnap/heapsnap/snapshot"

// A SinkFunc is a function that serves as a Sink.
type SinkFunc func(snapshot.Record) error

func (f SinkFunc) Write(record snapshot.Record) error { return f(record) }

// Discard is a Sink that takes every record and keeps none.
var Discard = Failing(nil)

// Failing returns a Sink that answers every record with err.
func Failing(err error) snapshot.Sink {
	return SinkFunc(func(snapshot.Record) error { return err })
}
