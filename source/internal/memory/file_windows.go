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
