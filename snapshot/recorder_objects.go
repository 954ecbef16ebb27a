package snapshot

import "slices"

// objectColumns holds the batch of objects that is being filled. Object and Edge are most
// of what a producer calls, so they do no more than store a row: the columns are longer
// than what is filled, and flushObjects does the rest for the whole batch.
type objectColumns struct {
	rows      int
	addresses []Address
	sizes     []uint64
	types     []TypeID
	flags     []Flags
	firstEdge []uint32
	hasFlags  bool

	edges               int
	targets             []Address
	kinds               []EdgeKind
	labels              []Label
	hasKinds, hasLabels bool
}

// Object adds an object. The edges that follow are its own.
func (r *Recorder) Object(address Address, size uint64, typ TypeID, flags Flags) {
	c := &r.contents.objects
	if c.rows == len(c.addresses) || !r.inSnapshot {
		r.makeRoomForObject()
	}
	row := c.rows
	c.addresses[row], c.sizes[row], c.types[row], c.flags[row], c.firstEdge[row] = address, size, typ, flags, uint32(c.edges)
	c.rows, r.contents.hasObject = row+1, true
	if flags != 0 {
		c.hasFlags = true
	}
}

// Edge adds a reference to the latest object.
func (r *Recorder) Edge(target Address, kind EdgeKind, label Label) {
	if !r.contents.hasObject {
		r.fail("an edge was recorded before any object")
		return
	}
	c := &r.contents.objects
	if c.edges == len(c.targets) {
		r.makeRoomForEdge()
	}
	edge := c.edges
	c.targets[edge], c.kinds[edge], c.labels[edge] = target, kind, label
	c.edges = edge + 1
	if kind != Strong {
		c.hasKinds = true
	}
	if label != 0 {
		c.hasLabels = true
	}
}

func (r *Recorder) makeRoomForObject() {
	switch c := &r.open().objects; c.rows {
	case objectBatch:
		r.flushObjects()
	case len(c.addresses):
		c.addresses, c.sizes, c.types = grown(c.addresses, objectBatch), grown(c.sizes, objectBatch), grown(c.types, objectBatch)
		c.flags, c.firstEdge = grown(c.flags, objectBatch), grown(c.firstEdge, objectBatch)
	}
}

func (r *Recorder) makeRoomForEdge() {
	if c := &r.contents.objects; c.edges == edgeBatch {
		r.flushObjects()
	} else {
		c.targets, c.kinds, c.labels = grown(c.targets, edgeBatch), grown(c.kinds, edgeBatch), grown(c.labels, edgeBatch)
	}
}

// grown returns a longer column, for a batch that is not yet full. Columns start short, so
// that a small heap costs little.
func grown[T any](column []T, batch int) []T {
	longer := make([]T, min(max(128, 4*len(column)), batch))
	copy(longer, column)
	return longer
}

func (r *Recorder) flushObjects() {
	c := &r.contents.objects
	if c.rows == 0 && c.edges == 0 {
		return
	}
	// An object's edges end where those of the next begin.
	counts, end := c.firstEdge[:c.rows], uint32(c.edges)
	for row, first := range slices.Backward(counts) {
		counts[row], end = end-first, first
	}
	r.flushNames()
	r.send(Objects{
		Addresses: c.addresses[:c.rows], Sizes: c.sizes[:c.rows], Types: c.types[:c.rows], Flags: onlyIf(c.hasFlags, c.flags[:c.rows]),
		EdgeCounts: counts, Continued: end,
		Targets: c.targets[:c.edges], Kinds: onlyIf(c.hasKinds, c.kinds[:c.edges]), Labels: onlyIf(c.hasLabels, c.labels[:c.edges]),
	})
	c.rows, c.edges, c.hasFlags, c.hasKinds, c.hasLabels = 0, 0, false, false, false
}

// onlyIf leaves out an optional column that says nothing.
func onlyIf[T any](needed bool, column []T) []T {
	if needed {
		return column
	}
	return nil
}
