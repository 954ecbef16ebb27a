package snapshot

// contents holds the batches of the open snapshot.
type contents struct {
	objects     Objects
	hasObject   bool
	blocks      Blocks
	links       Links
	roots       Roots
	pins        Pins
	annotations Annotations
	remembered  Remembered
	figures     Figures
	problems    Problems
}

// BeginSnapshot opens a snapshot. Until EndSnapshot, Block, Object, Edge, Link,
// Root, Pin, Annotate, Remember, Figure and Problem add to it.
func (r *Recorder) BeginSnapshot(start SnapshotStart) {
	if r.inSnapshot {
		r.fail("a snapshot began inside another")
	}
	r.flushEvents()
	r.inSnapshot, r.contents.hasObject = true, false
	start.Label = cleanText(start.Label)
	r.send(start)
}

// EndSnapshot closes the snapshot, and sends all that is waiting.
func (r *Recorder) EndSnapshot(end SnapshotEnd) {
	c := r.open()
	r.flushObjects()
	flushBatch(r, &c.blocks)
	flushBatch(r, &c.links)
	flushBatch(r, &c.roots)
	flushBatch(r, &c.pins)
	flushBatch(r, &c.annotations)
	flushBatch(r, &c.remembered)
	flushBatch(r, &c.figures)
	flushBatch(r, &c.problems)
	r.flushEvents()
	r.inSnapshot, c.hasObject = false, false
	end.Incomplete = cleanText(end.Incomplete)
	r.send(end)
}

func (r *Recorder) open() *contents {
	if !r.inSnapshot {
		r.fail("heap contents were recorded outside a snapshot")
	}
	return &r.contents
}

// Object adds an object. The edges that follow are its own.
func (r *Recorder) Object(address Address, size uint64, typ TypeID, flags Flags) {
	c := r.open()
	o := &c.objects
	if len(o.Addresses) == objectBatch {
		r.flushObjects()
	}
	o.Flags = appendSparse(o.Flags, len(o.Addresses), flags)
	o.Addresses = append(o.Addresses, address)
	o.Sizes = append(o.Sizes, size)
	o.Types = append(o.Types, typ)
	o.EdgeCounts = append(o.EdgeCounts, 0)
	c.hasObject = true
}

// Edge adds a reference to the latest object.
func (r *Recorder) Edge(target Address, kind EdgeKind, label Label) {
	if !r.contents.hasObject {
		r.fail("an edge was recorded before any object")
		return
	}
	o := &r.contents.objects
	if len(o.Targets) == edgeBatch {
		r.flushObjects()
	}
	o.Kinds = appendSparse(o.Kinds, len(o.Targets), kind)
	o.Labels = appendSparse(o.Labels, len(o.Targets), label)
	o.Targets = append(o.Targets, target)
	if last := len(o.EdgeCounts) - 1; last >= 0 {
		o.EdgeCounts[last]++
	} else {
		o.Continued++
	}
}

// appendSparse adds to a column that stays empty while all its rows are zero.
func appendSparse[T ~uint8 | ~uint32](column []T, rows int, value T) []T {
	if len(column) == 0 {
		if value == 0 {
			return column
		}
		column = append(column, make([]T, rows)...)
	}
	return append(column, value)
}

func (r *Recorder) flushObjects() {
	o := &r.contents.objects
	if len(o.Addresses) == 0 && len(o.Targets) == 0 {
		return
	}
	r.flushNames()
	r.send(*o)
	*o = Objects{
		Addresses: o.Addresses[:0], Sizes: o.Sizes[:0], Types: o.Types[:0], Flags: o.Flags[:0],
		EdgeCounts: o.EdgeCounts[:0], Targets: o.Targets[:0], Kinds: o.Kinds[:0], Labels: o.Labels[:0],
	}
}

// Block adds a block.
func (r *Recorder) Block(block Block) { addToBatch(r, &r.open().blocks, block, rowBatch) }

// Link adds an edge to any object of the snapshot.
func (r *Recorder) Link(link Link) { addToBatch(r, &r.open().links, link, rowBatch) }

// Root adds a root.
func (r *Recorder) Root(root Root) { addToBatch(r, &r.open().roots, root, rowBatch) }

// Pin adds a pin to the snapshot alone, with no event.
func (r *Recorder) Pin(pin Pin) { addToBatch(r, &r.open().pins, pin, rowBatch) }

// Annotate adds to what is known of an object. A preview is cut to 200 characters.
func (r *Recorder) Annotate(annotation Annotation) {
	annotation.Name, annotation.Preview = cleanText(annotation.Name), cleanPreview(annotation.Preview)
	annotation.Caption = cleanText(annotation.Caption)
	addToBatch(r, &r.open().annotations, annotation, textBatch)
}

// Remember adds an object to the remembered set.
func (r *Recorder) Remember(object Address) { addToBatch(r, &r.open().remembered, object, rowBatch) }

// Figure adds one of the runtime's own totals.
func (r *Recorder) Figure(figure Figure) { addToBatch(r, &r.open().figures, figure, rowBatch) }

// Problem adds a fault that the producer saw.
func (r *Recorder) Problem(problem Problem) {
	problem.Kind, problem.Text = cleanText(problem.Kind), cleanText(problem.Text)
	addToBatch(r, &r.open().problems, problem, textBatch)
}
