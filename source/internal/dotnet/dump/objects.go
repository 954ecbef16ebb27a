package dump

import (
	"cmp"
	"context"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
)

// A sentType is what every object of a type needs.
type sentType struct {
	of     *clr.Type
	id     snapshot.TypeID
	keeper uint64
	doesIO bool
	// labels has one for each slot. Where an array's is zero, the index serves.
	labels []snapshot.Label
}

type typeTable struct {
	sent   map[*clr.Type]*sentType
	recent [1 << 10]*sentType // spares most objects the map
}

func newTypeTable() typeTable { return typeTable{sent: make(map[*clr.Type]*sentType)} }

func (w *sender) typeOf(t *clr.Type) *sentType {
	slot := &w.types.recent[t.Address*0x9e3779b97f4a7c15>>54]
	if *slot != nil && (*slot).of == t {
		return *slot
	}
	if w.types.sent[t] == nil {
		w.types.sent[t] = w.sendType(t)
	}
	*slot = w.types.sent[t]
	return *slot
}

func (w *sender) sendType(t *clr.Type) *sentType {
	sent := &sentType{of: t, id: w.out.Type(""), keeper: t.Keeper(), labels: t.Labels(w.out)}
	if t.Collectible() && !w.heap.IsObject(sent.keeper) {
		sent.keeper = 0
		w.out.Problem(snapshot.Problem{
			Kind: "unloaded-type", Address: snapshot.Address(t.Address), Warning: true,
			Text: "nothing keeps the type " + t.Name() + " loaded, which is right only if all its objects are dead",
		})
	}
	sent.doesIO = w.process.Windows && t.DoesIO()
	definition := t.Definition()
	definition.ID = sent.id
	w.out.DefineType(definition)
	return sent
}

func (t *sentType) label(slot clr.Slot) snapshot.Label {
	if t.labels[slot.Number] == 0 {
		return snapshot.IndexLabel(slot.Element)
	}
	return t.labels[slot.Number]
}

func (w *sender) sendObjects(ctx context.Context) error {
	for index, region := range w.heap.Regions {
		for o, cursor := range w.heap.Objects(ctx, index) {
			w.sendObject(o, region.Frozen, cursor)
			if region.Generation == clr.Pinned {
				w.pinnedHeap = append(w.pinnedHeap, o)
			}
		}
		if err := cmp.Or(ctx.Err(), w.out.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (w *sender) sendObject(o clr.Object, frozen bool, cursor *clr.Cursor) {
	var flags snapshot.Flags
	if frozen {
		flags = snapshot.Permanent
		if o.Type.IsString() {
			flags |= snapshot.Literal
		}
	}
	t := w.typeOf(o.Type)
	if t.doesIO {
		w.noteOperation(o)
	}
	if o.Type.IsString() {
		w.previews.pass(o, cursor)
	}
	w.out.Object(snapshot.Address(o.Address), o.Size, t.id, flags)
	if t.keeper != 0 {
		w.out.Edge(snapshot.Address(t.keeper), snapshot.Strong, 0)
	}
	for slot, target := range cursor.References(o) {
		if w.damage == nil || w.damage.keeps(o.Address, target) {
			w.out.Edge(snapshot.Address(target), snapshot.Strong, t.label(slot))
		}
	}
}
