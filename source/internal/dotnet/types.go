package dotnet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
	"github.com/heapsnap/heapsnap/source/internal/framework"
)

const (
	objectType      = "System.Object"
	objectArrayType = "System.Object[]"
	stringType      = "System.String"
	typeIsDelegate  = 1
	typeIsArray     = 8
)

type typeInfo struct {
	runtimeID       uint64
	id              snapshot.TypeID
	name            string         // empty until the runtime tells it
	full            *snapshot.Type // as a live process's memory defines it, or nil
	module          uint64
	array, delegate bool
}

// A typeTable lasts for the whole trace: the runtime describes each type once,
// and often after the objects that use it.
type typeTable struct {
	byRuntimeID  map[uint64]*typeInfo
	recent       [1 << 10]*typeInfo // spares most objects the map
	unchecked    []*typeInfo        // used since the last snapshot, and perhaps unnamed
	markedByName []*typeInfo        // until the rundown tells of their modules
	stringID     uint64
}

func newTypeTable() typeTable { return typeTable{byRuntimeID: make(map[uint64]*typeInfo)} }

func (tt *typeTable) slot(runtimeID uint64) **typeInfo {
	return &tt.recent[runtimeID*0x9e3779b97f4a7c15>>54]
}

func (t *Translator) typeOf(runtimeID uint64) *typeInfo {
	slot := t.types.slot(runtimeID)
	if *slot != nil && (*slot).runtimeID == runtimeID {
		return *slot
	}
	if *slot = t.types.byRuntimeID[runtimeID]; *slot == nil {
		*slot = &typeInfo{runtimeID: runtimeID, id: t.out.Type("")}
		t.types.byRuntimeID[runtimeID] = *slot
		t.types.unchecked = append(t.types.unchecked, *slot)
	}
	return *slot
}

func (t *Translator) typesDefined(f *fields) {
	const smallestType = 8 + 8 + 4 + 4 + 1 + 2 + 4
	count := f.Count(smallestType)
	f.Bytes(clrInstanceIDFieldSize)
	for range count {
		runtimeID, module := f.U64(), f.U64()
		f.U32() // the token
		flags := f.U32()
		f.U8()
		name := f.String()
		f.Bytes(8 * uint64(f.U32())) // type arguments
		if f.OK() && name != "" {
			t.nameType(runtimeID, module, name, flags)
		}
	}
}

func (t *Translator) nameType(runtimeID, module uint64, name string, flags uint32) {
	typ := t.typeOf(runtimeID)
	if typ.name == name || typ.full != nil && typ.name == typ.full.Name && strings.HasSuffix(typ.name, "+"+name) {
		return
	}
	if typ.name != "" { // the id of an unloaded type, used again
		typ.id, typ.full = t.out.Type(""), nil
		t.types.unchecked = append(t.types.unchecked, typ)
	}
	typ.name, typ.module = name, module
	typ.array, typ.delegate = flags&typeIsArray != 0, flags&typeIsDelegate != 0
	home := t.modules.home(module)
	t.out.DefineType(typ.definition(home))
	if home == framework.Unknown {
		t.types.markedByName = append(t.types.markedByName, typ)
	}
	if name == stringType {
		t.types.stringID = runtimeID
	}
}

func (typ *typeInfo) definition(home framework.Home) snapshot.Type {
	if typ.full != nil {
		return *typ.full
	}
	definition := framework.Type(typ.name, home)
	definition.ID = typ.id
	if typ.delegate {
		definition.Role = snapshot.RoleContainer
	}
	return definition
}

// nameInFull replaces what the events said of a type, which may be nothing.
func (t *Translator) nameInFull(typ *typeInfo, found *clr.Type) {
	typ.full = new(found.Definition())
	typ.full.ID = typ.id
	t.out.DefineType(*typ.full)
	if typ.name == "" {
		typ.name, typ.array = found.Name(), found.IsArray()
	}
	if found.IsString() {
		t.types.stringID = typ.runtimeID
	}
}

// markTypesByModule corrects the marks of the types whose modules are known by now.
func (t *Translator) markTypesByModule() {
	t.types.markedByName = slices.DeleteFunc(t.types.markedByName, func(typ *typeInfo) bool {
		home := t.modules.home(typ.module)
		if definition := typ.definition(home); definition != typ.definition(framework.Unknown) {
			t.out.DefineType(definition)
		}
		return home != framework.Unknown
	})
}

// nameUnknownTypes gives the types that the runtime kept to itself a name that
// at least tells them apart.
func (t *Translator) nameUnknownTypes(lossExplains bool) {
	for _, typ := range t.types.unchecked {
		if typ.name == "" {
			t.out.NameType(typ.id, fmt.Sprintf("(type %#x)", typ.runtimeID))
			if !lossExplains {
				t.Note(snapshot.TopicGeneral, noteNoTypeNames)
			}
		}
	}
	t.types.unchecked = t.types.unchecked[:0]
}
