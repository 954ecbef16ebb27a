// Package profiler holds the native library that makes the .NET runtime put a
// stack on each handle event. Its source is native/pins.c.
package profiler

//go:generate sh native/build.sh

import _ "embed"

// FileName is what the library is called once extracted, and so in a process's maps.
const FileName = "libheapsnap-pins.so"

// Class is the id under which the library is loaded. It answers to any.
var Class = [16]byte([]byte("heapsnap pins v1"))

var (
	//go:embed native/pins_amd64.so
	amd64 []byte
	//go:embed native/pins_arm64.so
	arm64 []byte
)

// Library returns the build for a system, given in the runtime's words, or nil.
func Library(os, arch string) []byte {
	switch os + "/" + arch {
	case "Linux/x64":
		return amd64
	case "Linux/arm64":
		return arm64
	}
	return nil
}
