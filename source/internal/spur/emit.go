package spur

import (
	"context"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	oldSpace snapshot.SpaceID = 1 + iota
	permanentSpace
)

// An emitter sends an image as records.
type emitter struct {
	*image
	to          *snapshot.Recorder
	hiddenTypes map[string]snapshot.TypeID
}

func emit(ctx context.Context, img *image, to *snapshot.Recorder) error {
	e := emitter{img, to, make(map[string]snapshot.TypeID)}
	to.Describe(snapshot.Origin{Runtime: "spur", Details: img.details(), Traits: snapshot.MarksFramework})
	to.Note(snapshot.TopicSites, "An image does not record where a pin was made, so pins go by their owner.")
	e.emitSpaces()
	to.BeginSnapshot(snapshot.SnapshotStart{})
	e.emitBlocks()
	for i, o := range img.objects {
		if i%4096 == 0 && (ctx.Err() != nil || to.Err() != nil) {
			break
		}
		e.emitObject(o)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	e.emitGaps()
	e.emitRoots()
	if img.whole() {
		e.emitChecks()
	}
	for _, loss := range img.losses {
		to.Loss(loss.Kind, loss.Text)
	}
	to.EndSnapshot(snapshot.SnapshotEnd{Incomplete: img.incomplete})
	return to.Flush()
}

func (e *emitter) emitSpaces() {
	e.to.Space(snapshot.Space{ID: oldSpace, Name: "old", Policy: snapshot.SlidesAcrossBlocks, Alignment: unit, MinGap: 2 * unit})
	if e.segments[len(e.segments)-1].permanent {
		e.to.Space(snapshot.Space{ID: permanentSpace, Name: "permanent", Policy: snapshot.NeverMoves, Alignment: unit})
	}
}

func (e *emitter) emitBlocks() {
	for _, s := range e.segments {
		block := snapshot.Block{Address: snapshot.Address(s.address), Reserved: s.size, Used: s.size, Space: oldSpace}
		if s.permanent {
			block.Space = permanentSpace
		}
		e.to.Block(block)
		// What could not be walked must not pass for free space.
		if s.unreadable > 0 && e.whole() {
			e.to.Object(snapshot.Address(s.addressOf(s.end-s.unreadable)), uint64(s.unreadable), e.hiddenType("(unreadable)"), snapshot.Hidden)
		}
	}
}

// start is the address of an object in the records: that of its first byte. For
// an object of 255 slots or more, that is one word below the VM's pointer to it.
func (m *memory) start(o object) snapshot.Address {
	return snapshot.Address(m.address(o) - uint64(m.prefix(o)))
}

// isPrefix reports whether a pointer leads to the word before a large object.
// It dangles, but as an edge it would look sound, so it becomes a problem instead.
func (m *memory) isPrefix(p pointer) bool {
	h := m.header(m.at(p + unit))
	return h.overflows() && h.classIndex() != freeChunkIndex
}

func (e *emitter) emitObject(o object) {
	h, address := e.header(o), e.start(o)
	e.to.Object(address, uint64(e.size(o)), e.typeOf(o), e.flagsOf(o))
	e.emitEdges(o)
	if h.has(pinnedBit) {
		e.to.Pin(snapshot.Pin{Object: address, Kind: snapshot.PinFlag, Runtime: h.hidden()})
	}
	if h.hidden() {
		return
	}
	annotation := snapshot.Annotation{Object: address}
	annotation.Name, annotation.Kind = e.owner(o)
	annotation.Uninstalled, annotation.Caption = e.uninstalled.has(o), e.caption(o)
	if h.has(pinnedBit) {
		annotation.Preview, annotation.HasPreview = e.preview(o)
	}
	if annotation.Name != "" || annotation.Caption != "" || annotation.HasPreview {
		e.to.Annotate(annotation)
	}
}

func (e *emitter) typeOf(o object) snapshot.TypeID {
	if e.header(o).hidden() {
		return e.hiddenType(e.typeName(o))
	}
	c := e.classOf(o)
	if c.typeID == 0 {
		c.typeID = e.to.Type("")
		e.to.DefineType(snapshot.Type{ID: c.typeID, Name: c.name, Role: e.role(c)})
	}
	return c.typeID
}

func (e *emitter) hiddenType(name string) snapshot.TypeID {
	if e.hiddenTypes[name] == 0 {
		e.hiddenTypes[name] = e.to.Type("")
		e.to.DefineType(snapshot.Type{ID: e.hiddenTypes[name], Name: name, Framework: true, Role: snapshot.RoleContainer})
	}
	return e.hiddenTypes[name]
}

func (e *emitter) flagsOf(o object) (flags snapshot.Flags) {
	h := e.header(o)
	if h.overflows() {
		flags = snapshot.Prefixed
	}
	if h.hidden() {
		return flags | snapshot.Hidden
	}
	if e.literals.has(o) {
		flags |= snapshot.Literal
	}
	if h.has(immutableBit) {
		flags |= snapshot.Immutable
	}
	if e.is(o, compiledCode) {
		flags |= snapshot.Code
	}
	if e.segmentOf(o).permanent {
		flags |= snapshot.Permanent
	}
	return flags
}

// target returns the address that the records give for a pointer, and the
// object there. It is false for nil and for immediates, which refer to nothing.
func (e *emitter) target(p pointer) (snapshot.Address, object, bool) {
	if e.isImmediate(p) {
		return 0, none, false
	}
	p, o := e.follow(p)
	if g := e.gapAt(p); g != nil {
		g.references++
		return e.gapStart(g), none, true
	}
	if o == none && e.isPrefix(p) {
		e.problems.add(badPointer, uint64(p), "a reference leads to the size word of a large object, not to its header")
		return 0, none, false
	}
	if o == none {
		return snapshot.Address(p), none, true
	}
	return snapshot.Address(p) - snapshot.Address(e.prefix(o)), o, o != e.nilObject
}

func (e *emitter) emitEdges(o object) {
	if e.isForwarder(o) {
		if address, _, ok := e.target(pointer(e.address(o))); ok {
			e.to.Edge(address, snapshot.Weak, 0)
		}
		return
	}
	if o == e.pages[0] {
		return // its entries are roots
	}
	labels := e.fieldLabels(o)
	first, end := e.pointerSlots(o)
	for slot := first; slot < end; slot++ {
		address, target, ok := e.target(e.word(o, slot))
		if !ok {
			continue
		}
		label := snapshot.IndexLabel(uint64(slot - first - len(labels) + 1))
		if slot < len(labels) {
			label = labels[slot]
		}
		e.to.Edge(address, e.edgeKind(o, slot, target), label)
	}
	if !e.header(o).hidden() {
		if c := e.classOf(o).object; c != none {
			e.to.Edge(e.start(c), snapshot.ClassEdge, 0)
		}
	}
}

func (e *emitter) edgeKind(o object, slot int, target object) snapshot.EdgeKind {
	h := e.header(o)
	switch {
	case h.hidden() && e.roles[o] != "":
		return snapshot.Weak // the class table does not keep classes alive
	case h.format() == weakSlots && slot >= e.classOf(o).named:
		return snapshot.Weak
	case h.format() == ephemeron:
		return snapshot.Ephemeron
	case e.holdsAsLiteral(o, slot, target):
		return snapshot.LiteralEdge
	}
	return snapshot.Strong
}

func (e *emitter) fieldLabels(o object) []snapshot.Label {
	if !e.hasPointers(o) || e.header(o).hidden() {
		return nil
	}
	c, names := e.classOf(o), e.fieldNames(o)
	for slot := len(c.labels); slot < len(names); slot++ {
		c.labels = append(c.labels, snapshot.FieldLabel(e.to.Symbol(fieldName(names, slot))))
	}
	return c.labels[:len(names)]
}

func (e *emitter) emitRoots() {
	e.emitRoot(pointer(e.specials), "special objects array")
	for i, name := range []string{"nil", "false", "true"} {
		e.to.Root(snapshot.Root{Object: e.start(e.objects[i]), Name: e.to.Symbol(name)})
	}
	for slot := range e.slotCount(e.pages[0]) {
		e.emitRoot(e.word(e.pages[0], slot), "class table")
	}
	for _, page := range e.mournPages {
		for entry := range int(e.word(page, stackCount)) {
			e.emitRoot(e.word(page, stackEntries+entry), "mourn queue")
		}
	}
}

func (e *emitter) emitRoot(p pointer, name string) {
	if address, _, ok := e.target(p); ok {
		e.to.Root(snapshot.Root{Object: address, Kind: snapshot.OwnerRuntime, Name: e.to.Symbol(name)})
	}
}

func (e *emitter) emitChecks() {
	if e.hasFreeBytes && len(e.losses)+len(e.gaps) == 0 {
		e.to.Figure(snapshot.Figure{Kind: snapshot.FigureFreeBytes, Space: oldSpace, Value: e.freeBytes})
	}
	for _, problem := range append(e.damage(), e.problems.summary()...) {
		e.to.Problem(problem)
	}
}
