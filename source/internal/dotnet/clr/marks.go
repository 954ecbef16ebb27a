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

func (m *module) home() framework.Home {
	var assembly string
	if m.metadata != nil {
		assembly = m.metadata.Assembly().Name
	}
	return framework.OfModule(m.path, assembly)
}
