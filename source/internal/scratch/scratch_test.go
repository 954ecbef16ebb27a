//go:build linux || darwin

package scratch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSweepTakesOnlyWhatIsAbandoned(t *testing.T) {
	parent := t.TempDir()
	for _, file := range []string{"ours-held/a.log", "ours-left/a.log", "ours-mixed/a.log", "ours-mixed/notes", "theirs/a.log"} {
		file = filepath.Join(parent, file)
		if os.MkdirAll(filepath.Dir(file), 0o777) != nil || os.WriteFile(file, nil, 0o666) != nil {
			t.Fatal("cannot write", file)
		}
	}
	defer Hold(filepath.Join(parent, "ours-held")).Release()
	Hold(filepath.Join(parent, "ours-left")).Release()
	Sweep(parent, "ours-*", "*.log")
	entries, err := os.ReadDir(parent)
	var left []string
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	if want := []string{"ours-held", "ours-mixed", "theirs"}; err != nil || !slices.Equal(left, want) {
		t.Errorf("left %v, want %v (%v)", left, want, err)
	}
}
