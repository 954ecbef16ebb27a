//go:build linux && !race

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/heapsnap/heapsnap/internal/limit"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// wantUnderCap runs a command that cannot get more than memoryCap.
func wantUnderCap(t *testing.T, want exitCode, text string, args ...string) {
	t.Helper()
	command, stderr := limited(t, fmt.Sprint("-d ", memoryCap>>10), args...)
	code := exitOf(t, command, command.Run())
	if code != want || !strings.Contains(stderr.String(), text) || want == exitUsage && strings.Count(stderr.String(), "\n") != 1 {
		t.Errorf("%s: exit code %d, want %d and %q in:\n%.300s", args[0], code, want, text, stderr)
	}
}

func TestMovesThatShareADestinationNeedLittleMemory(t *testing.T) {
	const moves, size, meeting = 4000, 64000, 1 << 36
	file := savedAs(t, "moves.heapsnap", recordProgram(func(p *pinningProgram) {
		p.Describe(snapshot.Origin{Traits: snapshot.HasMoveEvents | snapshot.HasReclaimEvents | snapshot.HasCollectionEvents})
		p.pin(1, "Net.Send")
		p.snapshot()
		for step := range uint64(2) {
			p.Event(snapshot.Event{Kind: snapshot.EventCollectionStart, ID: step})
			for i := range snapshot.Address(moves) {
				move := snapshot.Event{Kind: snapshot.EventMove, Address: 1<<40 + i*size, To: meeting, Size: size}
				if step == 1 { // it scatters what lies there
					move.Address, move.To, move.Size = meeting+i*16, 2*meeting+i*32, 8
				}
				p.Event(move)
			}
			p.Event(snapshot.Event{Kind: snapshot.EventCollectionEnd, ID: step})
		}
		p.snapshot()
	}))
	wantUnderCap(t, exitDone, "", "diff", file)
}

func TestPinsThatShareAHugeStackNeedLittleMemory(t *testing.T) {
	file := savedAs(t, "frames.heapsnap", recordProgram(func(p *pinningProgram) {
		p.pin(40, "Net.Send")
		stack := p.Stack(slices.Repeat([]snapshot.SymbolID{p.Symbol(strings.Repeat("x", limit.NameBytes))}, limit.StackDepth)...)
		for i := range p.open {
			p.open[i].Stack = stack
		}
		p.snapshot()
	}))
	wantUnderCap(t, exitDone, "", "export", file, "--to", "parquet", "-o", filepath.Join(t.TempDir(), "tables"))
}

func TestMorePinsThanAnyHeapHasAreRefused(t *testing.T) {
	var file pb.File
	if err := proto.Unmarshal(withoutChecksums(t, withPins(1)), &file); err != nil {
		t.Fatal(err)
	}
	at := slices.IndexFunc(file.GetRecords(), func(r *pb.Record) bool { return r.GetPins() != nil })
	batch := file.GetRecords()[at]
	batch.GetPins().Rows = slices.Repeat([]*pb.Pin{{}}, limit.BatchRows)
	file.Records = slices.Insert(file.Records, at, slices.Repeat([]*pb.Record{batch}, 20)...)
	data, err := proto.Marshal(&file)
	if err != nil {
		t.Fatal(err)
	}
	if got := heapsnapWithInput(data, "timeline", "-"); got.code != exitUsage || !strings.Contains(got.stderr, "pins without an id or a handle") {
		t.Errorf("got %+v", got)
	}
	wantUnderCap(t, exitUsage, "", "analyze", savedAs(t, "pins.heapsnap", data))
}

// regularHeap packs to a few kilobytes, and takes some 300 MB to analyze.
func regularHeap(t *testing.T) string {
	return savedAs(t, "objects.heapsnap", recordProgram(func(p *pinningProgram) {
		p.BeginSnapshot(snapshot.SnapshotStart{})
		for i := range snapshot.Address(14_400_000) {
			p.Object(16+i*16, 16, p.buffer, 0)
		}
		p.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
	}))
}

func TestAHeapThatDoesNotFitGetsOneLine(t *testing.T) {
	file, folder := regularHeap(t), t.TempDir()
	for _, args := range [][]string{
		{"analyze"}, {"check"}, {"verify"}, {"diff", file}, {"export", "--to", "pprof", "-o", filepath.Join(folder, "out")},
	} {
		wantUnderCap(t, exitUsage, "objects.heapsnap: this needs about 288 MB of memory, and ulimit -d leaves", append(args, file)...)
	}
	packed := savedAs(t, "objects.zip", zipOf(namedFile{"a", heaptest.ReadFile(t, file)})) // where no index is read
	wantUnderCap(t, exitUsage, "objects.zip::a: this needs", "analyze", packed)
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	wantUnderCap(t, exitDone, "", "timeline", file) // which holds no heap
}

// The container is a mock: its files are laid over the real ones, in a mount namespace.
func TestAContainersLimitCounts(t *testing.T) {
	const script = `mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory &&
		echo 200000000 | tee /sys/fs/cgroup/memory.max >/sys/fs/cgroup/memory/memory.limit_in_bytes && exec heapsnap analyze "$0"`
	if mounts, _ := os.ReadFile("/proc/self/mountinfo"); !strings.Contains(string(mounts), " / /sys/fs/cgroup") {
		heaptest.Skip(t, "cgroups are not mounted in the usual place")
	}
	said, err := privileged(t, "unshare --mount", "sh", "-c", script, regularHeap(t)).CombinedOutput()
	if err == nil || !strings.Contains(string(said), "about 288 MB of memory, and the container's limit leaves 175 MB") {
		t.Errorf("%v: %s", err, said)
	}
}

func TestOversizedReferenceCases(t *testing.T) {
	named := func(name string) string { return heaptest.Case(t, "oversized", name+".heapsnap") }
	wantUnderCap(t, exitDone, "", "diff", named("moves"))
	wantUnderCap(t, exitDone, "", "export", named("frames"), "--to", "parquet", "-o", filepath.Join(t.TempDir(), "tables"))
	wantUnderCap(t, exitUsage, "pins", "analyze", named("pins"))
	wantUnderCap(t, exitUsage, "this needs about", "analyze", named("objects"))
}
