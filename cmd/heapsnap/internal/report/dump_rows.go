package report

import (
	"strconv"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The names of bits, from the lowest.
var (
	objectFlagNames = []string{"literal", "immutable", "hidden", "code", "permanent", "prefixed"}
	eventFlagNames  = []string{"derived", "by-runtime", "concurrent", "compacted"}
	traitNames      = []string{
		"clock", "from-start", "pin-events", "move-events", "reclaim-events", "block-events", "collection-events",
		"call-events", "conservative-stacks", "interned-as-literals", "silent-pin-changes", "marks-framework",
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

func (d *Dump) origin(o snapshot.Origin) {
	started := ""
	if !o.Started.IsZero() {
		started = o.Started.UTC().Format(time.RFC3339Nano)
	}
	d.line.begin("origin", 0).text("runtime", o.Runtime).text("version", o.Version).text("details", o.Details).
		text("os", o.OS).text("arch", o.Arch).text("command_line", o.CommandLine).nonzero("pid", o.PID).
		text("started", started).list("traits", bitNames(traitNames, o.Traits)).nonzero("heap_limit", o.HeapLimit)
	if o.Duration == 0 {
		d.line.absent("duration")
	} else {
		d.line.time("duration", o.Duration)
	}
	d.line.end()
}

func (d *Dump) space(s snapshot.Space) {
	d.spaces[s.ID] = s.Name
	d.line.begin("space", 0).number("id", uint64(s.ID)).text("name", s.Name).text("policy", s.Policy.String()).
		flag("young", s.Young).flag("estimated", s.Estimated).nonzero("alignment", uint64(s.Alignment)).
		nonzero("min_gap", uint64(s.MinGap)).nonzero("block_header", uint64(s.BlockHeader)).flag("refilled", s.Refilled).end()
}

func (d *Dump) start(s snapshot.SnapshotStart) {
	d.line.begin("snapshot", 0).number("number", uint64(len(d.summary.Snapshots))).time("time", s.Time).text("label", s.Label).end()
}

func (d *Dump) end(e snapshot.SnapshotEnd) {
	after := ""
	if e.After != snapshot.AfterUnknown {
		after = e.After.String()
	}
	d.line.begin("snapshot-end", 0).number("number", uint64(len(d.summary.Snapshots))).text("after", after).
		flag("shutdown", e.Shutdown).flag("no_blocks", e.NoBlocks).flag("has_remembered", e.HasRemembered).
		text("incomplete", e.Incomplete).end()
}

func (d *Dump) typeRow(t snapshot.Type) {
	role := ""
	if t.Role != snapshot.RoleNone {
		role = t.Role.String()
	}
	d.line.number("id", uint64(t.ID)).text("name", t.Name).flag("framework", t.Framework).text("role", role)
}

func (d *Dump) threadRow(t snapshot.Thread) { d.line.number("id", uint64(t.ID)).text("name", t.Name) }

func (d *Dump) symbolRow(s snapshot.Symbol) {
	d.line.number("id", uint64(s.ID)).text("text", s.Text).knownAddress("address", s.Address).flag("plumbing", s.Plumbing).
		flag("framework", s.Framework).text("file", s.File).nonzero("line", uint64(s.Line))
}

func (d *Dump) stackRow(s snapshot.Stack) {
	frames := make([]string, len(s.Frames))
	for i, frame := range s.Frames {
		if frames[i] = d.frameName(frame); frames[i] == "" {
			frames[i] = "symbol " + strconv.Itoa(int(frame))
		}
	}
	d.line.number("id", uint64(s.ID)).list("frames", frames)
}

func (d *Dump) frameName(id snapshot.SymbolID) string {
	symbol := d.symbols[id]
	if symbol.Text == "" && symbol.Address != 0 {
		return symbol.Address.String()
	}
	return symbol.Text
}

func (d *Dump) addSymbol(key string, id snapshot.SymbolID) {
	d.line.named(key, uint64(id), d.symbols[id].Text)
}

func (d *Dump) addSpace(id snapshot.SpaceID) { d.line.named("space", uint64(id), d.spaces[id]) }

func (d *Dump) addStack(id snapshot.StackID) {
	site := ""
	for _, frame := range d.stacks[id] {
		if !d.symbols[frame].Plumbing {
			site = d.frameName(frame)
			break
		}
	}
	d.line.nonzero("stack", uint64(id)).text("site", site)
}

func (d *Dump) eventRow(e snapshot.Event) {
	pinKind := ""
	if e.Kind == snapshot.EventPin || e.Kind == snapshot.EventUnpin {
		pinKind = e.PinKind.String()
	}
	collects := e.Kind == snapshot.EventCollectionStart || e.Kind == snapshot.EventCollectionEnd
	counts := e.Kind == snapshot.EventPinsMet || snapshot.EventFootprint <= e.Kind && e.Kind <= snapshot.EventCommitted
	d.line.text("kind", e.Kind.String()).time("time", e.Time).nonzero("id", e.ID).
		knownAddress("address", e.Address).knownAddress("to", e.To).
		numberIf("size", e.Size, e.Size != 0 || counts).
		numberIf("generation", uint64(e.Generation), e.Generation != 0 || collects).
		text("pin_kind", pinKind).knownAddress("handle", snapshot.Address(e.Handle)).nonzero("thread", uint64(e.Thread))
	d.addSpace(e.Space)
	d.addSymbol("name", e.Name)
	d.addStack(e.Stack)
	d.line.list("flags", bitNames(eventFlagNames, e.Flags))
}

func (d *Dump) blockRow(b snapshot.Block) {
	d.line.address("address", b.Address).number("reserved", b.Reserved).number("used", b.Used).nonzero("slot_size", uint64(b.SlotSize))
	d.addSpace(b.Space)
	d.line.nonzero("heap", uint64(b.Heap)).nonzero("rank", uint64(b.Rank)).nonzero("committed", b.Committed)
}

func (d *Dump) linkRow(l snapshot.Link) {
	d.line.address("from", l.From).address("to", l.To).text("kind", l.Kind.String())
	field, isField := l.Label.Field()
	if !isField {
		field = 0
	}
	d.addSymbol("field", field)
	offset, isOffset := l.Label.Offset()
	index, isIndex := l.Label.Index()
	d.line.numberIf("offset", offset, isOffset).numberIf("index", index, isIndex)
}

func (d *Dump) rootRow(r snapshot.Root) {
	d.line.address("object", r.Object).text("kind", r.Kind.String()).flag("interior", r.Interior).nonzero("thread", uint64(r.Thread))
	d.addSymbol("name", r.Name)
}

func (d *Dump) pinRow(p snapshot.Pin) {
	d.line.address("object", p.Object).text("kind", p.Kind.String()).flag("runtime", p.Runtime).nonzero("id", uint64(p.ID)).
		knownAddress("handle", snapshot.Address(p.Handle)).nonzero("thread", uint64(p.Thread))
	if p.Timing == snapshot.StartUnknown {
		d.line.absent("since")
	} else {
		d.line.time("since", p.Since)
	}
	d.line.flag("or_earlier", p.Timing == snapshot.StartBefore)
	d.addStack(p.Stack)
}

func (d *Dump) annotationRow(a snapshot.Annotation) {
	kind := ""
	if a.Name != "" {
		kind = a.Kind.String()
	}
	d.line.address("object", a.Object).list("flags", bitNames(objectFlagNames, a.Flags)).text("kind", kind).text("name", a.Name).
		textIf("preview", a.Preview, a.HasPreview)
}

func (d *Dump) figureRow(f snapshot.Figure) {
	d.line.text("kind", f.Kind.String()).number("value", f.Value).number("slack", f.Slack)
	d.addSpace(f.Space)
}

func (d *Dump) problemRow(p snapshot.Problem) {
	d.line.text("kind", p.Kind).knownAddress("address", p.Address).flag("warning", p.Warning).flag("in_roots", p.InRoots).text("text", p.Text)
}
