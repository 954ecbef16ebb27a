package nettrace

import (
	"bytes"
	"cmp"
	"io"
)

// readBlock reads one object of the file. Of a block that is cut off, the
// records that are whole still count.
func (r *Reader) readBlock() error {
	name, size, err := r.readBlockHeader()
	if err != nil {
		return err
	}
	b := r.queue.newBlock(size)
	n, err := io.ReadFull(r.in, b.data)
	r.offset += int64(n)
	b.data = b.data[:n]
	sound := r.decodeBlock(name, b)
	r.queue.add(b)
	if err == nil && !sound {
		return r.damaged("a bad " + name)
	}
	if err != nil {
		return r.readError(err)
	}
	return r.expect(tagEndObject)
}

func (r *Reader) readBlockHeader() (name string, size int, err error) {
	tag, err := r.read(1)
	switch {
	case err != nil:
		return "", 0, err
	case tag[0] == tagEnd:
		return "", 0, r.finish()
	case tag[0] != tagBeginObject:
		return "", 0, r.damaged("an unknown tag")
	}
	object, err := r.readObjectType()
	if err != nil {
		return "", 0, err
	}
	if object.needs > newestBlockVersion {
		return "", 0, r.damaged("a block of an unknown version")
	}
	field, err := r.read(4)
	if err != nil {
		return "", 0, err
	}
	length := Fields(field, 0).U32()
	if length > MaxBlockBytes {
		return "", 0, r.damaged("a block of more than 16 MiB")
	}
	_, err = r.read(int(-r.offset & 3))
	return object.name, int(length), err
}

// finish reads past the end marker: only then does a decompressor check its
// sum, and a stray byte that looks like the marker show.
func (r *Reader) finish() error {
	switch _, err := r.in.Peek(1); err {
	case nil:
		return r.damaged("an end marker that is not at the end")
	case io.EOF:
		return io.EOF
	default:
		return r.readError(err)
	}
}

func (r *Reader) decodeBlock(name string, b *block) (sound bool) {
	switch name {
	case "EventBlock":
		return r.decodeEvents(b)
	case "MetadataBlock":
		return r.decodeMetadata(b.data)
	case "StackBlock":
		return r.decodeStacks(b.data)
	case "SPBlock":
		return r.decodeSequencePoint(b.data)
	}
	return false
}

func (r *Reader) decodeEvents(b *block) bool {
	s := newScanner(b.data)
	for s.next() {
		kind := r.kinds[s.kindID]
		if kind == nil {
			return false
		}
		b.records = append(b.records, record{
			kind: kind, tick: s.tick, thread: s.thread, stack: s.stack,
			lost:  r.countLost(s.capturingThread, s.sequence),
			start: uint32(s.payloadStart), size: s.payloadSize,
		})
		if s.sorted {
			r.queue.settled = max(r.queue.settled, s.tick)
		}
	}
	return s.OK()
}

// countLost notes a thread's latest sequence number, and returns how many it
// skipped. Dropped events take their numbers with them.
func (r *Reader) countLost(thread uint64, sequence uint32) uint32 {
	skipped := sequence - r.sequences[thread] - 1
	r.sequences[thread] = sequence
	if int32(skipped) < 0 { // a new thread with an old id, which counts from 1
		return cmp.Or(sequence, 1) - 1
	}
	return skipped
}

func (r *Reader) decodeMetadata(data []byte) bool {
	s := newScanner(data)
	for s.next() {
		f := Fields(data[s.payloadStart:][:s.payloadSize], 0)
		id := f.U32()
		kind := &Kind{Provider: f.String(), ID: f.U32()}
		_, _ = f.String(), f.U64() // the event's name and keywords
		kind.Version = f.U32()
		if !f.OK() {
			return false
		}
		r.kinds[id] = kind
	}
	return s.OK()
}

func (r *Reader) decodeStacks(data []byte) bool {
	f := Fields(bytes.Clone(data), 0)
	id := f.U32()
	for range f.Count(4) {
		if stack := f.Bytes(uint64(f.U32())); id != 0 && len(stack) > 0 {
			r.stacks[id] = stack
		}
		id++
	}
	return f.OK()
}

// decodeSequencePoint reads a divide in the trace: no event crosses it in time,
// stack ids end at it, and it tells of events dropped after a thread's last one.
func (r *Reader) decodeSequencePoint(data []byte) bool {
	f := Fields(data, 0)
	tick := int64(f.U64())
	for range f.Count(12) {
		thread, sequence := f.U64(), f.U32()
		if ahead := int32(sequence - r.sequences[thread]); ahead > 0 {
			r.losses = append(r.losses, Event{Tick: tick, Thread: thread, Lost: uint64(ahead)})
			r.sequences[thread] = sequence
		}
	}
	r.atPoint = true
	return f.OK()
}
