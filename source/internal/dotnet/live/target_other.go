//go:build !linux

package live

import (
	"errors"
	"os"
)

const openWithoutBlocking = 0

var errLinuxOnly = errors.New("heapsnap does that only on Linux")

func openMemory(int) (*os.File, error) { return nil, errLinuxOnly }
func executableOf(int) string          { return "" }
func openOtherRoot(int) *os.Root       { return nil }
func hasProfiler(int) bool             { return false }
func mapsOf(int) string                { return "" }
func wantsOtherProfiler(int) bool      { return false }

func otherSessions(int) (count int, known bool) { return 0, false }
func sweepProfilers(int)                        {}

func (*Target) extractProfiler([]byte) (path string, err error) { return "", errLinuxOnly }
