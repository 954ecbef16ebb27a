package spur

import (
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

func TestWhatIsNoLongerInstalled(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		kept, removed := b.Class("Kept", b.Kernel("Object")), b.Class("Removed", b.Kernel("Object"))
		// A class of another environment has no global, but its superclass knows it.
		elsewhere := b.Class("Elsewhere", kept)
		kept.Set("subclasses", b.Array(elsewhere))
		b.RemoveGlobal(removed)
		b.RemoveGlobal(elsewhere)
		block, oldBlock := b.Block(), b.Block()
		recompiled := b.LooseMethod(kept, "run", oldBlock)
		oldBlock.Slots[len(oldBlock.Slots)-1] = recompiled
		oldName := b.New(b.Kernel("Association"), b.Symbol("Removed"), removed)
		undeclared := b.New(b.Kernel("Association"), b.Symbol("Undeclared"), nil)
		want := map[*spurtest.Object]bool{
			kept.Object: false, kept.Meta.Object: false, elsewhere.Object: false, block: false, undeclared: false,
			b.Method(kept, "run", block, oldName, undeclared): false,
			b.Method(kept.Meta, "new"):                        false,
			b.Method(elsewhere, "run"):                        false,
			b.ClassVariable(kept, "Default", nil):             false,

			removed.Object: true, removed.Meta.Object: true, recompiled: true, oldBlock: true, oldName: true,
			b.Method(removed, "run"):                 true,
			b.Method(removed.Meta, "new"):            true,
			b.ClassVariable(removed, "Default", nil): true,
		}
		v := readSound(t, b)
		for o, uninstalled := range want {
			equal(t, v.owner(o)+" is uninstalled", v.notes[at(o)].Uninstalled, uninstalled)
			equal(t, at(o).String()+" has a name", v.owner(o) != "", true)
		}
	})
}

func TestWithoutKnownGlobalsEveryClassCountsAsInstalled(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	c := b.Class("Cache", b.Kernel("Object"))
	method := b.Method(c, "run")
	b.SpecialObjects.Slots[specialSmalltalk] = nil
	v := readSound(t, b)
	equal(t, "uninstalled", v.notes[at(c.Object)].Uninstalled || v.notes[at(method)].Uninstalled, false)
}

func TestContextsAndClosuresNameTheirMethod(t *testing.T) {
	eachImage(t, func(t *testing.T, b *spurtest.Builder) {
		block := b.Block()
		method := b.Method(b.Class("Server", b.Kernel("Object")), "serve", block)
		home := b.Context(nil, method, nil)
		full, old := b.New(b.Kernel("BlockClosure"), home, block), b.New(b.Kernel("BlockClosure"), home, spurtest.Int(30))
		inBlock := b.Context(home, method, nil)
		inBlock.Set("closureOrNil", old)
		v := readSound(t, b)
		for o, caption := range map[*spurtest.Object]string{
			home: "Server>>serve", full: "[] in Server>>serve", old: "[] in Server>>serve", inBlock: "[] in Server>>serve", method: "",
		} {
			equal(t, "caption", v.notes[at(o)].Caption, caption)
		}
		equal(t, "a context's name as an owner", v.owner(home), "")
	})
}

func TestContainers(t *testing.T) {
	b := spurtest.New(spurtest.Squeak, 64)
	session := b.Class("Session", b.Kernel("Object"), "user")
	queue := b.Class("Inbox", b.Class("Collection", b.Kernel("Object")), "items")
	b.New(session)
	b.New(queue)
	b.New(b.Class("Marker", b.Kernel("Object")))
	b.Context(nil, b.Method(session, "run", b.CleanClosure(b.Block())), nil)
	roles := make(map[string]snapshot.Role)
	v := readSound(t, b)
	for _, record := range v.capture.Records {
		types, _ := record.(snapshot.Types)
		for _, typ := range types {
			roles[typ.Name] = typ.Role
		}
	}
	for _, name := range []string{"Inbox", "Array", "Dictionary", "MethodDictionary", "Association", "CleanBlockClosure", "Context", "CompiledMethod"} {
		equal(t, name, roles[name], snapshot.RoleContainer)
	}
	for _, name := range []string{"Session", "Marker", "Process", "Session class"} {
		role, defined := roles[name]
		equal(t, name+" is defined and ordinary", defined && role == snapshot.RoleNone, true)
	}
	equal(t, "the trait", v.capture.Origin.Traits.Has(snapshot.MarksFramework), true)
}
