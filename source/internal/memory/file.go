package memory

import (
	"errors"
	"math"
	"os"
	"runtime/debug"
)

// A File is a part of a file, mapped for reading.
type File struct {
	Bytes   []byte
	mapping []byte // starts a little earlier, where the system demands that
}

// mapAlignment is a multiple of what every system demands of an offset.
const mapAlignment = 64 << 10

// Map maps size bytes of a file, from an offset. The file may then be closed.
func Map(file *os.File, offset, size int64) (*File, error) {
	if size == 0 {
		return new(File), nil
	}
	slack := offset % mapAlignment
	if size > math.MaxInt-slack {
		return nil, errors.New("it is larger than this machine's address space")
	}
	mapping, err := mapFile(file, offset-slack, int(slack+size))
	if err != nil {
		return nil, err
	}
	return &File{mapping[slack:], mapping}, nil
}

// Evict tells the system that some of Bytes will not be needed soon, so that they stop
// counting as this process's memory. They stay valid, and are read again on demand.
func (f *File) Evict(position, size uint64) {
	// A fault may map as much as a huge page around its address, and so bring back a part
	// of what was evicted before.
	const margin = 2 << 20
	start := uint64(len(f.mapping)-len(f.Bytes)) + position
	end := min(start+size+margin, uint64(len(f.mapping)))
	if start = (max(start, margin) - margin) &^ (mapAlignment - 1); start < end {
		evict(f.mapping[start:end])
	}
}

// Close ends the mapping. Nothing may use its bytes afterwards.
func (f *File) Close() {
	if f.mapping != nil {
		unmapFile(f.mapping)
	}
	*f = File{}
}

// Guard runs a function that reads mapped files on this goroutine. If one of them
// shrinks meanwhile, or its disk fails, that becomes an error instead of a crash.
func Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		failure := recover()
		if _, isFault := failure.(interface{ Addr() uintptr }); isFault {
			err = errors.New("changed, or its disk failed, while it was being read; wait until it is written, and try again")
		} else if failure != nil {
			panic(failure)
		}
	}()
	return read()
}
