// Command largest writes a heap that is too large to simulate:
//
//	go run ./bench/largest -objects 500000000 -o largest.heapsnap
//
// The heap has the shape of the simulator's scenario "large". The simulator keeps every
// object, to collect it. Nothing in this heap ever dies, so this command puts each object
// straight into its last place, records it and forgets it. Its memory does not grow.
package main

import (
	"errors"
	"flag"
	"log"
	"os"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

func main() {
	log.SetFlags(0)
	objects := flag.Int("objects", 50_000_000, "the size of the heap")
	output := flag.String("o", "", "the .heapsnap file to write")
	flag.Parse()
	if *output == "" || *objects < clusterSize || *objects > limit.Objects {
		log.Fatalf("usage: largest [-objects N] -o FILE, with N from %d to %d", clusterSize, limit.Objects)
	}
	file, err := os.Create(*output)
	if err != nil {
		log.Fatal(err)
	}
	writer := snapshot.NewWriter(file)
	if err := errors.Join(record(writer, *objects), writer.Close(), file.Close()); err != nil {
		log.Fatal(err)
	}
}
