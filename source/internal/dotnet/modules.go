package dotnet

import (
	"github.com/heapsnap/heapsnap/source/internal/dotnet/callsite"
	"github.com/heapsnap/heapsnap/source/internal/framework"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// A moduleTable holds what the rundown says of the loaded modules.
type moduleTable struct {
	byID       map[uint64]*module
	assemblies map[uint64]string // their names in full, by id
}

type module struct {
	path     string // as the process sees it
	assembly uint64
	dynamic  bool          // it was emitted at run time
	pdb      metadata.GUID // of the PDB that it was built with; zero if unknown
}

func newModuleTable() moduleTable {
	return moduleTable{byID: make(map[uint64]*module), assemblies: make(map[uint64]string)}
}

func (mt *moduleTable) moduleDefined(f *fields) {
	const isDynamic = 0x4
	id := f.U64()
	m := &module{assembly: f.U64(), dynamic: f.U32()&isDynamic != 0}
	f.U32() // reserved
	m.path = f.String()
	_ = f.String() // the path of a native image
	if f.Len() >= clrInstanceIDFieldSize+len(m.pdb) {
		f.Bytes(clrInstanceIDFieldSize)
		copy(m.pdb[:], f.Bytes(uint64(len(m.pdb))))
	}
	if f.OK() {
		mt.byID[id] = m
	}
}

func (mt *moduleTable) assemblyDefined(f *fields) {
	id := f.U64()
	f.Bytes(8 + 8 + 4) // the domain, the binding and flags
	if name := f.String(); f.OK() {
		mt.assemblies[id] = name
	}
}

// home tells whose a module is.
func (mt *moduleTable) home(id uint64) framework.Home {
	m := mt.byID[id]
	if m == nil {
		return framework.Unknown
	}
	return framework.OfModule(m.path, mt.assemblies[m.assembly])
}

// fileOf returns a module of the application that was loaded from a file.
func (mt *moduleTable) fileOf(id uint64) (callsite.Module, bool) {
	m := mt.byID[id]
	if m == nil || m.dynamic || mt.home(id) != framework.Application {
		return callsite.Module{}, false
	}
	return callsite.Module{Path: m.path, PDB: m.pdb}, true
}
