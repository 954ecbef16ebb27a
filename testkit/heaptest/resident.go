package heaptest

import (
	"fmt"
	"os"
	"testing"
)

// Resident asks Linux how much memory a process occupies.
func Resident(t testing.TB, pid int) uint64 {
	t.Helper()
	var size, pages uint64
	if _, err := fmt.Sscan(string(ReadFile(t, fmt.Sprintf("/proc/%d/statm", pid))), &size, &pages); err != nil {
		t.Fatal(err)
	}
	return pages * uint64(os.Getpagesize())
}
