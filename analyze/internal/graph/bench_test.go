package graph

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

// benchObjects is enough for the graph to outgrow the processor's nearer caches.
const benchObjects = 4_000_000

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkBuild has the time from records to a graph, and the graph's size, with 1.25
// labelled edges to an object.
func BenchmarkBuild(b *testing.B) {
	batches := batchesOf(blocksOfObjects(benchObjects), 1<<16)
	before := heapBytes()
	var g *Graph
	for b.Loop() {
		g = filled(batches).Build(nil)
	}
	b.ReportMetric((heapBytes()-before)/float64(g.Len()), "bytes/object")
	runtime.KeepAlive(batches)
}

// BenchmarkAt looks up addresses at random: by the bitmaps, by a search within the zone,
// and by a search of a plain list of addresses.
func BenchmarkAt(b *testing.B) {
	g := builderOf(blocksOfObjects(benchObjects), 1<<16).Build(nil)
	var sorted []snapshot.Address
	for _, start := range g.Starts(0, g.Objects()) {
		sorted = append(sorted, start)
	}
	asked := slices.Clone(sorted)
	rand.Shuffle(len(asked), func(i, j int) { asked[i], asked[j] = asked[j], asked[i] })
	run := func(name string, at func(snapshot.Address) Object) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				at(asked[i%benchObjects])
			}
		})
	}
	b.Run("bitmap", func(b *testing.B) {
		bitmaps := newStartBitmaps(&g.addresses)
		var found [groupEdges]Object
		for i := 0; b.Loop(); i++ {
			if i%groupEdges == 0 {
				bitmaps.atAll(asked[i%benchObjects:][:groupEdges], found[:])
			}
		}
	})
	run("zone", g.At)
	run("list", func(address snapshot.Address) Object {
		i, _ := slices.BinarySearch(sorted, address)
		return Object(i)
	})
}

// BenchmarkShapes numbers objects' shapes with the cache, and with the map alone.
func BenchmarkShapes(b *testing.B) {
	batch := batchesOf(blocksOfObjects(1<<16), 1<<20)[0]
	ids := make([]shapeID, len(batch.Addresses))
	var table shapeTable
	table.number(ids, &batch, 0)
	b.Run("cache", func(b *testing.B) {
		for b.Loop() {
			table.number(ids, &batch, 0)
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			for i := range ids {
				ids[i] = table.find(shape{batch.Sizes[i], batch.Types[i], batch.EdgeCounts[i], batch.Flags[i]})
			}
		}
	})
}

// BenchmarkLabel has the time to read a label, and its size. A plain one takes 4 bytes.
func BenchmarkLabel(b *testing.B) {
	before := heapBytes()
	var table labelTable
	for i := range benchObjects {
		table.push(i, snapshot.OffsetLabel(16+8*rand.Uint64N(3)))
	}
	for i := Edge(0); b.Loop(); i++ {
		table.at(i * 7919 % benchObjects)
	}
	b.ReportMetric((heapBytes()-before)/float64(table.rows), "bytes/label")
	runtime.KeepAlive(table)
}

// BenchmarkFollow lists the references of all objects in a random order, as a search of a
// tangled heap does: with a Follower, and with a plain loop.
func BenchmarkFollow(b *testing.B) {
	g := builderOf(blocksOfObjects(benchObjects), 1<<16).Build(nil)
	objects, skip := make([]Object, g.Len()), g.NewSet()
	for i, o := range rand.Perm(g.Len()) {
		objects[i] = Object(o)
	}
	b.Run("follower", func(b *testing.B) {
		follower := g.NewFollower()
		for b.Loop() {
			follower.Follow(objects, skip, func([]Reference) {})
		}
	})
	b.Run("plain", func(b *testing.B) {
		var references []Reference
		for b.Loop() {
			for part := range slices.Chunk(objects, loaderObjects) {
				references = followPlainly(references[:0], g, part, skip)
			}
		}
	})
}
