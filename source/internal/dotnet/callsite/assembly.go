package callsite

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// maxFileBytes bounds an assembly, a PDB or a program that bundles them.
const maxFileBytes = 256 << 20

// A Module is one that the process has loaded.
type Module struct {
	Path string        // as the process knows it
	PDB  metadata.GUID // of the PDB that it was built with; zero if unknown
}

// A Finder reads assemblies and their PDBs, each at most once.
type Finder struct {
	open       func(path string) (*os.File, error)
	bundle     func() metadata.Bundle
	modules    map[string]Module // by the name of their assembly
	assemblies map[Module]*assembly
	stale      map[string]bool
}

// NewFinder returns a Finder that opens the process's files with open. The process's
// executable, whose path may be empty, is searched for assemblies that are not files.
func NewFinder(open func(path string) (*os.File, error), executable string) *Finder {
	f := &Finder{open: open, modules: make(map[string]Module), assemblies: make(map[Module]*assembly), stale: make(map[string]bool)}
	f.bundle = sync.OnceValue(func() metadata.Bundle { return metadata.ParseBundle(f.read(executable)) })
	return f
}

// Add tells of an assembly whose methods may have been inlined into another's.
func (f *Finder) Add(assembly string, module Module) { f.modules[assembly] = module }

// Stale returns the names of the files that were passed over because they are from
// another build than the code that runs.
func (f *Finder) Stale() []string { return slices.Sorted(maps.Keys(f.stale)) }

// An assembly is what could be read for a module. Its code and its PDB may each be missing.
type assembly struct {
	module      Module
	pdbID       metadata.GUID
	image       *metadata.Image
	metadata    *metadata.Metadata
	precompiled metadata.Precompiled
	pdb         *metadata.PDB

	bodies map[metadata.Token]metadata.Body
	byName map[metadata.MethodName][]metadata.Token
}

func (f *Finder) load(module Module) *assembly {
	a := f.assemblies[module]
	if a == nil {
		a = &assembly{module: module, pdbID: module.PDB, bodies: make(map[metadata.Token]metadata.Body)}
		f.assemblies[module] = a
		f.findPDB(a, f.readImage(a))
	}
	return a
}

// readImage reads a module's code, and returns the name that it gives for its PDB.
func (f *Finder) readImage(a *assembly) (pdbName string) {
	_, name := splitPath(a.module.Path)
	file := f.read(a.module.Path)
	if file == nil {
		file = f.bundle().Assembly(name)
	}
	image, err := metadata.OpenImage(bytes.NewReader(file), metadata.Flat)
	if err != nil {
		return ""
	}
	reference, hasPDB := image.PDBReference()
	a.pdbID = cmp.Or(a.pdbID, reference.ID)
	// A deployment may have replaced the file since the process loaded it.
	if hasPDB && reference.ID != a.pdbID {
		f.stale[name] = true
		return ""
	}
	if m, err := image.Metadata(); err == nil {
		a.image, a.metadata, a.precompiled = image, m, image.Precompiled()
	}
	return reference.Name
}

// findPDB looks inside the assembly, and then beside it.
func (f *Finder) findPDB(a *assembly, givenName string) {
	if a.image != nil {
		if pdb, err := a.image.EmbeddedPDB(); err == nil && pdb.ID() == a.pdbID {
			a.pdb = pdb
			return
		}
	}
	folder, name := splitPath(a.module.Path)
	if dot := strings.LastIndex(name, "."); dot > 0 {
		name = name[:dot]
	}
	var others []string
	for _, name := range slices.Compact([]string{name + ".pdb", givenName}) {
		pdb, err := metadata.ParsePDB(f.read(folder + name))
		if err == nil && pdb.ID() == a.pdbID {
			a.pdb = pdb
			return
		}
		if err == nil {
			others = append(others, name)
		}
	}
	for _, name := range others {
		f.stale[name] = true
	}
}

// splitPath works for the paths of any system.
func splitPath(path string) (folder, name string) {
	cut := strings.LastIndexAny(path, `/\`) + 1
	return path[:cut], path[cut:]
}

// read returns nothing for a file that cannot be read, since that costs only lines.
func (f *Finder) read(path string) []byte {
	file, err := f.open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	if err != nil {
		return nil
	}
	return data
}

// resolve finds the methods that a call may mean, if their IL is at hand.
func (f *Finder) resolve(from *assembly, token metadata.Token, name metadata.MethodName) (*assembly, []metadata.Token) {
	if token.Table() == metadata.MethodDefTable {
		return from, []metadata.Token{token}
	}
	home := from
	if name.Assembly != "" {
		module, known := f.modules[name.Assembly]
		if !known {
			return nil, nil
		}
		home, name.Assembly = f.load(module), ""
	}
	return home, home.methodsCalled(name)
}

func (a *assembly) methodsCalled(name metadata.MethodName) []metadata.Token {
	if a.byName == nil && a.metadata != nil {
		a.byName = make(map[metadata.MethodName][]metadata.Token)
		for row := range a.metadata.Rows(metadata.MethodDefTable) {
			method := metadata.Token(metadata.MethodDefTable)<<24 | metadata.Token(row+1)
			own := a.metadata.MethodName(method)
			a.byName[own] = append(a.byName[own], method)
		}
	}
	return a.byName[name]
}

// defines reports whether the file has the method that the runtime says it has. That
// is the only check there is on a file that was built without a PDB.
func (a *assembly) defines(method metadata.Token, runtimeName string) bool {
	if a.metadata == nil {
		return false
	}
	name := a.metadata.MethodName(method)
	return name.Name != "" && strings.HasPrefix(runtimeName, name.Type) && strings.HasSuffix(runtimeName, "."+name.Name)
}

func (a *assembly) body(method metadata.Token) metadata.Body {
	body, known := a.bodies[method]
	if !known && a.image != nil && method.Table() == metadata.MethodDefTable {
		body, _ = a.image.Body(a.metadata, method.Row()) // one that cannot be read has no routes
		a.bodies[method] = body
	}
	return body
}
