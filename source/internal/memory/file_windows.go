package memory

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapFile(file *os.File, offset int64, size int) ([]byte, error) {
	section, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READONLY, 0, 0, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(section) }() // the view keeps it
	view, err := windows.MapViewOfFile(section, windows.FILE_MAP_READ, uint32(offset>>32), uint32(offset), uintptr(size))
	if err != nil {
		return nil, err
	}
	// The view lies outside Go's heap, so its address may pass through an integer.
	return unsafe.Slice((*byte)(unsafe.Add(nil, view)), size), nil
}

func unmapFile(mapping []byte) { _ = windows.UnmapViewOfFile(uintptr(unsafe.Pointer(&mapping[0]))) }

// evict unlocks pages that were never locked. That reports an error, and takes them out
// of the working set.
func evict(pages []byte) {
	_ = windows.VirtualUnlock(uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)))
}
