//go:build linux || darwin

package scratch

import (
	"os"
	"syscall"
)

// lock takes a folder's lock, which lasts until the folder is closed.
func lock(folder *os.File) bool {
	return syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
