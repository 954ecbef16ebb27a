//go:build darwin || windows

package ipc

import (
	"os"
	"slices"
)

// listNamed finds processes by the names of their sockets or pipes in a folder.
func listNamed(folder string) ([]Endpoint, error) {
	entries, err := os.ReadDir(folder)
	var found []Endpoint
	for _, entry := range entries {
		if pid := pidOf(entry.Name()); pid != 0 {
			if endpoint, err := Find(pid); err == nil {
				found = append(found, endpoint)
			}
		}
	}
	slices.SortFunc(found, func(a, b Endpoint) int { return a.PID - b.PID })
	return slices.Compact(found), err
}
