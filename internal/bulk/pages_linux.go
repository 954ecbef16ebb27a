package bulk

import "golang.org/x/sys/unix"

func adviseHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only a hint: a kernel may refuse it
}

func dropPages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_DONTNEED) // if it fails, Go's collector frees them later
}
