//go:build linux

// Command bench times heapsnap against mprof-report on real and simulated heaps.
// Run it with "make bench". It keeps its captures in .bench, and reuses them.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

var (
	rounds  = flag.Int("rounds", 5, "how many times to run each command")
	objects = flag.Int("objects", 5_000_000, "the size of the heaps")
	tenfold = flag.Bool("tenfold", true, "also time a simulated heap ten times as large")
)

const heapsnap = "bin/heapsnap"

func main() {
	log.SetFlags(0)
	flag.Parse()
	dir := filepath.Join(".bench", fmt.Sprint(*objects))
	check(os.MkdirAll(dir, 0o777))
	in := func(name string) string { return filepath.Join(dir, name) }

	mono, dotnet, dump := in("mono.mlpd"), in("dotnet.nettrace"), in("dotnet.core")
	once(mono, func() { captureMono(dir, mono) })
	once(dotnet, func() { captureDotnet(dir, dotnet) })
	once(dump, func() { dumpDotnet(dir, dump) })
	simulate := func(n int, out string) []string {
		return []string{heapsnap, "record", "sim", "large", "--set", fmt.Sprint("objects=", n), "--set", "snapshots=1", "-o", out}
	}

	// Each round runs every job in turn, so that drift in the machine hits all alike.
	jobs := []*job{
		newJob("mprof-report --traces, Mono", "mprof-report", "--reports=heapshot", "--traces", mono),
		newJob("mprof-report, Mono", "mprof-report", "--reports=heapshot", mono),
		newJob("analyze, Mono raw", heapsnap, "analyze", mono),
		newJob("top, Mono raw", heapsnap, "top", mono),
		newJob("convert, Mono", heapsnap, "convert", mono, "-o", in("mono.heapsnap")),
		newJob("analyze, Mono converted", heapsnap, "analyze", in("mono.heapsnap")),
		newJob("info, Mono converted", heapsnap, "info", in("mono.heapsnap")),
		newJob("timeline, Mono raw", heapsnap, "timeline", mono),
		newJob("analyze, .NET raw", heapsnap, "analyze", dotnet),
		newJob("convert, .NET", heapsnap, "convert", dotnet, "-o", in("dotnet.heapsnap")),
		newJob("analyze, .NET converted", heapsnap, "analyze", in("dotnet.heapsnap")),
		newJob("analyze, .NET dump", heapsnap, "analyze", dump),
		newJob("convert, .NET dump", heapsnap, "convert", dump, "-o", in("dump.heapsnap")),
		newJob("record sim large", simulate(*objects, in("sim.heapsnap"))...),
		newJob("analyze, simulated", heapsnap, "analyze", in("sim.heapsnap")),
	}
	if *tenfold {
		large := in("sim-tenfold.heapsnap")
		once(large, func() { run(simulate(10**objects, large)...) })
		jobs = append(jobs,
			newJob("analyze, simulated, ten times the objects", heapsnap, "analyze", large),
			newJob("top, simulated, ten times the objects", heapsnap, "top", large))
	}
	for round := range *rounds {
		log.Printf("round %d of %d", round+1, *rounds)
		for _, j := range jobs {
			j.runOnce()
		}
	}
	printTimes(jobs)
	printSizes([][2]string{{mono, in("mono.heapsnap")}, {dotnet, in("dotnet.heapsnap")}, {dump, in("dump.heapsnap")}})
}

// once makes a file, unless an earlier run finished it.
func once(path string, create func()) {
	done := path + ".done"
	if _, err := os.Stat(done); err != nil {
		log.Print("making ", path)
		create()
		check(os.WriteFile(done, nil, 0o666))
	}
}

func check(err error) {
	if err != nil {
		log.Fatalf("bench: %v (.ci/install installs the runtimes that it needs)", err)
	}
}
