package clr

// A HandleKind says how a handle holds its object.
type HandleKind uint8

// The kinds that keep something alive. All others are weak.
const (
	Strong       HandleKind = 2
	PinnedHandle HandleKind = 3
	// Counted is strong only while native code counts references to it.
	Counted HandleKind = 5
	// Dependent keeps its value alive for as long as its object lives.
	Dependent   HandleKind = 6
	AsyncPinned HandleKind = 7
	// Sized is a strong handle that also measures what it holds.
	Sized HandleKind = 8
)

// A Handle is a GC handle that is not null.
type Handle struct {
	Address uint64 // of its slot, which is also its value in the program
	Kind    HandleKind
	Object  uint64
	Value   uint64 // of a Dependent one
}

// A table of handles is a chain of segments. A segment starts with its header, and
// then has blocks of handles that are all of one kind.
const (
	handleSegmentBytes = 64 << 10
	handleHeaderBytes  = 4 << 10
	handlesPerBlock    = 64
	handleBlockBytes   = handlesPerBlock * wordBytes
	blocksPerSegment   = (handleSegmentBytes - handleHeaderBytes) / handleBlockBytes
	blockKinds         = 1560
	blockExtras        = 1680 // for each block, the block that has a second word for each handle
)

// OpensBlock reports whether the handle is the first that its block hands out, which
// is the block's last.
func (h Handle) OpensBlock() bool { return (h.Address+wordBytes)%handleBlockBytes == 0 }

// Block returns the number of the handle's block in its segment. Blocks are taken in order.
func (h Handle) Block() uint64 {
	return (h.Address%handleSegmentBytes - handleHeaderBytes) / handleBlockBytes
}

// Handles lists the handles.
func (rt *Runtime) Handles(c *Collector) ([]Handle, error) {
	const mapNext, mapEnd = 8, 16
	r := rt.reader()
	var handles []Handle
	seen := make(map[uint64]bool) // tables and segments
	first := uint64(0)
	for chunk := r.word(c.variables + handleMap); chunk != 0; chunk = r.word(chunk + mapNext) {
		buckets, end := r.word(chunk), r.u32(chunk+mapEnd)
		for i := uint64(0); first+i < end && r.ok(); i++ {
			if bucket := r.element(buckets, i); bucket != 0 {
				handles = r.appendTables(handles, r.word(bucket), c.Server, seen)
			}
		}
		first = end
	}
	r.require(len(handles) > 0, "it has no handles")
	return handles, r.err
}

// appendTables reads an array of tables. The server collector has one for each
// processor, however many heaps it uses, and does not say how many that is.
func (r *reader) appendTables(handles []Handle, tables uint64, server bool, seen map[uint64]bool) []Handle {
	for i := uint64(0); r.ok() && (i == 0 || server); i++ {
		probe := r.reader() // past the array's end may be anything, or nothing
		table := probe.element(tables, i)
		segment := probe.word(table + r.layout.firstHandleSegment)
		isTable := segment%handleSegmentBytes == 0 && probe.word(segment+r.layout.nextHandleSegment+wordBytes) == table && probe.ok()
		r.require(isTable || i > 0, "a table of handles is not one")
		if !isTable || seen[table] {
			break
		}
		seen[table] = true
		for ; segment != 0; segment = r.word(segment + r.layout.nextHandleSegment) {
			r.require(!seen[segment] && segment%handleSegmentBytes == 0, "a table of handles loops")
			seen[segment] = true
			handles = r.appendSegment(handles, segment)
		}
	}
	return handles
}

func (r *reader) appendSegment(handles []Handle, segment uint64) []Handle {
	blocks := r.u8(segment + r.layout.handleBlocksInUse)
	r.require(blocks <= blocksPerSegment, "a segment of handles has too many blocks")
	blockAt := func(number uint64) uint64 { return segment + handleHeaderBytes + handleBlockBytes*number }
	for block := uint64(0); block < blocks && r.ok(); block++ {
		kind := r.u8(segment + blockKinds + block)
		if kind >= r.layout.handleKinds { // second words, or unused
			continue
		}
		for i := range uint64(handlesPerBlock) {
			handle := Handle{Address: blockAt(block) + wordBytes*i, Kind: HandleKind(kind)}
			handle.Object = r.word(handle.Address)
			if handle.Object == 0 {
				continue
			}
			if handle.Kind == Dependent {
				handle.Value = r.element(blockAt(r.u8(segment+blockExtras+block)), i)
			}
			handles = append(handles, handle)
		}
	}
	return handles
}
