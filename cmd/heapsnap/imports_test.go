package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

const module = "github.com/heapsnap/heapsnap/"

// mayImport gives each layer the layers below it. Tests may import anything.
var mayImport = map[string][]string{
	"cmd":      {"source", "sim", "analyze", "snapshot", "internal"},
	"source":   {"snapshot", "internal"},
	"sim":      {"snapshot", "internal"},
	"analyze":  {"snapshot", "internal"},
	"snapshot": {"proto", "internal"},
	"internal": {},
	"bench":    {"snapshot", "internal"},
	"proto":    {},
}

// inOrder lists the packages under some folders, lowest first. Each may import
// only those of its folder that come before it.
var inOrder = map[string][]string{
	"analyze/internal/": {
		"recent", "group", "median", "selector", "moves", "graph", "names", "contents", "retain", "space", "pins", "timeline", "verify",
	},
	"cmd/heapsnap/internal/": {
		"budget", "export", "repair", "report/render", "report/phrase", "report/dump", "report/htmlpage", "report",
	},
}

// checkOrder holds a package to its place in inOrder, if it is under one of those folders.
func checkOrder(t *testing.T, from string, imports []string) {
	for folder, order := range inOrder {
		name, inFolder := strings.CutPrefix(from, module+folder)
		if !inFolder {
			continue
		}
		place := slices.Index(order, name)
		if place < 0 {
			t.Errorf("%s has no place in the order of %s", name, folder)
		}
		for _, to := range imports {
			if other, isPeer := strings.CutPrefix(to, module+folder); isPeer && slices.Index(order, other) > place {
				t.Errorf("%s imports %s, which comes after it", from, other)
			}
		}
	}
}

func TestImportsRunDownward(t *testing.T) {
	list := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", "./...")
	list.Dir = heaptest.Repo(t)
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	layerOf := func(path string) string { return strings.Split(strings.TrimPrefix(path, module), "/")[0] }
	isTestSupport := func(path string) bool { return strings.HasPrefix(path, module) && strings.HasSuffix(path, "test") }
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		from := paths[0]
		if isTestSupport(from) {
			continue
		}
		allowed, known := mayImport[layerOf(from)]
		if !known {
			t.Errorf("%s is in no layer", from)
		}
		checkOrder(t, from, paths[1:])
		for _, to := range paths[1:] {
			switch {
			case to == "C", to == "testing", isTestSupport(to):
				t.Errorf("%s imports %s, which must stay out of the product", from, to)
			case strings.HasPrefix(to, module) && layerOf(to) != layerOf(from) && !slices.Contains(allowed, layerOf(to)):
				t.Errorf("%s imports %s, which is not below it", from, to)
			}
		}
	}
}
