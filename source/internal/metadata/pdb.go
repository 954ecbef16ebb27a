package metadata

import (
	"bytes"
	"errors"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// pdbIDBytes is the size of a PDB's id: a GUID and a time stamp.
const pdbIDBytes = 20

// A PDB maps the IL of an assembly's methods to their source. It follows the
// Portable PDB specification of dotnet/runtime, and is safe for concurrent use.
type PDB struct{ m *Metadata }

// ParsePDB reads a portable PDB. The result refers to data.
func ParsePDB(data []byte) (*PDB, error) {
	m, err := Parse(data)
	if err != nil {
		return nil, err
	}
	if len(m.pdb) < pdbIDBytes {
		return nil, errors.New("this is metadata, but not a portable PDB")
	}
	return &PDB{m}, nil
}

// ID returns the GUID by which an image refers to this PDB.
func (p *PDB) ID() GUID { return GUID(p.m.pdb) }

// A Place is a line of source code.
type Place struct {
	File string // without its folders
	Line uint32
}

// PlaceOf returns where the statement starts that holds an offset of a method's
// IL. Code that the compiler made up counts as part of the statement before it.
func (p *PDB) PlaceOf(method Token, offset uint32) (Place, bool) {
	var found sequencePoint
	for _, point := range p.sequencePoints(method) {
		if point.offset > offset {
			break
		}
		found = point
	}
	place := Place{p.documentName(found.document), found.line}
	return place, place.File != "" && place.Line > 0
}

// A sequencePoint is the start of a statement in a method's IL.
type sequencePoint struct{ offset, document, line uint32 }

// sequencePoints returns a method's points in the order of their offsets, without
// the hidden ones. Each is stored as its differences from the one before.
func (p *PDB) sequencePoints(method Token) (points []sequencePoint) {
	if method.Table() != MethodDefTable {
		return nil
	}
	c := cursor{data: p.m.blob(p.m.cell(methodDebugTable, method.Row(), 1))}
	c.compressed() // the signature of the local variables
	point := sequencePoint{document: p.m.cell(methodDebugTable, method.Row(), 0)}
	if point.document == 0 { // the method spans several
		point.document = c.compressed()
	}
	for first := true; len(c.data) > 0; first = false {
		step := c.compressed()
		if step == 0 && !first {
			point.document = c.compressed()
			continue
		}
		point.offset += step
		// The count of columns is signed where lines is not 0, but is then not needed.
		lines, columns := c.compressed(), c.compressed()
		if hidden := lines == 0 && columns == 0; hidden {
			continue
		}
		if len(points) == 0 {
			point.line = c.compressed()
		} else {
			point.line += uint32(c.signed())
		}
		c.compressed() // the first column
		points = append(points, point)
	}
	if c.failed {
		return nil
	}
	return points
}

// documentName returns the name of a source file. Its path is stored as a
// separator and a list of parts, of which only the last is needed.
func (p *PDB) documentName(row uint32) string {
	c := cursor{data: p.m.blob(p.m.cell(documentTable, row, 0))}
	separator := c.u8()
	var path []byte
	for len(c.data) > 0 && len(path) <= limit.NameBytes {
		if separator == '/' || separator == '\\' {
			path = path[:0]
		} else if separator != 0 && len(path) > 0 {
			path = append(path, separator)
		}
		part := p.m.blob(c.compressed())
		path = append(path, part[:min(len(part), limit.NameBytes+1)]...)
	}
	if c.failed || len(path) > limit.NameBytes {
		return ""
	}
	return baseName(path)
}

// baseName drops the folders of a path from any system.
func baseName(path []byte) string { return string(path[bytes.LastIndexAny(path, `/\`)+1:]) }
