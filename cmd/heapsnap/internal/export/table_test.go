package export

import (
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// The library finds nulls 64 rows at a time. Before its version 0.33, it wrote zeros for
// the nulls that followed n values which began at row n.
func TestNullsStayNullAroundARunOfValues(t *testing.T) {
	type written struct {
		Value uint64 `parquet:"value,optional"`
	}
	type read struct {
		Value *uint64 `parquet:"value,optional"`
	}
	for n := 1; n < 32; n++ {
		var err error
		folder := t.TempDir()
		table := newTable[written](folder, "runs", &err)
		hasValue := func(row int) bool { return n <= row && row < 2*n }
		for row := range 64 {
			if hasValue(row) {
				table.add(written{7})
			} else {
				table.add(written{})
			}
		}
		table.close()
		if err != nil {
			t.Fatal(err)
		}
		rows, err := parquet.ReadFile[read](filepath.Join(folder, "runs.parquet"))
		if err != nil || len(rows) != 64 {
			t.Fatalf("read %d rows: %v", len(rows), err)
		}
		for row, got := range rows {
			if (got.Value != nil) != hasValue(row) {
				t.Fatalf("with %d values, row %d has one: %t", n, row, got.Value != nil)
			}
		}
	}
}
