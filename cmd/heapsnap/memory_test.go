//go:build linux && !race

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/internal/spurtest"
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
			commands := [][]string{{"analyze"}, {"pins", "--list"}, {"top"}, {"diff", path}}
			if *exhaustive {
				commands = append(slices.DeleteFunc(slices.Clone(everyReport), func(args []string) bool { return args[0] == "diff" }), commands[3])
			}
			for _, args := range commands {
				command, stderr := limited(t, fmt.Sprint("-d ", memoryCap>>10), slices.Concat(args, []string{"--format=json", path})...)
				if code := exitOf(t, command, command.Run()); code == exitUsage || code < 0 {
					t.Errorf("%s: exit code %d\n%.200s", args, code, stderr)
				}
			}
		})
	}
}
