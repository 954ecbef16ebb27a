//go:build linux && !race

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// Each of these images is small, and asks for an answer that is not.
var greedyImages = map[string]func(b *spurtest.Builder){
	"pins of a class with a long name": func(b *spurtest.Builder) {
		class := b.Class(strings.Repeat("N", 15_000), b.Kernel("Object"))
		b.Global("All", b.Array(repeated(45_000, func(int) spurtest.Value { return b.New(class).Pin() })...))
	},
	"a chain of pins": func(b *spurtest.Builder) {
		var last spurtest.Value
		for range 20_000 {
			b.Hole(16)
			last = b.Array(last).Pin()
		}
		b.Global("Chain", last)
	},
	"a chain of alternating classes": func(b *spurtest.Builder) {
		classes := repeated(200, func(i int) *spurtest.Class { return b.Class(fmt.Sprint("C", i), b.Kernel("Object"), "next") })
		var last spurtest.Value
		for i := range 20_000 {
			last = b.New(classes[i*i%199], last).Pin()
		}
		b.Global("Chain", last)
	},
	"many methods that share many literals": func(b *spurtest.Builder) {
		shared := b.Array(repeated(20_000, func(int) spurtest.Value { return b.String("x").Pin() })...)
		class := b.Class("Owner", b.Kernel("Object"))
		for i := range 3000 {
			b.Method(class, fmt.Sprint("m", i), shared)
		}
	},
}

func repeated[T any](n int, build func(int) T) (items []T) {
	for i := range n {
		items = append(items, build(i))
	}
	return items
}

func TestSmallImagesNeedLittleMemory(t *testing.T) {
	for name, build := range greedyImages {
		t.Run(name, func(t *testing.T) {
			b := spurtest.New(spurtest.Pharo11, 32)
			build(b)
			image := b.File()
			if len(image) >= smallInput {
				t.Fatalf("the image has %d bytes", len(image))
			}
			path := savedAs(t, "greedy.image", image)
			checkMemory(t, path, []string{"analyze"}, []string{"pins", "--list"}, []string{"top"})
		})
	}
}

// A trace or a log of under 1 MB has room for these pins, names and stacks.
func TestLongNamesNeedLittleMemory(t *testing.T) {
	const pins, stacks = 15_000, 8
	capture := heaptest.NewCapture()
	r := snapshot.NewRecorder(capture)
	r.Space(snapshot.Space{ID: 1, Name: "old", Policy: snapshot.SlidesWithinBlock})
	long := strings.Repeat("N", limit.NameBytes)
	typ, deep := r.Type(long), slices.Repeat([]snapshot.SymbolID{r.Symbol(long)}, limit.StackDepth)
	sites := repeated(stacks, func(i int) snapshot.StackID { return r.Stack(deep[i:]...) })
	r.BeginSnapshot(snapshot.SnapshotStart{})
	r.Block(snapshot.Block{Address: 0x1000, Used: pins << 8, Space: 1})
	for i := range pins {
		address := snapshot.Address(0x1000 + i<<8)
		r.Object(address, 32, typ, 0)
		r.Edge(address+8, snapshot.Strong, 0)
		r.Pin(snapshot.Pin{Object: address, Stack: sites[i%stacks]})
	}
	r.EndSnapshot(snapshot.SnapshotEnd{})
	if err := r.Flush(); err != nil {
		t.Fatal(err)
	}
	checkMemory(t, savedAs(t, "names.heapsnap", fileOf(t, capture)), []string{"analyze"}, []string{"top"}, []string{"verify"})
}

// checkMemory runs some commands, or with -exhaustive all of them in every format,
// in processes that cannot get more than memoryCap.
func checkMemory(t *testing.T, path string, commands ...[]string) {
	t.Helper()
	if *exhaustive {
		commands = everyReport
	}
	for _, args := range commands {
		formats := []string{"json"}
		if command, _, _ := new(app).rootCommand().Find(args); *exhaustive {
			formats = formatsOf(command)
		}
		if args[0] == "diff" {
			args = []string{"diff", path}
		}
		for _, format := range formats {
			command, stderr := limited(t, fmt.Sprint("-d ", memoryCap>>10), slices.Concat(args, []string{"--format", format, path})...)
			if code := exitOf(t, command, command.Run()); code == exitUsage || code < 0 {
				t.Errorf("%s as %s: exit code %d\n%.200s", args, format, code, stderr)
			}
		}
	}
}
