package dump_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A ledger is the workload's account of its heap: the values of each line, by its first word.
type ledger map[string][][]string

func parseLedger(lines []string) ledger {
	l := make(ledger)
	for _, line := range lines {
		words := strings.Split(line, "\t")
		l[words[0]] = append(l[words[0]], words[1:])
	}
	return l
}

func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

func address(text string) snapshot.Address { return snapshot.Address(number(text)) }

// A reading is a dump's one snapshot.
type reading struct {
	*heaptest.Capture
	*heaptest.Heap
	objects map[snapshot.Address]heaptest.Object
}

func newReading(c *heaptest.Capture) *reading {
	heap := c.Heaps[len(c.Heaps)-1]
	return &reading{c, heap, heap.ByAddress()}
}

func (r *reading) labelText(label snapshot.Label) string {
	if field, ok := label.Field(); ok {
		return r.Symbols[field].Text
	}
	if index, ok := label.Index(); ok {
		return fmt.Sprintf("[%d]", index)
	}
	if offset, ok := label.Offset(); ok {
		return fmt.Sprint("+", offset)
	}
	return ""
}

// alive is a plain search from every root, with or without the conservative ones.
func (r *reading) alive(conservative bool) map[snapshot.Address]bool {
	var pending []snapshot.Address
	for _, root := range r.Roots {
		if conservative || !root.Conservative {
			pending = append(pending, root.Object)
		}
	}
	for _, pin := range r.Pins {
		if pin.Kind.IsRoot() {
			pending = append(pending, pin.Object)
		}
	}
	for _, o := range r.Objects {
		if o.Flags&snapshot.Permanent != 0 {
			pending = append(pending, o.Address)
		}
	}
	values := make(map[snapshot.Address][]snapshot.Address)
	for _, link := range r.Links {
		values[link.From] = append(values[link.From], link.To)
	}
	alive := make(map[snapshot.Address]bool)
	for len(pending) > 0 {
		o := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; alive[o] {
			continue
		}
		alive[o] = true
		pending = append(pending, values[o]...)
		for _, edge := range r.objects[o].Edges {
			pending = append(pending, edge.Target)
		}
	}
	return alive
}

// check holds a dump against the ledger of the steps that ledgerSteps lists.
func (l ledger) check(t *testing.T, r *reading) {
	t.Helper()
	for _, kind := range []string{"object", "field", "static", "handle", "dependent", "fixed", "finalizable", "literal", "garbage"} {
		if len(l[kind]) == 0 {
			t.Fatalf("the ledger has no line of the kind %q", kind)
		}
	}
	if len(r.Problems) > 0 {
		t.Errorf("problems: %v", r.Problems)
	}
	for name, want := range map[string]snapshot.Type{
		"Dumped.Placed": {}, "Made.Proxy": {}, "System.Threading.Tasks.TaskCompletionSource": {Framework: true, Role: snapshot.RoleContainer},
		"System.Threading.SemaphoreSlim": {Framework: true}, "System.Action": {Framework: true, Role: snapshot.RoleContainer},
	} {
		if got := r.Marks[name]; got.Name != name || got.Framework != want.Framework || got.Role != want.Role {
			t.Errorf("%s has the marks %+v", name, got)
		}
	}
	l.checkObjects(t, r)
	l.checkStatics(t, r)
	l.checkHandles(t, r)
	l.checkOtherRoots(t, r)
}

func (l ledger) checkObjects(t *testing.T, r *reading) {
	t.Helper()
	fields := make(map[string][]string)
	for _, line := range l["field"] {
		fields[line[0]] = append(fields[line[0]], fmt.Sprint(line[1], " ", address(line[2])))
	}
	for _, line := range l["object"] {
		o := r.objects[address(line[0])]
		if got := r.Types[o.Type]; got != line[1] {
			t.Errorf("the object at %v is a %q, and the program says %q", address(line[0]), got, line[1])
		}
		var got []string
		keepers := 0
		for _, edge := range o.Edges {
			if r.Types[r.objects[edge.Target].Type] == "System.Reflection.LoaderAllocator" && edge.Label == 0 {
				keepers++
			} else {
				got = append(got, fmt.Sprint(r.labelText(edge.Label), " ", edge.Target))
			}
		}
		if line[1] == "Dumped.Plugin" && keepers != 1 {
			t.Errorf("an object of a collectible type has %d edges to its loader allocator", keepers)
		}
		slices.Sort(got)
		if diff := cmp.Diff(slices.Sorted(slices.Values(fields[line[0]])), got); diff != "" {
			t.Errorf("the fields of a %s (-program +dump):\n%s", line[1], diff)
		}
	}
}

func (l ledger) checkStatics(t *testing.T, r *reading) {
	t.Helper()
	var want, got []string
	names := make(map[string]bool)
	for _, line := range l["static"] {
		kind := snapshot.OwnerStatic
		if line[2] != "0" {
			kind = snapshot.OwnerThread
		}
		want, names[line[0]] = append(want, fmt.Sprint(line[0], " ", address(line[1]), " ", kind, " ", line[2])), true
	}
	for _, root := range r.Roots {
		if name := r.Symbols[root.Name].Text; names[name] {
			got = append(got, fmt.Sprint(name, " ", root.Object, " ", root.Kind, " ", root.Thread))
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("statics (-program +dump):\n%s", diff)
	}
}

func (l ledger) checkHandles(t *testing.T, r *reading) {
	t.Helper()
	want, got := make(map[uint64]snapshot.Address), make(map[uint64]snapshot.Address)
	held := make(map[snapshot.Address]bool)
	for _, root := range r.Roots {
		held[root.Object] = held[root.Object] || root.Kind == snapshot.OwnerHandle
	}
	for _, line := range l["handle"] {
		if line[0] == "Pinned" {
			want[number(line[1])] = address(line[2])
		} else if held[address(line[2])] != (line[0] == "Normal") {
			t.Errorf("the target of a %s handle is a root: %t", line[0], held[address(line[2])])
		}
	}
	runtimes := 0
	for _, pin := range r.Pins {
		if pin.Kind == snapshot.PinHandle && pin.Runtime {
			runtimes++
		} else if pin.Kind == snapshot.PinHandle {
			got[pin.Handle] = pin.Object
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || runtimes != 1 {
		t.Errorf("the runtime has %d pinned handles of its own; the others (-program +dump):\n%s", runtimes, diff)
	}
	var previews []string
	for _, note := range r.Annotations {
		previews = append(previews, note.Preview)
	}
	slices.Sort(previews)
	if diff := cmp.Diff([]string{"a literal, pinned", strings.Repeat("é", 200)}, previews); diff != "" {
		t.Errorf("previews:\n%s", diff)
	}
}

func (l ledger) checkOtherRoots(t *testing.T, r *reading) {
	t.Helper()
	pair, fixed := l["dependent"][0], l["fixed"][0]
	if !slices.Contains(r.Links, snapshot.Link{From: address(pair[0]), To: address(pair[1]), Kind: snapshot.Ephemeron}) {
		t.Error("the dependent handle is missing")
	}
	possible := snapshot.Root{Object: address(fixed[0]), Kind: snapshot.OwnerThread, Thread: snapshot.ThreadID(number(fixed[1])), Conservative: true, MayPin: true}
	if !slices.Contains(r.Roots, possible) || slices.ContainsFunc(r.Pins, func(p snapshot.Pin) bool { return p.Object == possible.Object }) {
		t.Error("the buffer in `fixed` must be a possible pin of its thread, and no pin")
	}
	if !slices.Contains(r.Roots, snapshot.Root{Object: address(l["finalizable"][0][0]), Kind: snapshot.OwnerFinalizer}) {
		t.Error("the object that waits for its finalizer is no root")
	}
	if flags := r.objects[address(l["literal"][0][0])].Flags; flags != snapshot.Literal|snapshot.Permanent {
		t.Errorf("the literal has the flags %b", flags)
	}
	garbage := address(l["garbage"][0][0])
	if name := r.Types[r.objects[garbage].Type]; name != "Dumped.Ledger+Litter" || r.alive(true)[garbage] {
		t.Errorf("the garbage is a %q, or is alive", name)
	}
}
