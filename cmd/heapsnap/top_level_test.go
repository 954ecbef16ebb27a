package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// A variable is a list that top-level statements have captured. Each snapshot adds 40 arrays to it.
type variable struct {
	name, element string
	pinned        bool
}

// topLevel sketches three snapshots of a program whose closure only the framework leads to.
func topLevel(variables ...variable) string {
	const closure = "Program+<>c__DisplayClass0_0"
	var sketch strings.Builder
	sketch.WriteString("type Host framework\ntype List framework container\ntype Items framework container\ntype " + closure + " container\n")
	for count := 40; count <= 120; count += 40 {
		sketch.WriteString("block never-moves\nroot static s_hosts host0 framework\n")
		for i := range 6 {
			fmt.Fprintf(&sketch, "host%d Host%[1]d 64 next->host%d\ntype Host%[1]d framework\n", i, i+1)
		}
		sketch.WriteString("host6 " + closure + " 64")
		for _, v := range variables {
			fmt.Fprintf(&sketch, " %s->%[1]s", v.name)
		}
		for _, v := range variables {
			fmt.Fprintf(&sketch, "\n%s List 64 items->%[1]sItems\n%[1]sItems Items 64", v.name)
			for i := range count {
				fmt.Fprintf(&sketch, " ->%s%d", v.name, i)
			}
		}
		for i := range count {
			for _, v := range variables {
				fmt.Fprintf(&sketch, "\n%s%d %s 200kB", v.name, i, v.element)
				if v.pinned {
					fmt.Fprintf(&sketch, "\npin pinned-heap %s%d", v.name, i)
				}
			}
		}
		sketch.WriteString("\nsnapshot\n")
	}
	return sketch.String()
}

func TestEachCapturedVariableThatGrowsIsNamed(t *testing.T) {
	file := sketchFile(t, topLevel(variable{"frames", "Floats", true}, variable{"tiles", "Floats", true}, variable{"log", "Text", false}))
	type finding struct {
		Kind    string
		Holders []analyze.Holder
	}
	d := runJSON[struct{ Findings []finding }](t, exitDone, "analyze", file)
	sameAs(t, "findings", lists.Map(d.Findings, func(f finding) string { return f.Kind + " " + *f.Holders[0].Field }),
		[]string{"growing-pins frames", "growing-pins tiles", "growing-heap log"})
	wantText(t, []string{"analyze", file}, "each held by a closure in Program (field frames)", "held by closure in Program (field log)")
}

func TestATypeThatGrowsInTwoPlacesNamesBoth(t *testing.T) {
	file := sketchFile(t, topLevel(variable{"bodies", "Bytes", false}, variable{"replies", "Bytes", false}))
	wantText(t, []string{"analyze", file}, "(field bodies)", "(field replies)", "The type also grows under closure in Program")
	wantText(t, []string{"leaks", file}, "1 finding", "(field bodies)", "(field replies)")
}
