package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The proportions of the scenario "large", on the collector that is modelled on .NET.
const (
	clusterSize = 1000
	listCount   = 16
	hubCount    = 64
	nodeTypes   = 500
	pinCount    = 100

	objectHeader = 16
	arrayHeader  = 24
	wordBytes    = 8
	regionBytes  = 4 << 20
	firstAddress = 0x10_0000_0000
	// youngRegion holds the pinned buffers, and lies above all the other regions.
	youngRegion = 0x1000_0000_0000
)

const (
	youngSpace snapshot.SpaceID = 1 + iota
	oldSpace
)

// A heap is what must be remembered from one cluster to the next.
type heap struct {
	out     *snapshot.Recorder
	random  *rand.Rand
	objects int // when it is finished

	nodeTypes        []snapshot.TypeID
	array, leaf      snapshot.TypeID
	next, data, peer snapshot.Label

	made    int
	region  snapshot.Block // the one being filled
	hubs    []snapshot.Address
	heads   [listCount]snapshot.Address
	pinned  []object
	cluster []node
}

type object struct {
	address snapshot.Address
	size    uint64
	typ     snapshot.TypeID
}

type node struct {
	object
	next, peer snapshot.Address
	leaf       object // at address 0 if it has none
}

// record sends a stream with one snapshot of exactly so many objects, all reachable.
func record(to snapshot.Sink, objects int) error {
	h := &heap{out: snapshot.NewRecorder(to), random: rand.New(rand.NewPCG(1, 0)), objects: objects}
	h.describe()
	h.out.BeginSnapshot(snapshot.SnapshotStart{Label: fmt.Sprintf("%d objects", objects)})
	h.region = snapshot.Block{Address: firstAddress, Reserved: regionBytes, Space: oldSpace, Heap: 1, Rank: 1}

	hub := h.out.Type("Model.Hub")
	for range hubCount {
		h.hubs = append(h.hubs, h.add(h.allocate(hub, arrayHeader)))
	}
	h.addStatic("Graph.Hubs", h.hubs)
	// One object is kept back for the array of the lists' heads.
	for cluster := 0; h.made < objects-1 && h.out.Err() == nil; cluster++ {
		h.addCluster(&h.heads[cluster%listCount], min(h.made+clusterSize, objects-1))
	}
	h.addStatic("Graph.Lists", h.heads[:])
	h.out.Block(h.region)
	h.addPins()

	h.out.EndSnapshot(snapshot.SnapshotEnd{})
	return h.out.Flush()
}

func (h *heap) describe() {
	h.out.Describe(snapshot.Origin{
		Runtime: "sim", Details: fmt.Sprintf("the shape of large, objects=%d", h.objects), Traits: snapshot.MarksFramework,
	})
	space := snapshot.Space{ID: oldSpace, Name: "gen2", Policy: snapshot.SlidesWithinBlock, Alignment: wordBytes, MinGap: arrayHeader}
	h.out.Space(space)
	space.ID, space.Name, space.Young, space.Refilled = youngSpace, "gen0", true, true
	h.out.Space(space)

	for i := range nodeTypes {
		h.nodeTypes = append(h.nodeTypes, h.out.Type(fmt.Sprint("Model.Node", i)))
	}
	h.array, h.leaf = h.out.Type(""), h.out.Type("")
	h.out.DefineType(snapshot.Type{ID: h.array, Name: "System.Object[]", Role: snapshot.RoleContainer})
	h.out.DefineType(snapshot.Type{ID: h.leaf, Name: "System.Byte[]", Role: snapshot.RoleContainer})
	field := func(name string) snapshot.Label { return snapshot.FieldLabel(h.out.Symbol(name)) }
	h.next, h.data, h.peer = field("next"), field("data"), field("peer")
}

// allocate finds room for an object after the one before it.
func (h *heap) allocate(typ snapshot.TypeID, size uint64) object {
	if h.region.Used+size > regionBytes {
		h.out.Block(h.region)
		h.region.Address += regionBytes
		h.region.Used = 0
		h.region.Rank++
	}
	o := object{h.region.Address + snapshot.Address(h.region.Used), size, typ}
	h.region.Used += size
	h.made++
	return o
}

func (h *heap) add(o object) snapshot.Address {
	h.out.Object(o.address, o.size, o.typ, 0)
	return o.address
}

func (h *heap) addEdge(target snapshot.Address, label snapshot.Label) {
	if target != 0 {
		h.out.Edge(target, snapshot.Strong, label)
	}
}

func (h *heap) addStatic(name string, elements []snapshot.Address) {
	array := h.add(h.allocate(h.array, arrayHeader+wordBytes*uint64(len(elements))))
	for i, element := range elements {
		h.addEdge(element, snapshot.IndexLabel(uint64(i)))
	}
	h.out.Root(snapshot.Root{Object: array, Kind: snapshot.OwnerStatic, Name: h.out.Symbol(name)})
}

// addCluster adds nodes to a list until the heap has so many objects. Each node points to
// the one before it, to a hub or an earlier node, and sometimes to a leaf. The first
// holds an index of every other node instead, which closes cycles.
func (h *heap) addCluster(head *snapshot.Address, end int) {
	nodes := h.cluster[:0]
	for h.made < end-1 || len(nodes) == 0 {
		kind := h.skewed(nodeTypes)
		fields := uint64(3 + kind%3)
		n := node{object: h.allocate(h.nodeTypes[kind], objectHeader+wordBytes*fields), next: *head}
		if len(nodes) == 0 || h.random.IntN(2) == 0 {
			n.peer = h.hubs[h.skewed(hubCount)]
		} else {
			n.peer = nodes[h.random.IntN(len(nodes))].address
		}
		if h.made < end-1 && (h.owesPin() || h.random.IntN(3) == 0) {
			n.leaf = h.allocateLeaf()
		}
		*head, nodes = n.address, append(nodes, n)
	}
	h.cluster = nodes

	var index object
	if h.made < end {
		index = h.allocate(h.array, arrayHeader+wordBytes*uint64((len(nodes)+1)/2))
		nodes[0].peer = index.address
	}
	for i := range nodes {
		h.addNode(&nodes[i])
	}
	if index.address != 0 {
		h.add(index)
		for i := 0; i < len(nodes); i += 2 {
			h.addEdge(nodes[i].address, snapshot.IndexLabel(uint64(i/2)))
		}
	}
}

func (h *heap) addNode(n *node) {
	h.add(n.object)
	h.addEdge(n.next, h.next)
	h.addEdge(n.leaf.address, h.data)
	h.addEdge(n.peer, h.peer)
	if n.leaf.address != 0 && n.leaf.address < youngRegion {
		h.add(n.leaf)
	}
}

// owesPin spreads the pinned leaves evenly over the lists.
func (h *heap) owesPin() bool {
	return len(h.pinned) < pinCount && int64(len(h.pinned))*int64(h.objects) < int64(h.made)*pinCount
}

func (h *heap) allocateLeaf() object {
	size := uint64(arrayHeader+8+h.skewed(256)+wordBytes-1) &^ (wordBytes - 1)
	if !h.owesPin() {
		return h.allocate(h.leaf, size)
	}
	const spacing = regionBytes / pinCount &^ (wordBytes - 1)
	leaf := object{youngRegion + snapshot.Address(len(h.pinned)*spacing), size, h.leaf}
	h.pinned = append(h.pinned, leaf)
	h.made++
	return leaf
}

// addPins records the young region, where the pinned leaves lie with gaps between them.
func (h *heap) addPins() {
	young := snapshot.Block{Address: youngRegion, Reserved: regionBytes, Space: youngSpace, Heap: 1, Rank: h.region.Rank + 1}
	stack := h.out.Stack(h.out.Symbol("Graph.AddCluster"), h.out.Symbol("main"))
	for i, leaf := range h.pinned {
		h.out.Pin(snapshot.Pin{Object: h.add(leaf), Kind: snapshot.PinHandle, Handle: uint64(i+1) * wordBytes, Stack: stack})
		young.Used = uint64(leaf.address-youngRegion) + leaf.size
	}
	h.out.Block(young)
}

// skewed returns a number below n, the low ones far more often.
func (h *heap) skewed(n int) int { return h.random.IntN(1 + h.random.IntN(1+h.random.IntN(n))) }
