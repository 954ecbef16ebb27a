package analyze

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func showPath(p Path) string {
	text := fmt.Sprintf("%d: %s %s", p.Objects, p.Root.Kind, p.Root.Name)
	for _, step := range p.Steps {
		text += " > " + strings.TrimSpace(step.Via+" "+step.Type)
		if step.Omitted {
			text += "..."
		}
		if step.Repeats > 1 {
			text += fmt.Sprintf("*%d", step.Repeats)
		}
	}
	return text
}

func TestPaths(t *testing.T) {
	for name, test := range map[string]struct {
		sketch string
		want   []string
	}{
		"alike paths merge": {`
			pool Pool 16 ->c1 ->c2
			c1 Conn 16 buffer->b1
			c2 Conn 16 buffer->b2
			b1 Bytes 64
			b2 Bytes 64
			root static Server.pool pool
			pin handle b1
			pin handle b2`,
			[]string{"2: static Server.pool > Pool > Conn > buffer Bytes"}},
		"a weak edge is no path": {`
			cache Cache 16 weak->b
			b Bytes 64
			root static C cache
			pin handle b`,
			[]string{"1: none  > Bytes"}},
		"a literal reads as one step": {`
			globals Dictionary 16 ->class
			class Class 16 ->method
			method Method 16 method=Foo>>bar literal->array
			array Array 16 literal->text
			text String 16
			root runtime specials globals
			pin flag text`,
			[]string{"1: method Foo>>bar > literal of Foo>>bar Array > String"}},
		"a global's binding is no step": {`
			binding Association 16 global=Buffers value->b
			b Bytes 16
			root runtime globals binding
			pin flag b`,
			[]string{"1: global Buffers > value Bytes"}},
		"a dead method owns nothing": {`
			method Method 16 method=Old>>gone literal->text
			holder Holder 16 ->box
			box Box 16 ->text
			text String 16
			root handle h holder
			pin flag text`,
			[]string{"1: handle h > Holder > Box > String"}},
		"a static comes before a nearer thread": {`
			list List 16 ->b
			b Bytes 16
			root thread worker b
			root static S list
			pin handle b`,
			[]string{"1: static S > List > Bytes"}},
		"an ephemeron is the last resort": {`
			key Key 16 ephemeron->b1 ephemeron->b2 long->way
			way Way 16 ->b1
			b1 Bytes 32
			b2 Bytes 16
			root static S key
			pin handle b1
			pin handle b2`,
			[]string{"1: static S > Key > long Way > Bytes", "1: static S > Key > value (ephemeron) Bytes"}},
		"a cycle back to the pin holds nothing": {`
			a Node 32 ->b
			b Other 16 ->a
			pin handle a`,
			[]string{"1: none  > Node"}},
		"one pin holds another, whatever their order": {`
			inner Bytes 16
			outer Box 32 ->inner
			pin handle inner
			pin handle outer`,
			[]string{"1: none  > Box", "1: pin pinned Box > Box > Bytes"}},
		"a stack pin is its thread's": {`
			b Bytes 16
			pin stack b site=Reader.Read`,
			[]string{"1: thread Reader.Read > Bytes"}},
		"a chain folds": {
			repeated(1000, "n$i Node 16 next->n$j data->b$i\nb$i Bytes 16\npin handle b$i") + "n1000 Node 16\nroot static head n0",
			[]string{"999: static head > Node > next Node*999 > data Bytes", "1: static head > Node > data Bytes"}},
		"a long path is whole": {
			repeated(20, "a$i A 16 ->b$i\nb$i B 16 ->a$j") + "a20 End 16\nroot static S a0\npin handle a20",
			[]string{"1: static S" + strings.Repeat(" > A > B", 20) + " > End"}},
		"a very long cycle is not repeated": {
			repeated(1000, "a$i A 16 ->b$i\nb$i B 16 ->a$j") + "a1000 End 16\nroot static S a0\npin handle a1000",
			[]string{"1: static S" + strings.Repeat(" > A > B", 32) + " > A > ...*1935 > End"}},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, "paths", each(loadSketch(t, test.sketch).Paths(PathOptions{}).Paths, showPath), test.want)
		})
	}
}

func TestPathsOfObjectsThatAreNotPinned(t *testing.T) {
	heap := loadSketch(t, `
		app App 16 form->form
		form Form 64
		lost Form 64
		root global World app`)
	paths := heap.Paths(PathOptions{Where: selectorOf(t, "type=Form"), AllObjects: true}).Paths
	expect(t, "paths", each(paths, showPath), []string{"1: global World > App > form Form"})
}

// A randomGraph is small enough for a brute-force search. Object i has type Ti.
type randomGraph struct {
	strong, weak    [][]int
	statics, pinned []int
}

func drawGraph(t *rapid.T) randomGraph {
	n := rapid.IntRange(1, 20).Draw(t, "objects")
	some := func(most int) *rapid.Generator[[]int] {
		return rapid.SliceOfNDistinct(rapid.IntRange(0, n-1), 0, min(most, n), rapid.ID)
	}
	return randomGraph{
		strong: rapid.SliceOfN(some(2), n, n).Draw(t, "strong"), weak: rapid.SliceOfN(some(2), n, n).Draw(t, "weak"),
		statics: some(2).Draw(t, "statics"), pinned: some(5).Draw(t, "pinned"),
	}
}

func (g randomGraph) sketch() string {
	var b strings.Builder
	for i := range g.strong {
		fmt.Fprintf(&b, "\no%d T%d 16", i, i)
		for _, j := range g.weak[i] {
			fmt.Fprintf(&b, " weak->o%d", j)
		}
		for _, j := range g.strong[i] {
			fmt.Fprintf(&b, " ->o%d", j)
		}
	}
	for _, i := range g.statics {
		fmt.Fprintf(&b, "\nroot static S%d o%d", i, i)
	}
	for _, i := range g.pinned {
		fmt.Fprintf(&b, "\npin handle o%d", i)
	}
	return b.String()
}

// distances relaxes every edge until nothing changes. Unreached objects are absent.
func (g randomGraph) distances(from ...int) map[int]int {
	distance := make(map[int]int)
	for _, i := range from {
		distance[i] = 0
	}
	for range g.strong {
		for i, targets := range g.strong {
			for _, j := range targets {
				if d, reached := distance[i]; reached {
					if old, seen := distance[j]; !seen || d+1 < old {
						distance[j] = d + 1
					}
				}
			}
		}
	}
	return distance
}

func (g randomGraph) reaches(from, to int) bool {
	_, reached := g.distances(from)[to]
	return reached
}

func TestPathsAgreeWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t)
		heap := loadSketch(t, g.sketch())
		paths := heap.Paths(PathOptions{}).Paths
		if len(paths) != len(g.pinned) {
			t.Fatalf("%d paths for %d pinned objects", len(paths), len(g.pinned))
		}
		for _, path := range paths {
			g.checkPath(t, path)
		}
		live := len(g.distances(slices.Concat(g.statics, g.pinned)...))
		if got, want := heap.Fragmentation().Usage.GarbageBytes, uint64(16*(len(g.strong)-live)); got != want {
			t.Fatalf("%d bytes of garbage, want %d", got, want)
		}
	})
}

func (g randomGraph) checkPath(t *rapid.T, path Path) {
	steps := make([]int, len(path.Steps))
	for i, step := range path.Steps {
		if _, err := fmt.Sscanf(step.Type, "T%d", &steps[i]); err != nil || i > 0 && !slices.Contains(g.strong[steps[i-1]], steps[i]) {
			t.Fatalf("%s takes an edge that is not there", showPath(path))
		}
	}
	first, last := steps[0], steps[len(steps)-1]
	distance, owned := g.distances(g.statics...)[last]
	// Pinned objects that hold each other are one leak, and one of them is its orphan.
	heldByOtherPin := slices.ContainsFunc(g.pinned, func(p int) bool { return g.reaches(p, last) && !g.reaches(last, p) })
	var ok bool
	switch path.Root.Kind {
	case OwnerStatic:
		ok = owned && len(steps) == distance+1 && path.Root.Name == fmt.Sprint("S", first)
	case OwnerPin:
		ok = !owned && first != last && slices.Contains(g.pinned, first)
	case OwnerNone:
		ok = !owned && !heldByOtherPin
	}
	if !ok {
		t.Fatalf("%s is not the shortest path from the right owner", showPath(path))
	}
}

func TestPathsThatDifferFarFromBothEndsStayApart(t *testing.T) {
	for _, length := range []int{30, 300} {
		sketch := repeated(length, "top$i Top$i 16 ->top$j") + fmt.Sprintf("top%d Fork 16 ->left ->right\nroot static S top0\n", length)
		for _, side := range []string{"left", "right"} {
			sketch += strings.ReplaceAll("X X 16 ->X0\n"+repeated(length, "X$i Tail$i 16 ->X$j")+
				fmt.Sprintf("X%d Bytes 16\npin handle X%[1]d\n", length), "X", side)
		}
		paths := loadSketch(t, sketch).Paths(PathOptions{}).Paths
		expect(t, "the step after the fork", each(paths, func(p Path) string { return p.Steps[length+1].Type }), []string{"left", "right"})
	}
}

func TestEveryLinkOfALongCycleSharesAFewPaths(t *testing.T) {
	heap := loadSketch(t, repeated(5000, "a$i A 16 ->b$i\nb$i B 16 ->a$j\npin handle b$i")+"a5000 End 16\nroot static S a0")
	paths := heap.Paths(PathOptions{}).Paths
	var objects uint64
	for _, path := range paths {
		objects += path.Objects
	}
	if objects != 5000 || len(paths) > 40 {
		t.Errorf("%d objects have %d paths", objects, len(paths))
	}
}
