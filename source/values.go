package source

import (
	"context"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/dump"
	"github.com/heapsnap/heapsnap/source/internal/memory"
)

var _ snapshot.ValueReader = (*Input)(nil)

// HasValues reports whether the capture has the heap's memory, so that Values works.
func (in *Input) HasValues() bool { return in.Format == "dump" || in.Format == "spur" }

// Values reads the inside of one object of a dump or an image. Each call reads the
// capture again, so one that comes through a pipe needs Hold first.
func (in *Input) Values(ctx context.Context, object snapshot.Address, limits snapshot.ValueLimits) (values snapshot.Values, err error) {
	limits.Fields, limits.Text = max(limits.Fields, 0), max(limits.Text, 0)
	switch in.Format {
	case "dump":
		err = in.withMapped(func(file *memory.File) (err error) {
			values, err = dump.Values(file.Bytes, object, limits, dump.Options{Assemblies: in.opts.Assemblies})
			return err
		})
	case "spur":
		// Damage to a wrapper is reported with the records.
		read := in.copyImage(ctx)
		if err = read.err; err == nil {
			values, err = read.image.Values(ctx, object, limits)
		}
	default:
		err = snapshot.ErrNoValues
	}
	return values, named(in.Name, err)
}
