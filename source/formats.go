package source

import (
	"context"
	"io"
	"io/fs"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/dump"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/gcdump"
	"github.com/heapsnap/heapsnap/source/internal/framework"
	"github.com/heapsnap/heapsnap/source/internal/memory"
	"github.com/heapsnap/heapsnap/source/internal/mono"
	"github.com/heapsnap/heapsnap/source/internal/spur"
)

// headBytes is how much of a file is enough to tell what it is.
const headBytes = 1024

// A format is a kind of capture.
type format struct {
	name string
	// detect is given the first headBytes unpacked bytes, or all if there are fewer.
	detect func(head []byte) bool
	// read has the contract of snapshot.Stream.Send.
	read func(ctx context.Context, r io.Reader, to snapshot.Sink, opts Options) error

	// index, if set, is used instead of read where the capture can be read at any offset.
	index func(file *io.SectionReader) snapshot.IndexedStream

	// readMapped, if set, is used instead of read. It is given the whole capture, mapped
	// from its own file or from a temporary one.
	readMapped func(ctx context.Context, file *memory.File, to snapshot.Sink, opts Options) error
	// screen may go with readMapped. It refuses a dump that cannot be read, and says
	// whether that is surely one of another program.
	screen func(file []byte) (otherProgram bool, err error)

	// A capture may also be a folder that holds the file named by marker.
	// readFolder can open its files, but not list them.
	marker     string
	readFolder func(ctx context.Context, folder fs.FS, to snapshot.Sink) error
}

// formats are tried in order.
var formats = []format{
	{
		name: "heapsnap", detect: snapshot.Detect,
		read: func(ctx context.Context, r io.Reader, to snapshot.Sink, _ Options) error {
			return framework.Marked(snapshot.NewReader(r)).Send(ctx, to)
		},
		index: func(file *io.SectionReader) snapshot.IndexedStream { return framework.Marked(snapshot.NewReader(file)) },
	},
	{
		name: "mlpd", detect: mono.Detect,
		read: func(ctx context.Context, r io.Reader, to snapshot.Sink, opts Options) error {
			return mono.Read(ctx, r, to, mono.Options{NurserySize: opts.NurserySize})
		},
	},
	{
		name: "nettrace", detect: dotnet.Detect,
		read: func(ctx context.Context, r io.Reader, to snapshot.Sink, _ Options) error {
			return dotnet.Read(ctx, r, to)
		},
	},
	{
		name: "dump", detect: dump.Detect, screen: dump.Screen,
		readMapped: func(ctx context.Context, file *memory.File, to snapshot.Sink, opts Options) error {
			return dump.Read(ctx, file.Bytes, to, dump.Options{Assemblies: opts.Assemblies, Evict: file.Evict})
		},
	},
	{
		name: "gcdump", detect: gcdump.Detect,
		readMapped: func(ctx context.Context, file *memory.File, to snapshot.Sink, _ Options) error {
			return gcdump.Read(ctx, file.Bytes, to)
		},
	},
	{
		name: "spur", detect: spur.Detect, marker: spur.HeaderFile, readFolder: spur.ReadDir,
		read: func(ctx context.Context, r io.Reader, to snapshot.Sink, _ Options) error {
			return spur.Read(ctx, r, to)
		},
	},
}
