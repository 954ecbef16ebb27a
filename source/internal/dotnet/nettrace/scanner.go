package nettrace

// The flags of a compressed record say which of its fields are present.
const (
	hasKind = 1 << iota
	hasSequence
	hasThread
	hasStack
	hasActivity
	hasRelatedActivity
	isSorted
	hasPayloadSize
)

const activityIDSize = 16

// A scanner steps through the records of an event or metadata block. In a
// compressed block, a field that is absent keeps its value.
type scanner struct {
	Decoder
	size       int
	compressed bool

	kindID, sequence, stack uint32
	thread, capturingThread uint64
	tick                    int64
	sorted                  bool // no later record is older
	payloadStart            int
	payloadSize             uint32
}

func newScanner(data []byte) scanner {
	s := scanner{Decoder: *Fields(data, 0), size: len(data)}
	headerSize, flags := s.U16(), s.U16()
	s.Bytes(uint64(headerSize) - 4)
	s.compressed = flags&1 != 0
	return s
}

func (s *scanner) next() bool {
	if len(s.rest) == 0 {
		return false
	}
	if s.compressed {
		s.compressedHeader()
	} else {
		s.plainHeader()
	}
	s.payloadStart = s.size - len(s.rest)
	s.Bytes(uint64(s.payloadSize))
	if !s.compressed {
		s.Bytes(uint64(min(int(-s.payloadSize&3), len(s.rest))))
	}
	return s.OK()
}

func (s *scanner) compressedHeader() {
	flags := s.U8()
	if flags&hasKind != 0 {
		s.kindID = uint32(s.varint())
	}
	if flags&hasSequence != 0 {
		s.sequence += uint32(s.varint())
		s.capturingThread = s.varint()
		s.varint() // the processor
	}
	s.sequence++
	if flags&hasThread != 0 {
		s.thread = s.varint()
	}
	if flags&hasStack != 0 {
		s.stack = uint32(s.varint())
	}
	s.tick += int64(s.varint())
	if flags&hasActivity != 0 {
		s.Bytes(activityIDSize)
	}
	if flags&hasRelatedActivity != 0 {
		s.Bytes(activityIDSize)
	}
	s.sorted = flags&isSorted != 0
	if flags&hasPayloadSize != 0 {
		s.payloadSize = uint32(s.varint())
	}
}

func (s *scanner) plainHeader() {
	const sortedBit = 1 << 31
	s.U32() // the record's length
	id := s.U32()
	s.kindID, s.sorted = id&^sortedBit, id&sortedBit != 0
	s.sequence, s.thread, s.capturingThread = s.U32(), s.U64(), s.U64()
	s.U32() // the processor
	s.stack, s.tick = s.U32(), int64(s.U64())
	s.Bytes(2 * activityIDSize)
	s.payloadSize = s.U32()
}
