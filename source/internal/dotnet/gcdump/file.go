package gcdump

import (
	"fmt"
	"math"
	"strings"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// A heapDump is what is kept of a file. The log, the machine's name and the
// process's name are not, as they may name a user or a host.
type heapDump struct {
	graph
	tool string
	pid  uint32
	// truncated says that PerfView's log tells of its limit on objects.
	truncated bool
	// multipliers scale each type's figures up to the whole heap. Only a sample has them.
	multipliers []float64
}

// parse reads a file and checks all of its graph. Nothing says how wide the counts
// of nodes are, so it tries the usual width first.
func parse(file []byte) (*heapDump, error) {
	dump, err := parseWith(file, false)
	if err != nil {
		var wideErr error
		if dump, wideErr = parseWith(file, true); wideErr != nil {
			return nil, err
		}
	}
	return dump, dump.check()
}

func parseWith(file []byte, wideCounts bool) (*heapDump, error) {
	const oldestVersion, newestVersion = 9, 10
	d, err := newDecoder(file)
	if err != nil {
		return nil, err
	}
	if typ, _ := d.begin(rootType); d.err == nil && (typ.version < oldestVersion || typ.minimum > newestVersion) {
		return nil, fmt.Errorf("is a .gcdump of version %d, and heapsnap reads versions %d and %d; take another with dotnet-gcdump or PerfView, or %s",
			typ.version, oldestVersion, newestVersion, recordInstead)
	}
	dump := &heapDump{graph: readGraph(d, wideCounts)}
	d.take(1 + 4 + 4) // whether addresses have 64 bits, and the average multipliers
	if _, present := d.begin("JSHeapInfo"); present {
		d.end()
	}
	skipSegments(d)
	dump.truncated = strings.Contains(d.string(), "Truncating heap dump")
	d.i64()        // the local time, of an unknown zone
	_ = d.string() // the machine
	_ = d.string() // the process
	dump.pid = uint32(d.i32())
	d.take(8 + 8) // the process's sizes
	dump.multipliers = readMultipliers(d, len(dump.types))
	dump.tool = d.end()
	d.expect(tagEnd)
	return dump, d.err
}

func readGraph(d *decoder, wideCounts bool) (g graph) {
	const smallestType, smallestNode = 12, 12
	nodeCount := func(smallestItem int) int {
		if wideCounts {
			return d.fitting(d.i64(), smallestItem)
		}
		return d.count(smallestItem)
	}
	typ, present := d.begin("Graphs.MemoryGraph")
	if !present {
		d.fail("it has no graph")
	}
	g.statedBytes, g.root = d.i64(), node(d.i32())
	types := d.count(smallestType)
	if types > limit.Types {
		d.refuse(fmt.Errorf("is a .gcdump with more than %d types, which is the limit", limit.Types))
		return g
	}
	g.types = make([]nodeType, types)
	for i := range g.types {
		name, named := d.text()
		g.types[i] = newNodeType(name, d.i32(), d.string())
		g.types[i].deferred = !named
	}
	g.nodes = nodeCount(smallestNode)
	g.offsets = d.take(4 * g.nodes)
	g.blob = d.take(d.count(1))
	g.blobPosition = d.position - len(g.blob)
	if typ.minimum >= 1 {
		readDeferredTypes(d, g.types)
	}
	if nodeCount(8) != g.nodes {
		d.fail("it has not as many addresses as nodes")
	}
	g.addresses = d.take(8 * g.nodes)
	d.end()
	return g
}

// readDeferredTypes names the types of a program that was compiled ahead of time.
// Their real names are only in its symbol file.
func readDeferredTypes(d *decoder, types []nodeType) {
	const smallestEntry = 9
	d.i32() // where the list ends
	for i := range d.count(smallestEntry) {
		id := uint32(d.i32())
		if _, present := d.begin("Graphs.Module"); present {
			_ = d.string() // its path
			d.take(8 + 4 + 8)
			_ = d.string() // its symbol file
			d.take(16 + 4)
			d.end()
		}
		if suffix := d.string(); i < len(types) && types[i].deferred {
			types[i] = newNodeType(fmt.Sprintf("TypeID(%#x)%s", id, suffix), types[i].size, "")
		}
	}
	d.expect(tagEnd)
}

// skipSegments passes over the heap's layout. What pins trap cannot be told from
// it, because the files that have it lack some pins, and the objects' padding.
func skipSegments(d *decoder) {
	const smallestSegment = 50
	if _, present := d.begin("DotNetHeapInfo"); !present {
		return
	}
	d.i64()
	for range d.count(smallestSegment) {
		if typ, present := d.begin("GCHeapDumpSegment"); present {
			d.take(6 * 8)
			if typ.version >= 1 {
				d.take(8)
			}
			d.end()
		}
	}
	d.end()
}

func readMultipliers(d *decoder, types int) []float64 {
	multipliers := make([]float64, d.count(4))
	if len(multipliers) != 0 && len(multipliers) != types {
		d.fail("it has not as many multipliers as types")
	}
	for i := range multipliers {
		if multipliers[i] = d.f32(); !(multipliers[i] >= 0) || math.IsInf(multipliers[i], 0) {
			d.fail("a multiplier is no positive number")
		}
	}
	return multipliers
}
