package mono

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
)

// A classTable turns the vtables of objects into types. A vtable's event can come
// before its class's, and either address can be reused after a domain unloads.
type classTable struct {
	out     *output
	classes map[uint64]class
	vtables map[uint64]*vtable
	unnamed []*vtable
	images  map[uint64]framework.Home
	// imageOf has the image of each class that is not nested, by name. The event of
	// a method gives its class in no other way.
	imageOf map[string]uint64
	// recent spares nearly every object a look-up in vtables.
	recent [1 << recentBits]recentVTable
}

const recentBits = 10

type class struct {
	name  string
	image uint64
	clock uint64
	typ   snapshot.TypeID // 0 until an object needs it
}

type vtable struct {
	address, class uint64
	clock          uint64
	typ            snapshot.TypeID
}

type recentVTable struct {
	address uint64
	typ     snapshot.TypeID
}

func newClassTable(out *output) classTable {
	return classTable{
		out: out, classes: make(map[uint64]class), vtables: make(map[uint64]*vtable),
		images: make(map[uint64]framework.Home), imageOf: make(map[string]uint64),
	}
}

func (t *classTable) nameClass(id, image uint64, name string, clock uint64) {
	if clock >= t.classes[id].clock {
		t.classes[id] = class{name: name, image: image, clock: clock}
		t.imageOf[outermostClass(name)] = image
	}
}

// homeOf tells whose a method is, given its name in the log.
func (t *classTable) homeOf(name string) framework.Home {
	image, known := t.imageOf[outermostClass(name)]
	if !known {
		return framework.Unknown
	}
	return t.images[image]
}

func (t *classTable) homeOfVTable(address uint64) framework.Home {
	table := t.vtables[address]
	if table == nil {
		return framework.Unknown
	}
	return t.images[t.classes[table.class].image]
}

// outermostClass cuts "Demo.Pool`1/Slot<int>:Take ()" down to "Demo.Pool".
func outermostClass(name string) string {
	if end := strings.IndexAny(name, "`/<[:"); end >= 0 {
		return name[:end]
	}
	return name
}

func (t *classTable) defineType(id snapshot.TypeID, c class) {
	typ := framework.Type(c.name, t.images[c.image])
	typ.ID = id
	t.out.DefineType(typ)
}

func (t *classTable) addVTable(address, class, clock uint64) {
	switch old := t.vtables[address]; {
	case old != nil && old.class == 0:
		old.class, old.clock = class, clock
	case old == nil || clock >= old.clock:
		t.vtables[address] = &vtable{address: address, class: class, clock: clock}
		*t.slot(address) = recentVTable{}
	}
}

func (t *classTable) slot(address uint64) *recentVTable {
	const fibonacci = 0x9e3779b97f4a7c15
	return &t.recent[address*fibonacci>>(64-recentBits)]
}

func (t *classTable) typeOf(address uint64) snapshot.TypeID {
	slot := t.slot(address)
	if slot.address != address || slot.typ == 0 {
		*slot = recentVTable{address, t.define(address)}
	}
	return slot.typ
}

func (t *classTable) define(address uint64) snapshot.TypeID {
	table := t.vtables[address]
	if table == nil {
		table = &vtable{address: address}
		t.vtables[address] = table
	}
	switch class := t.classes[table.class]; {
	case table.typ != 0:
	case class.name == "":
		table.typ = t.out.Type(t.nameOf(address))
		t.unnamed = append(t.unnamed, table)
	case class.typ == 0:
		class.typ = t.out.Type("")
		t.defineType(class.typ, class)
		t.classes[table.class], table.typ = class, class.typ
	default: // the class has a vtable in each domain
		table.typ = class.typ
	}
	return table.typ
}

func (t *classTable) nameOf(address uint64) string {
	if table := t.vtables[address]; table != nil && t.classes[table.class].name != "" {
		return t.classes[table.class].name
	}
	return fmt.Sprintf("(class with vtable %#x)", address)
}

// nameStragglers names the types whose events came after their objects.
func (t *classTable) nameStragglers() {
	for _, table := range t.unnamed {
		if class := t.classes[table.class]; class.name != "" {
			class.name = shorten(class.name)
			t.defineType(table.typ, class)
		}
	}
}

// shorten bounds a name that the log has once, and that the stream may repeat any
// number of times.
func shorten(name string) string {
	const most = 200
	if len(name) > most {
		return name[:most] + "…"
	}
	return name
}
