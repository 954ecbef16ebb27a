package metadata

import (
	"errors"
	"fmt"
	"math/bits"
)

// maxRows is the highest row that a token can name.
const maxRows = 1<<24 - 1

// A table is rows of one size, whose cells are 2 or 4 bytes wide.
type table struct {
	rows    uint32
	data    []byte
	offsets []int // of each column within a row, and then the row's size
}

// cellWidths knows what makes a cell wide: a large heap, or a table with many rows.
type cellWidths struct {
	wideHeaps uint8
	rows      [tableCount]uint32
	allWide   bool
}

func (w *cellWidths) of(c column) int {
	if c.fixed > 0 {
		return c.fixed
	}
	wide := w.allWide || w.wideHeaps&c.heap != 0
	for _, target := range c.targets {
		wide = wide || w.rows[target] >= 1<<(16-c.tagBits())
	}
	if wide {
		return 4
	}
	return 2
}

func (c column) tagBits() int { return bits.Len(uint(len(c.targets) - 1)) }

// layOutTables finds each table in the table stream (II.24.2.6).
func (m *Metadata) layOutTables(stream []byte, allWide bool) error {
	const hasExtraWord = 0x40
	c := cursor{data: stream}
	c.bytes(4 + 1 + 1) // a reserved word, and the version
	widths := cellWidths{wideHeaps: c.u8(), allWide: allWide}
	c.u8()
	present := c.u64()
	c.u64() // which tables are sorted
	own := rowCounts(&c, present)
	if widths.wideHeaps&hasExtraWord != 0 {
		c.u32()
	}
	if c.failed {
		return errors.New("the metadata has no tables, or is cut off before them")
	}
	// A PDB's cells may point into the tables of its assembly, so it repeats their sizes.
	pdb := cursor{data: m.pdb}
	pdb.bytes(pdbIDBytes + 4)
	for number, rows := range rowCounts(&pdb, pdb.u64()) {
		widths.rows[number] = max(rows, own[number])
	}
	for number, rows := range own[:methodDebugTable+1] {
		if rows == 0 {
			continue
		}
		if schema[number] == nil {
			return fmt.Errorf("the metadata has a table of the unknown kind %#x", number)
		}
		t := table{rows: rows, offsets: []int{0}}
		for i, column := range schema[number] {
			t.offsets = append(t.offsets, t.offsets[i]+widths.of(column))
		}
		t.data = c.bytes(rows * uint32(t.rowSize()))
		if rows > maxRows || c.failed {
			return fmt.Errorf("the metadata is cut off or damaged: its table %#x has no room for %d rows", number, rows)
		}
		m.tables[number] = t
	}
	return nil
}

// rowCounts reads a count for each table whose bit is set.
func rowCounts(c *cursor, present uint64) (rows [tableCount]uint32) {
	for number := range rows {
		if present>>number&1 != 0 {
			rows[number] = c.u32()
		}
	}
	return rows
}

func (t *table) rowSize() int { return t.offsets[len(t.offsets)-1] }

// Rows returns how many rows a table has.
func (m *Metadata) Rows(number Table) uint32 {
	if number >= tableCount {
		return 0
	}
	return m.tables[number].rows
}

// cell returns a cell's number, or 0 if there is no such row.
func (m *Metadata) cell(number Table, row uint32, column int) uint32 {
	t := &m.tables[number]
	if row == 0 || row > t.rows {
		return 0
	}
	c := cursor{data: t.data[int(row-1)*t.rowSize()+t.offsets[column]:]}
	return uint32(c.number(uint32(t.offsets[column+1] - t.offsets[column])))
}

// tokenCell returns the row that a cell points at.
func (m *Metadata) tokenCell(number Table, row uint32, column int) Token {
	return schema[number][column].token(m.cell(number, row, column))
}

func (c column) token(coded uint32) Token {
	tag, row := int(coded&(1<<c.tagBits()-1)), coded>>c.tagBits()
	if tag >= len(c.targets) || row == 0 || row > maxRows {
		return 0
	}
	return tokenOf(c.targets[tag], row)
}
