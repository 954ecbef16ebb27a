package main

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// An absurdStream obeys the format, and no collector's rules. Each byte makes one
// choice, from pools small enough for records to meet at the same addresses.
type absurdStream struct {
	choices []byte
	rest    []byte
	to      *snapshot.Recorder
	next    snapshot.Address // after the last object
	placed  []snapshot.Address
	now     time.Duration
}

func randomChoices(seed uint64) []byte {
	choices := make([]byte, 1200)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(choices) // it cannot fail
	return choices
}

func (s *absurdStream) below(n int) int {
	if len(s.rest) == 0 {
		return 0
	}
	choice := int(s.rest[0])
	s.rest = s.rest[1:]
	return choice % n
}

func oneOf[T any](s *absurdStream, values ...T) T { return values[s.below(len(values))] }

func (s *absurdStream) rarely() bool { return s.below(8) == 7 }

// fewBits is a byte with about a quarter of its bits set.
func (s *absurdStream) fewBits() int {
	mask := s.below(256)
	return mask & s.below(256)
}

func (s *absurdStream) anywhere() snapshot.Address {
	base := oneOf[snapshot.Address](s, 0x1000, 0x1000, 0x1000, 0x200000, 0, 1<<33, 1<<63-0x100, math.MaxUint64-0xfff, math.MaxUint64-0x3f)
	return base + oneOf[snapshot.Address](s, 0, 0, 0, 8, 16, 64, 0x400, 1, 0x3f)
}

func (s *absurdStream) address() snapshot.Address {
	if len(s.placed) == 0 || s.rarely() {
		return s.anywhere()
	}
	return s.placed[len(s.placed)-1-s.below(len(s.placed))]
}

func (s *absurdStream) size() uint64 {
	return oneOf[uint64](s, 16, 16, 24, 32, 64, 64, 4096, 2<<20, 0, 1, 8, math.MaxUint32, 1<<32, limit.ObjectBytes)
}

func (s *absurdStream) extent() uint64 {
	return oneOf[uint64](s, 4096, 1<<16, 4<<20, 64<<20, 0, 1, 64, 1<<33, limit.ObjectBytes)
}

func (s *absurdStream) gap() uint32 { return oneOf[uint32](s, 0, 8, 16, 24, 1, 512, math.MaxUint32) }

func (s *absurdStream) time() time.Duration {
	if s.rarely() {
		return oneOf[time.Duration](s, 0, -1, math.MaxInt64, math.MinInt64, math.MaxInt64/2+1)
	}
	s.now += time.Second
	return s.now
}

func (s *absurdStream) text() string {
	return oneOf(s, "A", "B>>c", "", " ", "\x1b[2J\n", "é<b>|`*", `a "b" and c`, "\u202e", "[]")
}

// The ids run a little past those that are defined.
func (s *absurdStream) space() snapshot.SpaceID {
	return oneOf[snapshot.SpaceID](s, 1, 1, 1, 2, 2, 3, 4, 0)
}
func (s *absurdStream) symbol() snapshot.SymbolID { return snapshot.SymbolID(s.below(6)) }
func (s *absurdStream) stack() snapshot.StackID   { return snapshot.StackID(s.below(5)) }
func (s *absurdStream) number() uint64            { return oneOf[uint64](s, 0, 1, 2, 3, 4, math.MaxUint64) }

func (s *absurdStream) label() snapshot.Label {
	return oneOf(s, 0, snapshot.FieldLabel(1), snapshot.FieldLabel(9), snapshot.IndexLabel(1), snapshot.IndexLabel(1<<30-1), snapshot.OffsetLabel(8))
}

func (s *absurdStream) Send(_ context.Context, to snapshot.Sink) error {
	// Only the Recorder learns of this space, so that it lets blocks through
	// whose space is undefined, as it did in release 1.0.
	withheld := snapshot.Space{ID: 4}
	recorder := snapshot.NewRecorder(heaptest.SinkFunc(func(record snapshot.Record) error {
		if space, isSpace := record.(snapshot.Space); isSpace && space.ID == withheld.ID {
			return nil
		}
		return to.Write(record)
	}))
	recorder.Space(withheld)
	*s = absurdStream{choices: s.choices, rest: s.choices, to: recorder}
	s.to.Describe(snapshot.Origin{Runtime: s.text(), Traits: ^snapshot.Traits(s.fewBits() << s.below(4))})
	for id := range snapshot.SpaceID(3) {
		s.defineSpace(id + 1)
		s.to.Type(s.text())
		s.to.Stack(s.to.Frame(snapshot.Symbol{Text: s.text(), Plumbing: s.rarely()}), s.symbol())
	}
	for len(s.rest) > 0 {
		for range s.below(8) {
			s.event()
		}
		s.snapshot()
	}
	if len(s.choices)%16 == 15 {
		s.to.Loss(snapshot.LossKind(s.choices[0]%4), "something was lost")
	}
	return s.to.Flush()
}

func (s *absurdStream) defineSpace(id snapshot.SpaceID) {
	s.to.Space(snapshot.Space{
		ID: id, Name: s.text(), Policy: snapshot.Policy(s.below(6)), Young: s.rarely(), Estimated: s.rarely(),
		Alignment: s.gap(), MinGap: s.gap(), BlockHeader: s.gap(),
	})
}

func (s *absurdStream) event() {
	s.to.Event(snapshot.Event{
		Kind: snapshot.EventKind(s.below(16)), Time: s.time(), ID: s.number(), Address: s.address(), To: s.address(), Size: s.extent(),
		Stack: s.stack(), Name: s.symbol(), Space: s.space(), Flags: snapshot.EventFlags(s.fewBits() % 16),
		PinKind: snapshot.PinKind(s.below(5)), Generation: oneOf[uint8](s, 0, 1, 2, 255),
	})
}

func (s *absurdStream) snapshot() {
	s.to.BeginSnapshot(snapshot.SnapshotStart{Time: s.time(), Label: s.text()})
	s.placed = nil
	s.block()
	for range s.below(64) {
		oneOf(s, s.object, s.object, s.object, s.object, s.pin, s.pin, s.pin, s.root, s.block, s.extra)()
	}
	end := snapshot.SnapshotEnd{Shutdown: s.rarely(), NoBlocks: s.rarely(), HasRemembered: s.rarely(), After: snapshot.Aftermath(s.below(4))}
	if s.rarely() {
		end.Incomplete = "a part is missing"
	}
	s.to.EndSnapshot(end)
}

func (s *absurdStream) block() {
	s.next = s.anywhere()
	s.to.Block(snapshot.Block{Address: s.next, Reserved: s.extent(), Used: s.extent(), Space: s.space(), SlotSize: s.gap()})
}

func (s *absurdStream) object() {
	address, size := s.next+oneOf[snapshot.Address](s, 0, 0, 8, 64, 1024, 2<<20), s.size()
	if s.rarely() {
		address = s.address()
	}
	s.next, s.placed = address+snapshot.Address(size%(4<<20)), append(s.placed, address)
	s.to.Object(address, size, snapshot.TypeID(s.below(5)), snapshot.Flags(s.fewBits()))
	for range s.below(3) {
		s.to.Edge(s.address(), snapshot.EdgeKind(s.below(6)), s.label())
	}
}

func (s *absurdStream) pin() {
	s.to.Pin(snapshot.Pin{
		Object: s.address(), Kind: snapshot.PinKind(s.below(5)), Runtime: s.rarely(), Timing: snapshot.Timing(s.below(4)),
		Stack: s.stack(), Since: s.time(), ID: snapshot.PinID(s.number()), Handle: s.number(), Thread: snapshot.ThreadID(s.number()),
	})
}

func (s *absurdStream) root() {
	s.to.Root(snapshot.Root{Object: s.address(), Kind: snapshot.OwnerKind(s.below(9)), Interior: s.rarely(), Name: s.symbol()})
}

func (s *absurdStream) extra() {
	switch s.below(8) {
	case 0, 1:
		s.to.Link(snapshot.Link{From: s.address(), To: s.address(), Kind: snapshot.EdgeKind(s.below(6)), Label: s.label()})
	case 2, 3:
		s.to.Annotate(snapshot.Annotation{
			Object: s.address(), Flags: 1 << s.below(8), Name: s.text(), Kind: snapshot.OwnerKind(s.below(9)), Preview: s.text(), HasPreview: s.rarely(),
		})
	case 4:
		s.to.Remember(s.address())
	case 5:
		s.to.Figure(snapshot.Figure{Kind: snapshot.FigureKind(s.below(4)), Space: s.space(), Value: s.extent(), Slack: s.number()})
	case 6:
		s.to.Problem(snapshot.Problem{Kind: s.text(), Address: s.address(), Text: s.text(), Warning: s.rarely(), InRoots: s.rarely()})
	default:
		s.defineSpace(snapshot.SpaceID(s.below(3) + 1))
	}
}
