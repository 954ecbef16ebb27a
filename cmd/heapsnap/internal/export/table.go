package export

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/parquet-go/parquet-go"
)

const (
	batchRows = 1 << 12
	// stackRows is the batch of a table whose rows may each hold a thousand frames.
	stackRows = 1 << 6
	// groupRows bounds the memory, as a row group is held until it is full.
	groupRows = 1 << 19
)

// A Table is a file that was written.
type Table struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

// A tableFile is a Parquet file in the making.
type tableFile interface {
	close() Table
}

// A table collects rows into batches. The first failure of any table of an
// export goes to the one error that they share, and stops them all.
type table[Row any] struct {
	written   Table
	file      *os.File
	writer    *parquet.GenericWriter[Row]
	batch     []Row
	batchRows int
	err       *error
}

func newTable[Row any](folder, name string, err *error) *table[Row] {
	t := &table[Row]{written: Table{Name: name}, batchRows: batchRows, err: err}
	if *err == nil {
		t.file, *err = os.Create(filepath.Join(folder, name+".parquet"))
	}
	if *err == nil {
		t.writer = parquet.NewGenericWriter[Row](t.file, parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(groupRows))
	}
	return t
}

func (t *table[Row]) add(row Row) {
	t.batch = append(t.batch, row)
	if len(t.batch) == t.batchRows {
		t.flush()
	}
}

func (t *table[Row]) flush() {
	if *t.err == nil && len(t.batch) > 0 {
		_, *t.err = t.writer.Write(t.batch)
	}
	t.written.Rows += int64(len(t.batch))
	t.batch = t.batch[:0]
}

func (t *table[Row]) close() Table {
	t.flush()
	if *t.err == nil {
		*t.err = t.writer.Close()
	}
	if t.file != nil {
		*t.err = cmp.Or(*t.err, t.file.Close())
	}
	return t.written
}
