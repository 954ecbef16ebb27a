package clr

import (
	"errors"
	"path"
	"slices"
)

// LoadTypes reads every loaded type, and the metadata of every module. Names and
// statics need that first. A module whose metadata contradicts its types gives no names.
func (rt *Runtime) LoadTypes() error {
	if rt.structs != nil {
		return nil
	}
	r := rt.reader()
	seen := make(map[*Type]bool)
	var loaded []*Type
	for _, m := range r.listModules() {
		r.readMetadata(m)
		for _, table := range append(slices.Collect(r.definedTypes(m)), r.constructedTypes(m)...) {
			if t := r.typeAt(table); r.ok() && !seen[t] {
				seen[t], loaded = true, append(loaded, t)
			}
		}
	}
	for _, t := range loaded {
		if t.module.metadata != nil && !r.agreesWithMetadata(t) {
			t.module.distrust()
		}
	}
	core := rt.object.module
	r.require(!core.wrong || core.fromCopy, "the core library's types do not agree with its metadata")
	if !r.ok() {
		return r.err
	}
	rt.loaded, rt.structs = loaded, make(map[structKey]*Type)
	for _, t := range loaded {
		if t.isValue() && t.genericKind() != genericOpen {
			rt.structs[r.keyOfType(t.Address, 0)] = t
		}
	}
	if errors.Is(r.err, ErrTooMuchWork) {
		return r.err
	}
	return nil
}

// agreesWithMetadata checks that the metadata gives each of a type's fields to that
// type, and agrees on whether it is static.
func (r *reader) agreesWithMetadata(t *Type) bool {
	if t.IsArray() {
		return true
	}
	if t.module.typeName(t.row) == "" {
		return t.module.emitted // whose metadata may lag behind
	}
	for _, f := range r.fieldsOf(t) {
		if member := t.module.metadata.Field(f.row); member.Owner != t.row || member.Static != f.static {
			return false
		}
	}
	return true
}

// Nameless tells which assemblies give no names.
type Nameless struct {
	// Absent and Wrong hold the names of files, without their folders, in order.
	// The metadata of the Wrong ones does not agree with the process.
	Absent, Wrong []string
}

// Nameless needs LoadTypes. It leaves out the assemblies that have no file.
func (rt *Runtime) Nameless() (n Nameless) {
	for _, m := range rt.modules {
		switch {
		case m.metadata != nil || m.path == "":
		case m.wrong:
			n.Wrong = append(n.Wrong, path.Base(m.path))
		default:
			n.Absent = append(n.Absent, path.Base(m.path))
		}
	}
	slices.Sort(n.Absent)
	slices.Sort(n.Wrong)
	return Nameless{slices.Compact(n.Absent), slices.Compact(n.Wrong)}
}
