package dump

import (
	"strconv"
	"time"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The names of bits, from the lowest.
var (
	objectFlagNames = []string{"literal", "immutable", "hidden", "code", "permanent", "prefixed"}
	eventFlagNames  = []string{"derived", "by-runtime", "concurrent", "compacted"}
	traitNames      = []string{
		"clock", "from-start", "pin-events", "move-events", "reclaim-events", "block-events", "collection-events",
		"call-events", "conservative-stacks", "interned-as-literals", "silent-pin-changes", "marks-framework", "sampled",
	}
)

func bitNames[B ~uint8 | ~uint32](names []string, bits B) (set []string) {
	for bit := 0; bits != 0; bit, bits = bit+1, bits>>1 {
		switch {
		case bits&1 == 0:
		case bit < len(names):
			set = append(set, names[bit])
		default:
			set = append(set, "bit-"+strconv.Itoa(bit))
		}
	}
	return set
}

func (p *Printer) origin(o snapshot.Origin) {
	started := ""
	if !o.Started.IsZero() {
		started = o.Started.UTC().Format(time.RFC3339Nano)
	}
	p.line.begin("origin", 0).text("runtime", o.Runtime).text("version", o.Version).text("details", o.Details).
		text("os", o.OS).text("arch", o.Arch).text("command_line", o.CommandLine).nonzero("pid", o.PID).
		text("started", started).list("traits", bitNames(traitNames, o.Traits)).nonzero("heap_limit", o.HeapLimit)
	if o.Duration == 0 {
		p.line.absent("duration")
	} else {
		p.line.time("duration", o.Duration)
	}
	p.line.text("ending", phrase.Ending(o.Ending))
	p.line.end()
}

func (p *Printer) space(s snapshot.Space) {
	p.spaces[s.ID] = s.Name
	p.line.begin("space", 0).number("id", uint64(s.ID)).text("name", s.Name).text("policy", s.Policy.String()).
		flag("young", s.Young).flag("estimated", s.Estimated).nonzero("alignment", uint64(s.Alignment)).
		nonzero("min_gap", uint64(s.MinGap)).nonzero("block_header", uint64(s.BlockHeader)).flag("refilled", s.Refilled).end()
}

func (p *Printer) start(s snapshot.SnapshotStart) {
	p.line.begin("snapshot", 0).number("number", uint64(len(p.summary.Snapshots))).time("time", s.Time).text("label", s.Label).end()
}

func (p *Printer) end(e snapshot.SnapshotEnd) {
	after := ""
	if e.After != snapshot.AfterUnknown {
		after = e.After.String()
	}
	p.line.begin("snapshot-end", 0).number("number", uint64(len(p.summary.Snapshots))).text("after", after).
		flag("shutdown", e.Shutdown).flag("no_blocks", e.NoBlocks).flag("has_remembered", e.HasRemembered).
		text("incomplete", e.Incomplete).end()
}

func (p *Printer) typeRow(t snapshot.Type) {
	role := ""
	if t.Role != snapshot.RoleNone {
		role = t.Role.String()
	}
	p.line.number("id", uint64(t.ID)).text("name", t.Name).flag("framework", t.Framework).text("role", role)
}

func (p *Printer) threadRow(t snapshot.Thread) {
	p.line.number("id", uint64(t.ID)).text("name", t.Name)
}

func (p *Printer) symbolRow(s snapshot.Symbol) {
	p.line.number("id", uint64(s.ID)).text("text", s.Text).knownAddress("address", s.Address).flag("plumbing", s.Plumbing).
		flag("framework", s.Framework).text("file", s.File).nonzero("line", uint64(s.Line))
}

func (p *Printer) stackRow(s snapshot.Stack) {
	frames := make([]string, len(s.Frames))
	for i, frame := range s.Frames {
		frames[i] = p.frameName(frame)
		if frames[i] == "" {
			frames[i] = "symbol " + strconv.Itoa(int(frame))
		}
	}
	p.line.number("id", uint64(s.ID)).list("frames", frames)
}

func (p *Printer) frameName(id snapshot.SymbolID) string {
	symbol := p.symbols[id]
	if symbol.Text == "" && symbol.Address != 0 {
		return symbol.Address.String()
	}
	return symbol.Text
}

func (p *Printer) addSymbol(key string, id snapshot.SymbolID) {
	p.line.named(key, uint64(id), p.symbols[id].Text)
}

func (p *Printer) addSpace(id snapshot.SpaceID) { p.line.named("space", uint64(id), p.spaces[id]) }

func (p *Printer) addStack(id snapshot.StackID) {
	site := ""
	for _, frame := range p.stacks[id] {
		if !p.symbols[frame].Plumbing {
			site = p.frameName(frame)
			break
		}
	}
	p.line.nonzero("stack", uint64(id)).text("site", site)
}

func (p *Printer) eventRow(e snapshot.Event) {
	pinKind := ""
	if e.Kind == snapshot.EventPin || e.Kind == snapshot.EventUnpin {
		pinKind = e.PinKind.String()
	}
	collects := e.Kind == snapshot.EventCollectionStart || e.Kind == snapshot.EventCollectionEnd
	counts := e.Kind == snapshot.EventPinsMet || snapshot.EventFootprint <= e.Kind && e.Kind <= snapshot.EventCommitted
	p.line.text("kind", e.Kind.String()).time("time", e.Time).nonzero("id", e.ID).
		knownAddress("address", e.Address).knownAddress("to", e.To).
		numberIf("size", e.Size, e.Size != 0 || counts).
		numberIf("generation", uint64(e.Generation), e.Generation != 0 || collects).
		text("pin_kind", pinKind).knownAddress("handle", snapshot.Address(e.Handle)).nonzero("thread", uint64(e.Thread))
	p.addSpace(e.Space)
	p.addSymbol("name", e.Name)
	p.addStack(e.Stack)
	p.line.list("flags", bitNames(eventFlagNames, e.Flags))
}

func (p *Printer) blockRow(b snapshot.Block) {
	p.line.address("address", b.Address).number("reserved", b.Reserved).number("used", b.Used).nonzero("slot_size", uint64(b.SlotSize))
	p.addSpace(b.Space)
	p.line.nonzero("heap", uint64(b.Heap)).nonzero("rank", uint64(b.Rank)).nonzero("committed", b.Committed)
}

func (p *Printer) linkRow(l snapshot.Link) {
	p.line.address("from", l.From).address("to", l.To).text("kind", l.Kind.String())
	field, isField := l.Label.Field()
	if !isField {
		field = 0
	}
	p.addSymbol("field", field)
	offset, isOffset := l.Label.Offset()
	index, isIndex := l.Label.Index()
	p.line.numberIf("offset", offset, isOffset).numberIf("index", index, isIndex)
}

func (p *Printer) rootRow(r snapshot.Root) {
	p.line.address("object", r.Object).text("kind", r.Kind.String()).flag("interior", r.Interior).nonzero("thread", uint64(r.Thread))
	p.line.flag("conservative", r.Conservative).flag("may_pin", r.MayPin)
	p.addSymbol("name", r.Name)
}

func (p *Printer) pinRow(pin snapshot.Pin) {
	p.line.address("object", pin.Object).text("kind", pin.Kind.String()).flag("runtime", pin.Runtime).nonzero("id", uint64(pin.ID)).
		knownAddress("handle", snapshot.Address(pin.Handle)).nonzero("thread", uint64(pin.Thread))
	if pin.Timing == snapshot.StartUnknown {
		p.line.absent("since")
	} else {
		p.line.time("since", pin.Since)
	}
	p.line.flag("or_earlier", pin.Timing == snapshot.StartBefore)
	p.addStack(pin.Stack)
	if pin.Operation != snapshot.OperationUnknown {
		p.line.text("operation", pin.Operation.String())
		p.addSymbol("awaiter", pin.Awaiter)
	}
}

func (p *Printer) annotationRow(a snapshot.Annotation) {
	kind := ""
	if a.Name != "" {
		kind = a.Kind.String()
	}
	p.line.address("object", a.Object).list("flags", bitNames(objectFlagNames, a.Flags)).text("kind", kind).text("name", a.Name).
		textIf("preview", a.Preview, a.HasPreview).flag("uninstalled", a.Uninstalled).text("caption", a.Caption)
}

func (p *Printer) figureRow(f snapshot.Figure) {
	p.line.text("kind", f.Kind.String()).number("value", f.Value).number("slack", f.Slack)
	p.addSpace(f.Space)
}

func (p *Printer) problemRow(problem snapshot.Problem) {
	p.line.text("kind", problem.Kind).knownAddress("address", problem.Address).
		flag("warning", problem.Warning).flag("in_roots", problem.InRoots).text("text", problem.Text)
}
