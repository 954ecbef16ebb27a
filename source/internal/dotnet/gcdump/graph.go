package gcdump

import (
	"errors"
	"iter"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A node is an object, a gap or a group of roots, by its index.
type node int32

// A graph refers to the file's bytes. Its methods may be used once check has passed.
type graph struct {
	root        node
	nodes       int
	types       []nodeType
	statedBytes int64 // the sum of all sizes

	offsets      []byte // of each node's record in the blob, as 4 bytes
	addresses    []byte // of each node, as 8 bytes
	blob         []byte
	blobPosition int
}

// A record is the start of a node's description. The edges follow it.
type record struct {
	typ, size, edges int32
	rest             []byte
}

// number reads a signed number of 1 to 5 bytes, with the highest 7 bits first. The
// rest is nil if there is no such number.
func number(data []byte) (value int32, rest []byte) {
	const longest = 5
	for i, b := range data[:min(len(data), longest)] {
		if i == 0 {
			value = int32(int8(b<<1) >> 1)
		} else {
			value = value<<7 | int32(b&0x7f)
		}
		if b < 0x80 {
			return value, data[i+1:]
		}
	}
	return 0, nil
}

// record has no rest if the node is damaged.
func (g *graph) record(n node) (r record) {
	offset := uint64(le.Uint32(g.offsets[4*int(n):]))
	if offset >= uint64(len(g.blob)) {
		return record{}
	}
	first, rest := number(g.blob[offset:])
	if r.typ = first >> 1; r.typ < 0 || int(r.typ) >= len(g.types) {
		return record{}
	}
	r.size = g.types[r.typ].size
	if first&1 != 0 {
		r.size, rest = number(rest)
	}
	r.edges, r.rest = number(rest)
	return r
}

func (g *graph) address(n node) snapshot.Address {
	return snapshot.Address(le.Uint64(g.addresses[8*int(n):]))
}

func (g *graph) typeOf(n node) *nodeType { return &g.types[g.record(n).typ] }

// targets yields what a node refers to. Each edge is the difference of two indexes.
func (g *graph) targets(n node) iter.Seq[node] {
	return func(yield func(node) bool) {
		r := g.record(n)
		for range r.edges {
			var step int32
			if step, r.rest = number(r.rest); !yield(n + node(step)) {
				return
			}
		}
	}
}

// check reads every node. The file has no checksum, but its sizes must add up.
func (g *graph) check() error {
	fail := func(what string) error { return damaged(g.blobPosition, what) }
	if g.root < 0 || int(g.root) >= g.nodes {
		return fail("its root is no node")
	}
	var bytes, edges int64
	for n := range node(g.nodes) {
		r := g.record(n)
		// Nodes may share a record, so only the total of their edges bounds the work.
		bytes, edges = bytes+int64(r.size), edges+int64(r.edges)
		if r.rest == nil || r.size < 0 || r.edges < 0 || edges > int64(len(g.blob)) {
			return fail("a node cannot be read")
		}
		for range r.edges {
			var step int32
			step, r.rest = number(r.rest)
			if target := int64(n) + int64(step); r.rest == nil || target < 0 || target >= int64(g.nodes) {
				return fail("a reference leads to no node")
			}
		}
	}
	if bytes != g.statedBytes {
		return fail("the sizes of its nodes do not add up")
	}
	return g.checkRoot()
}

func (g *graph) checkRoot() error {
	switch g.typeOf(g.root).name {
	case "[.NET Roots]":
		return nil
	case "[JS Roots]", "[GC Heaps]":
		return errors.New("is a .gcdump with a JavaScript heap, and heapsnap reads only those of .NET alone; " + recordInstead)
	}
	return errors.New("is a .gcdump whose roots are not those of a .NET heap; take one with dotnet-gcdump, or " + recordInstead)
}

// A kind says what a node stands for.
type kind uint8

const (
	object  kind = iota
	null         // a null reference
	missing      // an object of which the file has only the address
	group        // of roots, or the wrapper through which COM holds an object
	gap
)

func (g *graph) kind(n node) kind {
	typ, address := g.record(n).typ, g.address(n)
	switch {
	case typ == 0 && address == 0:
		return null
	case typ == 0:
		return missing
	case address == 0 || g.types[typ].isWrapperForCOM():
		return group
	case g.types[typ].name == "Free":
		return gap
	}
	return object
}
