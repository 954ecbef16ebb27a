//go:build !linux

package live

import (
	"errors"
	"os"
)

var errLinuxOnly = errors.New("heapsnap does that only on Linux")

func openMemory(int) (*os.File, error) { return nil, errLinuxOnly }
func hasProfiler(int) bool             { return false }
func wantsOtherProfiler(int) bool      { return false }

func extractProfiler(int, []byte) (dir, path string, err error) { return "", "", errLinuxOnly }
