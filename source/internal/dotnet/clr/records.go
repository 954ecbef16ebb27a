package clr

import (
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
)

// Definition returns the type's name and marks, without an ID. It needs LoadTypes.
func (t *Type) Definition() snapshot.Type {
	definition := framework.Type(t.Name(), t.module.home())
	if parent, err := t.runtime.Type(t.parent); err == nil && parent.Name() == "System.MulticastDelegate" {
		definition.Role = snapshot.RoleContainer
	}
	return definition
}

// Symbol returns the static's name, after that of its type, and its marks.
func (s Static) Symbol() snapshot.Symbol {
	field := s.Field
	if field == "" {
		field = "(field)"
	}
	name := s.Type.Name() + "." + field
	return snapshot.Symbol{Text: name, Framework: framework.Frame(name, s.Type.module.home()).Framework}
}

// Root returns the static as a root, and records its name.
func (s Static) Root(out *snapshot.Recorder) snapshot.Root {
	root := snapshot.Root{Object: snapshot.Address(s.Object), Kind: snapshot.OwnerStatic, Name: out.Frame(s.Symbol())}
	if s.Thread != 0 {
		root.Kind, root.Thread = snapshot.OwnerThread, snapshot.ThreadID(s.Thread)
	}
	return root
}

func (m *module) home() framework.Home {
	if m.metadata == nil {
		return framework.OfModule(m.path, "")
	}
	if m.fullName == "" {
		m.fullName = m.metadata.Assembly().Name + ", PublicKeyToken=" + m.metadata.KeyToken()
	}
	return framework.OfModule(m.path, m.fullName)
}

// Labels returns a label for each of the type's slots, by Slot.Number, and records
// their names. A slot without a name has its offset, or in an array no label.
func (t *Type) Labels(out *snapshot.Recorder) (labels []snapshot.Label) {
	for offset := range t.slotOffsets() {
		var label snapshot.Label
		if name := t.slotName(offset); name != "" {
			label = snapshot.FieldLabel(out.Symbol(name))
		} else if !t.IsArray() {
			label = snapshot.OffsetLabel(offset)
		}
		labels = append(labels, label)
	}
	return labels
}
