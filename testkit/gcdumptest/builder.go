// Package gcdumptest writes .gcdump files for tests, node by node.
package gcdumptest

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf16"
)

// Private is in every text of a file that may name a user or a machine.
const Private = "alice-laptop"

// A Node is an object or a group of roots.
type Node int

// A File is a .gcdump in the making.
type File struct {
	Version int32
	Tool    string
	Log     string
	// Multiplier, unless 0, makes the file a sample in which each object stands for so many.
	Multiplier float32
	// Modules has the paths of the modules of some types, by the type's name.
	Modules map[string]string
	// WideLabels and WideCounts are variants that no flag announces.
	WideLabels, WideCounts bool

	types  []string
	nodes  []node
	groups map[string]Node
}

type node struct {
	typ, size int
	address   uint64
	edges     []Node
}

// New returns a file as dotnet-gcdump writes it, with nothing but the root.
func New() *File { return WithRoot("[.NET Roots]") }

// WithRoot is New for a root of another name.
func WithRoot(name string) *File {
	f := &File{Version: 10, Tool: "dotnet-gcdump", types: []string{"UNDEFINED"}, groups: make(map[string]Node)}
	f.Object(name, 0, 0)
	return f
}

// Object adds a node. The type UNDEFINED makes one that was never described.
func (f *File) Object(typ string, address uint64, size int, refersTo ...Node) Node {
	if !slices.Contains(f.types, typ) {
		f.types = append(f.types, typ)
	}
	f.nodes = append(f.nodes, node{slices.Index(f.types, typ), size, address, refersTo})
	return Node(len(f.nodes) - 1)
}

// Hold adds nodes to a group of roots, and returns the group.
func (f *File) Hold(group string, nodes ...Node) Node {
	if f.groups[group] == 0 {
		f.groups[group] = f.Object(group, 0, 0)
		f.Refer(0, f.groups[group])
	}
	f.Refer(f.groups[group], nodes...)
	return f.groups[group]
}

// Refer adds edges.
func (f *File) Refer(from Node, to ...Node) { f.nodes[from].edges = append(f.nodes[from].edges, to...) }

// Bytes returns the file.
func (f *File) Bytes() []byte {
	w := &writer{wideLabels: f.WideLabels}
	w.text("!FastSerialization.1")
	w.begin("GCHeapDump", f.Version, 8)
	f.writeGraph(w)
	w.put(byte(1), float32(1), float32(1), byte(tagNull))
	writeSegments(w)
	w.text("Dumping on " + Private + "\n" + f.Log)
	w.put(int64(0))
	w.text(Private)
	w.text(Private + ".exe")
	w.put(int32(4242), int64(0), int64(0))
	var multipliers []float32
	if f.Multiplier != 0 {
		multipliers = slices.Repeat([]float32{f.Multiplier}, len(f.types))
	}
	w.put(int32(len(multipliers)), multipliers, byte(tagSkippable), int32(0), byte(tagNull))
	interopEnd := len(w.data)
	w.put(byte(tagString))
	w.text(f.Tool)
	w.put(byte(tagEnd), byte(tagEnd))

	table := len(w.data)
	w.put(int32(1))
	w.label(interopEnd)
	last := len(w.data)
	w.label(table)
	w.label(last)
	return w.data
}

func (f *File) writeGraph(w *writer) {
	var blob []byte
	var offsets []uint32
	var addresses []uint64
	var total int64
	for i, n := range f.nodes {
		offsets, addresses, total = append(offsets, uint32(len(blob))), append(addresses, n.address), total+int64(n.size)
		blob = appendNumber(appendNumber(appendNumber(blob, 2*n.typ+1), n.size), len(n.edges))
		for _, target := range n.edges {
			blob = appendNumber(blob, int(target)-i)
		}
	}
	count := binary.LittleEndian.AppendUint64(nil, uint64(len(f.nodes)))
	if !f.WideCounts {
		count = count[:4]
	}
	w.begin("Graphs.MemoryGraph", 1, 0)
	w.put(total, int32(0), int32(len(f.types)))
	for _, name := range f.types {
		w.text(name)
		w.put(int32(-1))
		w.text(f.Modules[name])
	}
	w.put(count, offsets, int32(len(blob)), blob, count, addresses, byte(tagByte), byte(1), byte(tagEnd))
}

// writeSegments writes two, so that the second refers back to the first one's type.
func writeSegments(w *writer) {
	w.begin("DotNetHeapInfo", 0, 0)
	w.put(int64(0), int32(2))
	typeLabel := len(w.data) + 1
	w.begin("GCHeapDumpSegment", 1, 0)
	w.put([7]uint64{}, byte(tagEnd), byte(tagBegin), byte(tagReference))
	w.label(typeLabel)
	w.put([7]uint64{}, byte(tagEnd), byte(tagEnd))
}

// appendNumber writes 7 bits a byte, the highest first.
func appendNumber(data []byte, value int) []byte {
	shift := 0
	for value>>shift < -64 || value>>shift > 63 {
		shift += 7
	}
	for ; shift > 0; shift -= 7 {
		data = append(data, byte(value>>shift)|0x80)
	}
	return append(data, byte(value)&math.MaxInt8)
}

const (
	tagNull      = 0x01
	tagReference = 0x02
	tagBegin     = 0x04
	tagEnd       = 0x06
	tagByte      = 0x08
	tagSkippable = 0x0c
	tagString    = 0x0d
)

type writer struct {
	data       []byte
	wideLabels bool
}

func (w *writer) put(values ...any) {
	for _, value := range values {
		w.data, _ = binary.Append(w.data, binary.LittleEndian, value) // all have a fixed size
	}
}

func (w *writer) label(position int) {
	if w.wideLabels {
		w.put(uint64(position))
	} else {
		w.put(uint32(position))
	}
}

func (w *writer) text(text string) {
	units := utf16.Encode([]rune(text))
	w.put(int32(len(units)))
	for _, unit := range units {
		if utf16.IsSurrogate(rune(unit)) {
			w.data = append(w.data, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
		} else {
			w.data = append(w.data, string(rune(unit))...)
		}
	}
}

func (w *writer) begin(name string, version, minimum int32) {
	w.put(byte(tagBegin), byte(tagBegin), byte(tagNull), version, minimum)
	w.text(name)
	w.put(byte(tagEnd))
}
