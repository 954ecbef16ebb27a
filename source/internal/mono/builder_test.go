package mono

import (
	"encoding/binary"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A logBuilder writes a synthetic log, for what no real run gives at will.
type logBuilder struct {
	format byte
	file   []byte

	payload       []byte
	thread, clock uint64
	base          uint64 // the clock at the buffer's start
	lastMethod    uint64
	bases         uint64 // of pointers, and of objects once shifted
}

// The fields of an event, besides bytes and texts.
type (
	uleb      uint64
	ptr       uint64
	obj       snapshot.Address
	methodRef uint64
)

// A small process: its threads, its one class and where things lie.
const (
	mainThread, otherThread = 0x100, 0x200
	bytesVTable             = 0x9000
	pinnedBucket, mainStack = 0xa000, 0xb000

	young snapshot.Address = 0x10000000
	old   snapshot.Address = 0x20000000 + usualBlockHeader
	epoch                  = 1000
)

func newLog() *logBuilder { return newLogOf(newestFormat, 8) }

func newLogOf(format, pointerSize byte) *logBuilder {
	l := &logBuilder{format: format, clock: epoch, bases: 0x18000000}
	l.file = append([]byte(fileMagic), 3, 0, format, pointerSize)
	l.file = binary.LittleEndian.AppendUint64(l.file, 1_700_000_000_000)
	if format < generationsFormat {
		l.file[4] = 2
	} else {
		l.file = binary.LittleEndian.AppendUint64(l.file, epoch)
	}
	l.file = append(l.file, make([]byte, 14)...)
	for _, text := range []string{"log", "x86-64", "linux"} {
		l.file = append(binary.LittleEndian.AppendUint32(l.file, uint32(len(text)+1)), text+"\x00"...)
	}
	l.on(mainThread).class(bytesVTable, "System.Byte[]")
	l.addRange(pinnedBucket, 32*uint64(pointerSize), sourceHandle, 0, "GC Handle Bucket (SGen, Pinned)")
	return l.addRange(mainStack, 0x1000, sourceStack, mainThread, "Thread Stack")
}

// on starts a new buffer.
func (l *logBuilder) on(thread uint64) *logBuilder {
	if len(l.payload) > 0 {
		l.file = binary.LittleEndian.AppendUint32(append(l.file, bufferMagic...), uint32(len(l.payload)))
		for _, word := range []uint64{l.base, l.bases, l.bases >> 3, l.thread, 0} {
			l.file = binary.LittleEndian.AppendUint64(l.file, word)
		}
		l.file = append(l.file, l.payload...)
	}
	l.payload, l.thread, l.base, l.lastMethod = nil, thread, l.clock, 0
	return l
}

// at starts a new buffer at a time since the start.
func (l *logBuilder) at(time, thread uint64) *logBuilder {
	l.clock = epoch + time
	return l.on(thread)
}

func (l *logBuilder) bytes() []byte { return l.on(l.thread).file }

// event writes an event a nanosecond after the last.
func (l *logBuilder) event(tag byte, fields ...any) *logBuilder {
	l.clock++
	return l.raw(tag, uleb(1)).raw(fields...)
}

func (l *logBuilder) raw(fields ...any) *logBuilder {
	for _, field := range fields {
		switch value := field.(type) {
		case byte:
			l.payload = append(l.payload, value)
		case int:
			l.payload = append(l.payload, byte(value))
		case string:
			l.payload = append(l.payload, value+"\x00"...)
		case uleb:
			l.payload = binary.AppendUvarint(l.payload, uint64(value))
		case ptr:
			l.payload = appendSigned(l.payload, int64(uint64(value)-l.bases))
		case obj:
			l.payload = appendSigned(l.payload, int64(uint64(value)>>3-l.bases>>3))
		case methodRef:
			l.payload = appendSigned(l.payload, int64(uint64(value)-l.lastMethod))
			l.lastMethod = uint64(value)
		default:
			panic(field)
		}
	}
	return l
}

func appendSigned(to []byte, value int64) []byte {
	for ; value < -64 || value > 63; value >>= 7 {
		to = append(to, byte(value)|0x80)
	}
	return append(to, byte(value)&0x7f)
}

func (l *logBuilder) class(vtable uint64, name string) *logBuilder {
	return l.event(tagLoad, metaVTable, ptr(vtable), ptr(0), ptr(vtable+1)).event(tagLoad, metaClass, ptr(vtable+1), ptr(0), name)
}

func (l *logBuilder) addRange(start, size uint64, source int, key uint64, label string) *logBuilder {
	return l.event(tagRangeAdded, ptr(start), uleb(size), source, ptr(key), label)
}

func (l *logBuilder) method(id uint64, name string) *logBuilder {
	return l.event(tagMethodName, methodRef(id), ptr(0), uleb(0), name)
}

// numberOf is the number of the pinned handle with an index.
func numberOf(index uint64) uint64 { return index<<3 | 4 }

// pin takes its stack outermost frame first.
func (l *logBuilder) pin(index uint64, object snapshot.Address, stack ...methodRef) *logBuilder {
	l.event(tagHandleCreated|tagWithStack, uleb(handlePinned), uleb(numberOf(index)), obj(object), uleb(len(stack)))
	for _, frame := range stack {
		l.raw(frame)
	}
	return l
}

func (l *logBuilder) unpin(index uint64) *logBuilder {
	return l.event(tagHandleDestroyed, uleb(handlePinned), uleb(numberOf(index)))
}

func (l *logBuilder) phase(phase, generation int) *logBuilder {
	return l.event(tagPhase, phase, generation)
}

func (l *logBuilder) move(from, to snapshot.Address) *logBuilder {
	return l.event(tagMoves, uleb(2), obj(from), obj(to))
}

func (l *logBuilder) root(slot uint64, object snapshot.Address) *logBuilder {
	return l.event(tagRoots, uleb(1), ptr(slot), obj(object))
}

// handle reports the root of a pinned handle in the first bucket.
func (l *logBuilder) handle(index uint64, object snapshot.Address) *logBuilder {
	return l.root(pinnedBucket+8*index, object)
}

// object takes its references as pairs of an offset step and a target.
func (l *logBuilder) object(address snapshot.Address, size uint64, references ...any) *logBuilder {
	return l.objectOf(bytesVTable, address, size, references...)
}

func (l *logBuilder) objectOf(vtable uint64, address snapshot.Address, size uint64, references ...any) *logBuilder {
	l.event(tagHeapObject, obj(address), ptr(vtable), uleb(size))
	if l.format >= generationsFormat {
		generation := major
		if address>>28 == young>>28 {
			generation = minor
		}
		l.raw(generation)
	}
	return l.raw(uleb(len(references) / 2)).raw(references...)
}

func (l *logBuilder) stop() *logBuilder { return l.event(tagSync, syncWorldStopped) }
func (l *logBuilder) restart() *logBuilder {
	return l.phase(phaseRestarting, 0).event(tagSync, syncWorldRestarts)
}

// begin and end enclose a heapshot's roots and objects.
func (l *logBuilder) begin() *logBuilder {
	return l.stop().event(tagHeapshotStart).phase(phaseStart, major)
}

func (l *logBuilder) end() *logBuilder {
	return l.phase(phaseEnd, major).phase(phaseRestarting, major).event(tagHeapshotEnd).event(tagSync, syncWorldRestarts)
}

// plainHeapshot has one young object, on the stack.
func (l *logBuilder) plainHeapshot() *logBuilder {
	return l.begin().root(mainStack, young).object(young, 32).end()
}
