package source_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

func ExampleOpen() {
	// A spec is usually a path. Here it is "-", with a gzipped recording as standard input.
	in, err := source.Open("-@1", source.Options{Stdin: gzippedRecording()})
	if err != nil {
		log.Fatal(err)
	}
	summary, err := snapshot.Summarize(context.Background(), in)
	if err := errors.Join(err, in.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(in.Format, "from", summary.Origin.Runtime)
	fmt.Println("bytes:", summary.Snapshots[in.Snapshot-1].Bytes)
	// Output:
	// heapsnap from toy
	// bytes: 4096
}

func gzippedRecording() *bytes.Buffer {
	file := new(bytes.Buffer)
	packer := gzip.NewWriter(file)
	writer := snapshot.NewWriter(packer)
	recorder := snapshot.NewRecorder(writer)
	recorder.Describe(snapshot.Origin{Runtime: "toy"})
	recorder.BeginSnapshot(snapshot.SnapshotStart{})
	recorder.Object(0x1000, 4096, recorder.Type("Buffer"), 0)
	recorder.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
	for _, finish := range []func() error{recorder.Flush, writer.Close, packer.Close} {
		if err := finish(); err != nil {
			log.Fatal(err)
		}
	}
	return file
}
