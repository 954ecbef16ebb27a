package source

import (
	"context"

	"github.com/heapsnap/heapsnap/snapshot"
)

var _ snapshot.ValueReader = (*Input)(nil)

// HasValues reports whether the capture has the heap's memory, so that Values works.
func (in *Input) HasValues() bool { return in.format.values != nil }

// Values reads the inside of one object of a dump or an image. Each call reads the
// capture again, so one that comes through a pipe needs Hold first.
func (in *Input) Values(ctx context.Context, object snapshot.Address, limits snapshot.ValueLimits) (snapshot.Values, error) {
	if !in.HasValues() {
		return snapshot.Values{}, named(in.Name, snapshot.ErrNoValues)
	}
	values, err := in.format.values(ctx, in, object, limits)
	return values, named(in.Name, err)
}

func imageValues(ctx context.Context, in *Input, object snapshot.Address, limits snapshot.ValueLimits) (snapshot.Values, error) {
	// A damaged wrapper has been reported with the records, and what it gave is as good as then.
	read := in.copyImage(ctx)
	if read.err != nil {
		return snapshot.Values{}, read.err
	}
	return read.image.Values(ctx, object, limits)
}
