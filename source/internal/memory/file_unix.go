//go:build unix

package memory

import (
	"os"

	"golang.org/x/sys/unix"
)

func mapFile(file *os.File, offset int64, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), offset, size, unix.PROT_READ, unix.MAP_SHARED)
}

func unmapFile(mapping []byte) { _ = unix.Munmap(mapping) }

func evict(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }
