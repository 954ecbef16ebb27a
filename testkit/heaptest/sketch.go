package heaptest

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/internal/words"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Sketch turns a description of heaps into a .heapsnap file. Each line is one of:
//
//	block POLICY [reserve=SIZE] [slot=SIZE]   starts a block; its space is named for the policy
//	NAME TYPE SIZE [OPTION]...                an object, after the one before
//	free SIZE                                 a gap
//	root KIND NAME OBJECT [framework]         KIND is static, thread, handle...
//	pin KIND OBJECT [site=FRAME]... [age=TIME] [runtime]
//	type TYPE [framework] [ROLE]              marks a type; ROLE is container, pending-io or pool
//	frame NAME [framework] [plumbing]         marks a method's frames
//	snapshot [incomplete|shutdown|noblocks]   ends a snapshot, if another follows or it is special
//
// A block with rank=N is compacted together with the other ranked blocks, in that order.
//
// An object's options are edges (->b, field->b, weak->b, ephemeron->b,
// literal->b), flags (hidden, literal, permanent), value=TEXT, caption=TEXT, and
// KIND=NAME to make it an owner, as in method=Foo>>bar or uninstalled-method=Foo>>bar.
// Words are %-decoded, and # starts a comment. Snapshots are 10 s apart.
//
// A pin's frames come innermost first, each as NAME or NAME@FILE:LINE. Marks hold
// for the whole sketch, wherever they stand.
func Sketch(text string) (file []byte, err error) {
	defer func() {
		if mistake := recover(); mistake != nil {
			err = fmt.Errorf("sketch: %v", mistake)
		}
	}()
	var out bytes.Buffer
	writer := snapshot.NewWriter(&out)
	s := sketcher{rec: snapshot.NewRecorder(writer), types: make(map[string]snapshot.TypeID)}
	s.readMarks(text)
	s.rec.Describe(snapshot.Origin{Runtime: "sketch", Traits: snapshot.HasClock | snapshot.MarksFramework})
	for policy := range snapshot.Copies + 1 {
		s.rec.Space(snapshot.Space{ID: spaceOf(policy), Name: policy.String(), Policy: policy, Alignment: 8, MinGap: minGaps[policy]})
	}
	var lines [][]string
	for line := range strings.Lines(text) {
		switch fields := wordsOf(line); {
		case len(fields) == 0 || isMark(fields):
		case fields[0] == "snapshot":
			s.snapshot(lines, strings.Join(fields[1:], " "))
			lines = nil
		default:
			lines = append(lines, fields)
		}
	}
	if len(lines) > 0 {
		s.snapshot(lines, "")
	}
	must(0, s.rec.Flush())
	must(0, writer.Close())
	return out.Bytes(), nil
}

const blockSpacing = 1 << 32

var (
	minGaps = map[snapshot.Policy]uint32{snapshot.SlidesAcrossBlocks: 16, snapshot.SlidesWithinBlock: 24, snapshot.Copies: 512}

	sketchFlags = map[string]snapshot.Flags{"hidden": snapshot.Hidden, "literal": snapshot.Literal, "permanent": snapshot.Permanent}
	sketchEdges = map[string]snapshot.EdgeKind{"": snapshot.Strong, "weak": snapshot.Weak, "ephemeron": snapshot.Ephemeron, "literal": snapshot.LiteralEdge}
)

func spaceOf(policy snapshot.Policy) snapshot.SpaceID { return snapshot.SpaceID(policy) + 1 }

type sketcher struct {
	rec       *snapshot.Recorder
	types     map[string]snapshot.TypeID
	marks     sketchMarks
	now       time.Duration
	addresses map[string]snapshot.Address
}

func (s *sketcher) snapshot(lines [][]string, special string) {
	s.now += 10 * time.Second
	s.rec.BeginSnapshot(snapshot.SnapshotStart{Time: s.now})
	for _, block := range s.layOut(lines) {
		if special != "noblocks" {
			s.rec.Block(block)
		}
	}
	for _, f := range lines {
		switch f[0] {
		case "block", "free":
		case "root":
			name := s.rec.Frame(snapshot.Symbol{Text: decoded(f[2]), Framework: slices.Contains(f[4:], "framework")})
			s.rec.Root(snapshot.Root{Kind: named[snapshot.OwnerKind](f[1]), Name: name, Object: s.address(f[3])})
		case "pin":
			s.pin(f)
		default:
			s.object(f)
		}
	}
	end := snapshot.SnapshotEnd{Shutdown: special == "shutdown", NoBlocks: special == "noblocks"}
	if special == "incomplete" {
		end.Incomplete = "the sketch says so"
	}
	s.rec.EndSnapshot(end)
}

func (s *sketcher) layOut(lines [][]string) (blocks []snapshot.Block) {
	s.addresses = make(map[string]snapshot.Address)
	begin := func(policy snapshot.Policy, options []string) {
		blocks = append(blocks, snapshot.Block{
			Address: snapshot.Address(len(blocks)+1) * blockSpacing, Space: spaceOf(policy),
			Reserved: sizeOf(option(options, "reserve", "0")), SlotSize: uint32(sizeOf(option(options, "slot", "0"))),
		})
		if rank := uint32(sizeOf(option(options, "rank", "0"))); rank > 0 {
			blocks[len(blocks)-1].Heap, blocks[len(blocks)-1].Rank = 1, rank
		}
	}
	take := func(size string) snapshot.Address {
		if len(blocks) == 0 {
			begin(snapshot.SlidesAcrossBlocks, nil)
		}
		b := &blocks[len(blocks)-1]
		b.Used += sizeOf(size)
		b.Reserved = max(b.Reserved, b.Used)
		return b.Address + snapshot.Address(b.Used-sizeOf(size))
	}
	for _, f := range lines {
		switch f[0] {
		case "root", "pin":
		case "block":
			begin(named[snapshot.Policy](f[1]), f[2:])
		case "free":
			take(f[1])
		default:
			s.addresses[f[0]] = take(f[2])
		}
	}
	for i, b := range blocks {
		if b.SlotSize > 0 {
			blocks[i].Used = b.Reserved
		}
	}
	return blocks
}

func (s *sketcher) object(f []string) {
	address, typ := s.address(f[0]), decoded(f[1])
	if s.types[typ] == 0 {
		s.types[typ] = s.newType(typ)
	}
	var flags snapshot.Flags
	for _, word := range f[3:] {
		flags |= sketchFlags[word]
	}
	s.rec.Object(address, sizeOf(f[2]), s.types[typ], flags)
	for _, word := range f[3:] {
		if key, text, ok := strings.Cut(word, "="); ok && key == "value" {
			s.rec.Annotate(snapshot.Annotation{Object: address, Preview: decoded(text), HasPreview: true})
		} else if ok && key == "caption" {
			s.rec.Annotate(snapshot.Annotation{Object: address, Caption: decoded(text)})
		} else if ok {
			kind, uninstalled := strings.CutPrefix(key, "uninstalled-")
			s.rec.Annotate(snapshot.Annotation{Object: address, Kind: named[snapshot.OwnerKind](kind), Name: decoded(text), Uninstalled: uninstalled})
		} else if via, target, ok := strings.Cut(word, "->"); ok {
			kind, isKind := sketchEdges[via]
			var label snapshot.Label
			if !isKind {
				label = snapshot.FieldLabel(s.rec.Symbol(decoded(via)))
			}
			s.rec.Edge(s.address(target), kind, label)
		} else if sketchFlags[word] == 0 {
			panic("unknown option " + word)
		}
	}
}

func (s *sketcher) pin(f []string) {
	pin := snapshot.Pin{Kind: named[snapshot.PinKind](f[1]), Object: s.address(f[2]), Runtime: f[len(f)-1] == "runtime"}
	pin.Stack = s.stack(f[3:])
	if age := option(f[3:], "age", ""); age != "" {
		pin.Timing, pin.Since = snapshot.StartExact, s.now-must(time.ParseDuration(age))
	}
	s.rec.Pin(pin)
}

func (s *sketcher) address(name string) snapshot.Address {
	if name == "nowhere" {
		return 8
	}
	address, ok := s.addresses[name]
	if !ok {
		panic("unknown object " + name)
	}
	return address
}

func wordsOf(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	return strings.Fields(line)
}

func option(options []string, key, fallback string) string {
	for _, word := range options {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			return value
		}
	}
	return fallback
}

type enum interface {
	~uint8
	String() string
}

func named[E enum](name string) E {
	for value := E(0); value.String() != "unknown"; value++ {
		if value.String() == name {
			return value
		}
	}
	panic("unknown word " + name)
}

func sizeOf(text string) uint64  { return must(words.ParseSize(text)) }
func decoded(word string) string { return must(url.PathUnescape(word)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
