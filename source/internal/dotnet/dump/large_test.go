package dump_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/dump"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/dumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// positionOf returns where a core holds the byte at an address.
func positionOf(t *testing.T, core []byte, address uint64) uint64 {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(core))
	if err != nil {
		t.Fatal(err)
	}
	for _, segment := range file.Progs {
		if offset := address - segment.Vaddr; segment.Type == elf.PT_LOAD && offset < segment.Filesz {
			return segment.Off + offset
		}
	}
	t.Fatalf("the core lacks %#x", address)
	return 0
}

func TestDamageInManyRegionsIsReadAlikeOnAnyNumberOfCores(t *testing.T) {
	r := dotnettest.Net10
	core := heaptest.ReadFile(t, r.Dump(t, r.Start(t, "big:400000").PID, "--withheap"))
	sound, spoiled := read(t, core), 0
	for _, block := range sound.Blocks {
		inside := func(o heaptest.Object) bool { return uint64(o.Address-block.Address-1<<20) < 1<<20 }
		if i := slices.IndexFunc(sound.Objects, inside); i >= 0 && block.Used > 2<<20 {
			binary.LittleEndian.PutUint64(core[positionOf(t, core, uint64(sound.Objects[i].Address)):], 0x4141_4141_4141_4140)
			spoiled++
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := read(t, core)
	if spoiled < 3 || len(want.Problems) < spoiled {
		t.Fatalf("%d regions were spoiled, and the problems are %v", spoiled, want.Problems)
	}
	runtime.GOMAXPROCS(8)
	if got := read(t, core); !reflect.DeepEqual(got.Records, want.Records) {
		t.Errorf("the records differ; the problems are %v, and on one core %v", got.Problems, want.Problems)
	}
}

func TestACoreWhoseMemoryLiesPast4GiB(t *testing.T) {
	if runtime.GOOS == "windows" {
		heaptest.Skip(t, "a file of 5 GiB is not sparse on Windows")
	}
	const hole, headerBytes, programBytes, positionOffset = 5 << 30, 64, 56, 8
	core := service().Core()
	parsed, err := elf.NewFile(bytes.NewReader(core))
	if err != nil {
		t.Fatal(err)
	}
	head := slices.Clone(core[:headerBytes+programBytes*len(parsed.Progs)])
	for i, segment := range parsed.Progs {
		binary.LittleEndian.PutUint64(head[headerBytes+programBytes*i+positionOffset:], hole+segment.Off)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "core"))
	if err != nil {
		t.Fatal(err)
	}
	_, headErr := file.Write(head)
	_, restErr := file.WriteAt(core, hole)
	if err := errors.Join(headErr, restErr, file.Close()); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(read(t, core).Records, readFile(t, file.Name()).Records); diff != "" {
		t.Error(diff)
	}
}

func TestALargeRegionIsEvictedAsItIsRead(t *testing.T) {
	s := dumptest.New()
	var objects []uint64
	for range 20_000 { // so that objects straddle the ends of stretches
		objects = append(objects, s.Buffer(1000))
	}
	// An array of 16 MiB must be evicted while its slots are read.
	objects = append(objects, s.Array(make([]uint64, 2<<20)...), s.Buffer(8))
	s.Handle(dumptest.Strong, objects[0])
	core := s.Core()
	next, passes := positionOf(t, core, objects[0]), 0
	first, last := next, positionOf(t, core, objects[len(objects)-1])
	evict := func(position, size uint64) {
		if position != next || size > 8<<20 {
			t.Errorf("%d bytes were evicted at %d, and %d is next", size, position, next)
		}
		if next = position + size; next > last {
			next, passes = first, passes+1
		}
	}
	c := heaptest.NewCapture()
	if err := dump.Read(t.Context(), core, c, dump.Options{Evict: evict}); err != nil {
		t.Fatal(err)
	}
	same := func(o heaptest.Object, address uint64) bool { return uint64(o.Address) == address }
	if got := newReading(c); passes != 2 || !slices.EqualFunc(got.Objects, objects, same) {
		t.Errorf("%d objects, after %d passes", len(got.Objects), passes)
	}
}

func TestReadingStopsInsideAHugeArray(t *testing.T) {
	s := dumptest.New()
	s.Handle(dumptest.Strong, s.Array(slices.Repeat([]uint64{s.Buffer(8)}, 2<<20)...))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	edges := 0
	err := dump.Read(ctx, s.Core(), heaptest.SinkFunc(func(record snapshot.Record) error {
		if batch, ok := record.(snapshot.Objects); ok {
			edges += len(batch.Targets)
			cancel()
		}
		return nil
	}), dump.Options{})
	if !errors.Is(err, context.Canceled) || edges > 1<<20 {
		t.Errorf("%v, after %d edges", err, edges)
	}
}

// BenchmarkRead shows with -cpu 1,2,4 what walking the regions side by side gains.
func BenchmarkRead(b *testing.B) {
	r := dotnettest.Net10
	in, err := source.Open(r.Dump(b, r.Start(b, "big:5000000").PID, "--withheap"), source.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = in.Close() }()
	for b.Loop() {
		if err := in.Send(b.Context(), new(snapshot.Summary)); err != nil {
			b.Fatal(err)
		}
	}
}
