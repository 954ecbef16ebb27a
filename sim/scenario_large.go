package sim

import "fmt"

const (
	// largeGrowth spares most full collections: nothing in this heap dies.
	largeGrowth = maxGrowth
	// A cluster is the objects made in one step.
	clusterSize = 1000
	// The clusters are spread over this many lists, whose links are their nodes.
	largeLists = 16
	hubCount   = 64
	// Each snapshot has this many times the objects of the one before, so that
	// the early ones cost little.
	snapshotRatio = 8
)

// The fields of a node.
const (
	nodeNext = iota
	nodeData
	nodePeer
)

// A largeHeap grows cluster by cluster. Each node of a cluster points to the
// node before it in its list, to a hub or an earlier node, and sometimes to a
// leaf. The first holds an index of the others instead, which closes cycles.
type largeHeap struct {
	*Machine
	objects, pins int

	nodeTypes     []Type
	array, leaf   Type
	hubs, heads   Object
	made, pinned  int
	clusters      int
	clusterBuffer []Object
}

func large(f *form) func(*Machine) {
	objects := f.count("objects", 200_000, 2*hubCount, 1_000_000_000, "objects in the last snapshot")
	types := f.count("types", 500, 1, 1_000_000, "types of node")
	pins := f.count("pins", 100, 0, 100_000_000, "pinned buffers, at most a quarter of the objects")
	snapshots := f.snapshots()
	return func(m *Machine) {
		h := &largeHeap{Machine: m, objects: objects, pins: min(pins, objects/4)}
		m.In("Graph..ctor", func() { h.start(types) })
		for left := snapshots - 1; left >= 0; left-- {
			target := objects
			for i := 0; i < left && target > 0; i++ {
				target /= snapshotRatio
			}
			for h.made < target {
				m.In("Graph.AddCluster", func() { h.addCluster(min(clusterSize, target-h.made)) })
			}
			m.Snapshot(fmt.Sprintf("%d objects", h.made))
		}
	}
}

func (h *largeHeap) start(types int) {
	for i := range types {
		fields := []string{"next", "data", "peer", "tag", "parent"}
		h.nodeTypes = append(h.nodeTypes, h.Type(fmt.Sprint("Model.Node", i), fields[:3+i%3]...))
	}
	h.array, h.leaf = h.Type("System.Object[]"), h.Type("System.Byte[]")
	h.hubs, h.heads = h.NewArray(h.array, hubCount), h.NewArray(h.array, largeLists)
	h.SetStatic("Graph.Hubs", h.hubs)
	h.SetStatic("Graph.Lists", h.heads)
	hub := h.Type("Model.Hub")
	for i := range hubCount {
		h.Set(h.hubs, i, h.New(hub))
	}
	h.made = 2 + hubCount
}

// addCluster makes exactly count objects, all reachable.
func (h *largeHeap) addCluster(count int) {
	random, end := h.Rand(), h.made+count
	list := h.clusters % largeLists
	h.clusters++
	nodes := h.clusterBuffer[:0]
	for head := h.Get(h.heads, list); h.made < end-1 || len(nodes) == 0; {
		node := h.New(h.nodeTypes[skewed(h.Machine, len(h.nodeTypes))])
		h.made++
		h.Set(node, nodeNext, head)
		switch {
		case len(nodes) == 0 || random.IntN(2) == 0:
			h.Set(node, nodePeer, h.Get(h.hubs, skewed(h.Machine, hubCount)))
		default:
			h.Set(node, nodePeer, pick(h.Machine, nodes))
		}
		if h.made < end-1 && (h.owesPin() || random.IntN(3) == 0) {
			h.addLeaf(node)
		}
		head, nodes = node, append(nodes, node)
	}
	h.Set(h.heads, list, nodes[len(nodes)-1])
	h.clusterBuffer = nodes
	if h.made < end {
		h.addIndex(nodes)
	}
}

func (h *largeHeap) owesPin() bool {
	return h.pinned < h.pins && int64(h.pinned)*int64(h.objects) < int64(h.made)*int64(h.pins)
}

func (h *largeHeap) addLeaf(node Object) {
	leaf := h.NewBytes(h.leaf, 8+skewed(h.Machine, 256))
	h.Set(node, nodeData, leaf)
	if h.owesPin() {
		h.Pin(leaf)
		h.pinned++
	}
	h.made++
}

// addIndex lists half of a cluster's nodes in an array, which its first node holds.
func (h *largeHeap) addIndex(nodes []Object) {
	index := h.NewArray(h.array, (len(nodes)+1)/2)
	h.made++
	for i := 0; i < len(nodes); i += 2 {
		h.Set(index, i/2, nodes[i])
	}
	h.Set(nodes[0], nodePeer, index)
}
