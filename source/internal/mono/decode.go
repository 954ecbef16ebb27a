package mono

import (
	"fmt"
	"math"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
)

// The tags of the events that matter.
const (
	tagPhase           = 0x11
	tagMoves           = 0x31
	tagHandleCreated   = 0x41
	tagHandleDestroyed = 0x51
	tagWithStack       = 0x20 // added to either handle tag
	tagName            = 0x02
	tagLoad            = 0x22
	tagUnload          = 0x42
	tagMethodName      = 0x43
	tagHeapshotStart   = 0x06
	tagHeapshotEnd     = 0x16
	tagHeapObject      = 0x26
	tagRoots           = 0x36
	tagRangeAdded      = 0x46
	tagRangeRemoved    = 0x56
	tagSync            = 0x0a
)

// What a name, load or unload event is about.
const (
	metaClass = 1 + iota
	metaImage
	metaAssembly
	metaDomain
	metaThread
	metaContext
	metaVTable
)

const handlePinned = 3

// decode reads a buffer's events. One that it cannot read costs the rest of the buffer.
func (r *reader) decode(b *buffer) {
	b.addressMask = math.MaxUint64 >> (64 - 8*r.header.pointerSize)
	if r.out.epoch == 0 {
		r.out.epoch = b.clock
	}
	for b.pos < len(b.data) {
		start := b.pos
		tag := b.data[start]
		b.clock += b.moveTo(unsignedAt(b.data, start+1))
		if tag == tagHeapObject {
			r.decodeObject(b)
		} else if !r.decodeEvent(tag, b) {
			r.loseRest(b, start, "is unknown: the file is damaged, or from a Mono that heapsnap does not know")
			return
		}
		if b.broken {
			r.loseRest(b, start, "is malformed: the file is damaged; copy it again")
			return
		}
	}
}

// loseRest gives up a buffer from the event at a position on.
func (r *reader) loseRest(b *buffer, start int, problem string) {
	r.lose(snapshot.Loss{Kind: snapshot.LossDamaged, Text: fmt.Sprintf(
		"skipped %d bytes at offset %d, the rest of a buffer, because event 0x%02x %s",
		len(b.data)-start, b.offset+int64(start), b.data[start], problem)}, b.thread)
}

// decodeEvent reports whether it knows the tag.
func (r *reader) decodeEvent(tag byte, b *buffer) bool {
	e := event{tag: tag, clock: b.clock, thread: b.thread, listStart: len(r.held.lists)}
	switch tag {
	case tagPhase:
		e.kind, e.generation = b.byte(), b.byte()
	case tagMoves:
		for range b.count() {
			r.held.lists = append(r.held.lists, uint64(b.object()))
		}
	case tagHandleCreated, tagHandleCreated | tagWithStack, tagHandleDestroyed, tagHandleDestroyed | tagWithStack:
		if !r.decodeHandle(&e, b) {
			return true
		}
	case tagName, tagLoad, tagUnload:
		if !r.decodeMetadata(&e, b) {
			return true
		}
	case tagRangeAdded:
		e.id, e.size, e.kind, e.key, e.text = b.pointer(), b.unsigned(), b.byte(), b.pointer(), shorten(string(b.text()))
	case tagRangeRemoved:
		e.id = b.pointer()
	default:
		return r.decodeUnordered(tag, b)
	}
	if !b.broken {
		r.submit(e)
	}
	return true
}

// decodeUnordered reads the events that take effect in file order.
func (r *reader) decodeUnordered(tag byte, b *buffer) bool {
	switch tag {
	case tagMethodName:
		method := b.method()
		b.skip("nn")
		if name := b.text(); !b.broken {
			r.methods.name(method, string(name))
		}
	case tagSync:
		if kind := b.byte(); !b.broken {
			r.sync(kind, b.thread)
		}
	case tagHeapshotStart:
		r.beginHeapshot(b)
	case tagHeapshotEnd:
		r.endHeapshot(b)
	case tagRoots:
		for range b.count() {
			entry := rootEntry{slot: b.pointer(), object: b.object()}
			if b.broken {
				break
			}
			r.roots.entries = append(r.roots.entries, entry)
		}
	default:
		return b.skipEvent(tag)
	}
	return true
}

// decodeHandle reports whether the handle is a pinned one.
func (r *reader) decodeHandle(e *event, b *buffer) bool {
	r.out.saw(snapshot.HasPinEvents)
	hasStack := e.tag&tagWithStack != 0
	e.tag &^= tagWithStack
	pinned := b.unsigned() == handlePinned
	e.id = b.unsigned()
	if e.tag == tagHandleCreated {
		e.key = uint64(b.object())
	}
	switch {
	case hasStack && pinned && e.tag == tagHandleCreated:
		for range b.count() {
			r.held.lists = append(r.held.lists, b.method())
		}
	case hasStack:
		b.skip("M")
	}
	return pinned
}

// decodeMetadata reports whether the event must be put in time order.
func (r *reader) decodeMetadata(e *event, b *buffer) bool {
	e.kind, e.id = b.byte(), b.pointer()
	switch e.kind {
	case metaClass:
		image := b.pointer()
		if name := b.text(); !b.broken {
			r.classes.nameClass(e.id, image, string(name), b.clock)
		}
	case metaVTable:
		b.skip("n")
		if class := b.pointer(); !b.broken && e.tag == tagLoad {
			r.classes.addVTable(e.id, class, b.clock)
		}
	case metaImage:
		r.classes.images[e.id] = framework.OfModule(string(b.text()), "")
		if e.tag == tagLoad && r.header.format >= generationsFormat {
			b.text()
		}
	case metaAssembly:
		b.skip("nz")
	case metaContext:
		b.skip("n")
	case metaDomain, metaThread:
		if e.tag == tagName {
			e.text = string(b.text())
		}
		return true
	default:
		b.fail()
	}
	return false
}
