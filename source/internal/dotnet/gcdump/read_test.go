package gcdump_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/gcdump"
	"github.com/heapsnap/heapsnap/testkit/gcdumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func read(t testing.TB, file []byte) *heaptest.Capture {
	t.Helper()
	c := heaptest.NewCapture()
	if err := gcdump.Read(t.Context(), file, c); err != nil || !gcdump.Detect(file) {
		t.Fatalf("%v; detected: %t", err, gcdump.Detect(file))
	}
	return c
}

// describe lists a capture's objects, roots and pins, one a line.
func describe(c *heaptest.Capture) (lines []string) {
	heap := c.Heaps[0]
	for _, o := range heap.Objects {
		line := fmt.Sprintf("%v %s %d", o.Address, c.Types[o.Type], o.Size)
		for _, edge := range o.Edges {
			line += fmt.Sprint(" -> ", edge.Target)
		}
		lines = append(lines, line)
	}
	mark := map[bool]string{true: "?"}
	for _, r := range heap.Roots {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("root%s %v %v %s", mark[r.Conservative], r.Object, r.Kind, c.Symbols[r.Name].Text)))
	}
	mark = map[bool]string{true: " of the runtime"}
	for _, pin := range heap.Pins {
		lines = append(lines, fmt.Sprintf("pin %v %v%s", pin.Object, pin.Kind, mark[pin.Runtime]))
	}
	return lines
}

func wantLines(t *testing.T, c *heaptest.Capture, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, describe(c)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func hasNote(c *heaptest.Capture, topic snapshot.Topic, text string) bool {
	return slices.ContainsFunc(c.Notes, func(n snapshot.Note) bool { return n.Topic == topic && strings.Contains(n.Text, text) })
}

func fromEvents() *gcdumptest.File {
	f := gcdumptest.New()
	f.Modules = map[string]string{
		"System.Mine":        "/home/" + gcdumptest.Private + "/App.dll",
		"Node<System.Int32>": `C:\` + gcdumptest.Private + `\shared\Microsoft.NETCore.App\8.0.1\System.Collections.dll`,
	}
	small, large := f.Object("System.Byte[]", 0x7f0000001000, 27), f.Object("System.Byte[] (Bytes > 10K)", 0x7f0000002000, 20024)
	holder := f.Object("Café.𝒳<System.Byte[]>", 0x7f0000008000, 32, small, f.Object("UNDEFINED", 0, 0), large)
	f.Hold("[static var Café.𝒳<System.Byte[]>.<I.Pinned>k__BackingField]", holder)
	f.Hold("[local vars]", f.Object("[]c__DisplayClass1_0", 0x9000, 24))
	f.Hold("[finalizer Handles]", f.Object("System.Int32<,>", 0x9100, 48))
	f.Hold("[Dependent Handles]", f.Object("System.Mine", 0x9200, 24))
	f.Hold("[pinning Handles]", f.Object("System.Object", 0x7f0000410000+0x9000, 24), f.Object("System.Object", 0x4001f0, 24), small, small)
	wrapper := f.Object("[CCW for Node]", 0x5000, 200, f.Object("Node<System.Int32>", 0x9300, 24))
	f.Refer(wrapper, f.Hold("[COM/WinRT Objects]", wrapper))
	f.Hold("[a new group]", f.Object("[RCW Shell]", 0x9400, 1032, f.Object("UNDEFINED", 0x6000, 0)))
	f.Object("System.String", 0x9500, 30)
	return f
}

func TestAGraphOfEvents(t *testing.T) {
	for variant := range 4 {
		f := fromEvents()
		f.WideLabels, f.WideCounts = variant&1 != 0, variant&2 != 0
		c := read(t, f.Bytes())
		wantLines(t, c,
			"0x7f0000001000 System.Byte[] 27",
			"0x7f0000002000 System.Byte[] 20024",
			"0x7f0000008000 Café.𝒳<System.Byte[]> 32 -> 0x7f0000001000 -> 0x7f0000002000",
			"0x9000 <>c__DisplayClass1_0 24", "0x9100 System.Int32[,] 48", "0x9200 System.Mine 24",
			"0x7f0000419000 System.Object 24", "0x4001f0 System.Object 24",
			"0x9300 Node<System.Int32> 24", "0x9400 [RCW Shell] 32", "0x9500 System.String 30",
			"root 0x7f0000008000 static <I.Pinned>k__BackingField", "root 0x9000 thread", "root 0x9100 finalizer",
			"root? 0x9200 handle value in a weak table", "root 0x9400 runtime", "root 0x9300 handle", "root? 0x9500 runtime",
			"pin 0x7f0000419000 handle", "pin 0x4001f0 handle of the runtime", "pin 0x7f0000001000 handle", "pin 0x7f0000001000 handle",
		)
		heap := c.Heaps[0]
		if heap.Incomplete != "" || !heap.NoBlocks || heap.Objects[0].Type != heap.Objects[1].Type || !hasNote(c, snapshot.TopicPins, "`fixed` pins") {
			t.Errorf("%+v, notes %v", heap.SnapshotEnd, c.Notes)
		}
		if c.Marks["System.Mine"].Framework || c.Marks["Node<System.Int32>"].Role != snapshot.RoleContainer {
			t.Errorf("the modules do not decide the marks: %v", c.Marks)
		}
		if all := fmt.Sprint(c.Records); strings.Contains(all, gcdumptest.Private) {
			t.Errorf("the records name the machine or a folder: %s", all)
		}
	}
}

func fromWalker() *gcdumptest.File {
	f := gcdumptest.New()
	f.Tool = ""
	f.Hold("[static var App.Cache.Instance]", f.Object("App.Cache", 0x1000, 24))
	f.Hold("[Pinned local vars]", f.Object("System.Char[] (NoPtrs,ElemSize=2)", 0x2000, 40), f.Object("UNDEFINED", 0x7ffe0000, 0))
	f.Hold("[Pinned handles]", f.Object("System.Object[] (Bytes > 1K,Ptrs,ElemSize=8)", 0x3000, 8184))
	f.Hold("[AsyncPinnedHandle]", f.Object("System.Byte[] (NoPtrs,ElemSize=1)", 0x5000, 25))
	f.Object("Free (Bytes > 10K)", 0x6000, 20000)
	f.Object("App.Garbage", 0xb000, 24)
	return f
}

func TestAGraphOfTheWalker(t *testing.T) {
	c := read(t, fromWalker().Bytes())
	wantLines(t, c,
		"0x1000 App.Cache 24", "0x2000 System.Char[] 40", "0x3000 System.Object[] 8184", "0x5000 System.Byte[] 25", "0xb000 App.Garbage 24",
		"root 0x1000 static App.Cache.Instance", "pin 0x2000 stack", "pin 0x3000 handle of the runtime", "pin 0x5000 handle")
	if c.Heaps[0].Incomplete != "" || !hasNote(c, snapshot.TopicPins, "More may be pinned") {
		t.Errorf("%+v, notes %v", c.Heaps[0].SnapshotEnd, c.Notes)
	}
}

func TestOverlappedOperationsPinTheirBuffers(t *testing.T) {
	f := gcdumptest.New()
	const data = "System.Threading.OverlappedData"
	overlapped := f.Object("System.Threading.Overlapped", 0x1000, 24)
	list := f.Object("System.Object[]", 0x2000, 40, f.Object("System.Byte[]", 0x3000, 25), f.Object("System.Byte[]", 0x4000, 25))
	f.Hold("[pinning Handles]", f.Object(data, 0x5000, 72, overlapped, f.Object("System.Byte[]", 0x6000, 25)), f.Object(data, 0x7000, 72, overlapped, list))
	lines := describe(read(t, f.Bytes()))
	want := []string{"root 0x5000 handle overlapped I/O", "root 0x7000 handle overlapped I/O", "pin 0x6000 handle", "pin 0x3000 handle", "pin 0x4000 handle"}
	if diff := cmp.Diff(want, lines[7:]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestASampleSaysSo(t *testing.T) {
	f := fromWalker()
	f.Multiplier = 1000
	c := read(t, f.Bytes())
	if !c.Origin.Traits.Has(snapshot.Sampled) || !hasNote(c, snapshot.TopicGeneral, "of about 5,000 objects and 8.3 MB, so its figures are estimates") {
		t.Errorf("traits %b, notes %v", c.Origin.Traits, c.Notes)
	}
	if lines := describe(c); !slices.Contains(lines, "root? 0x5000 handle holder not in the sample") {
		t.Errorf("a pinned object passes for an orphan: %q", lines)
	}
}

func TestWhatAFileLacks(t *testing.T) {
	capped, truncated, rootless, huge := fromEvents(), fromWalker(), gcdumptest.New(), fromEvents()
	capped.Hold("[pinning Handles]", capped.Object("UNDEFINED", 0xa000, 0))
	truncated.Log = "  0.4s: Truncating heap dump."
	rootless.Object("App.Order", 0x1000, 24)
	for want, f := range map[string]*gcdumptest.File{"objects that it lacks (1)": capped, "PerfView stopped": truncated, "lacks the heap's roots": rootless} {
		if why := read(t, f.Bytes()).Heaps[0].Incomplete; !strings.Contains(why, want) || !strings.Contains(why, "heapsnap record dotnet") {
			t.Errorf("incomplete because %q, want %q", why, want)
		}
	}
	huge.Object("System.Int64[]", 1<<40, math.MaxInt32)
	if c := read(t, huge.Bytes()); !hasNote(c, snapshot.TopicGeneral, "2 GiB") {
		t.Errorf("notes: %v", c.Notes)
	}
}

// exercise demands a refusal of one line, or records that make a valid file.
func exercise(t testing.TB, file []byte) error {
	t.Helper()
	c := heaptest.NewCapture()
	if err := gcdump.Read(t.Context(), file, c); err != nil {
		if !strings.HasPrefix(err.Error(), "is a .gcdump") || strings.Contains(err.Error(), "\n") || len(c.Records) > 0 {
			t.Fatalf("after %d records, the refusal is %q", len(c.Records), err)
		}
		return err
	}
	writer := snapshot.NewWriter(io.Discard)
	if err := errors.Join(c.Send(t.Context(), writer), writer.Close()); err != nil {
		t.Fatal(err)
	}
	return nil
}

func TestRefusals(t *testing.T) {
	old, strayEdge, negative, noNumber := fromEvents(), fromEvents(), fromEvents(), fromWalker()
	old.Version = 8
	strayEdge.Refer(1, 1000)
	negative.Object("App.Order", 0xa000, -1)
	noNumber.Multiplier = float32(math.NaN())
	for want, f := range map[string]*gcdumptest.File{
		"of version 8": old, "leads to no node": strayEdge, "a node cannot be read": negative, "a multiplier": noNumber,
		"JavaScript": gcdumptest.WithRoot("[JS Roots]"), "not those of a .NET heap": gcdumptest.WithRoot("[Files]"),
	} {
		if err := exercise(t, f.Bytes()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestEveryCutAndEveryChangedByte(t *testing.T) {
	file := fromEvents().Bytes()
	for i := range file {
		if exercise(t, file[:i]) == nil {
			t.Errorf("the first %d bytes pass for a whole file", i)
		}
		changed := slices.Clone(file)
		changed[i] ^= 0xc1
		_ = exercise(t, changed)
	}
}

func FuzzRead(f *testing.F) {
	sample := fromWalker()
	sample.Multiplier, sample.WideLabels, sample.WideCounts = 6, true, true
	f.Add(fromEvents().Bytes())
	f.Add(sample.Bytes())
	f.Fuzz(func(t *testing.T, file []byte) { _ = exercise(t, file) })
}
