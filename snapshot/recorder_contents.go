package snapshot

// contents holds the batches of the open snapshot.
type contents struct {
	objects     objectColumns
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
