package spurtest

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A RealImage is one of the reference captures, with what is known of it.
type RealImage struct {
	Name, Path string
	FileBytes  uint64 `json:"file_bytes"`
	// VM is what the running virtual machine counted.
	VM struct {
		Objects, ObjectBytes, Pinned, PinnedBytes uint64
		PinnedByClass                             map[string]uint64
		TopClasses                                []ClassCount
	} `json:"from_the_vm"`
	// Second is what another reader of the format found.
	Second struct {
		HiddenObjects, HiddenBytes, FreeBytes, StronglyReachable uint64
		Segments                                                 int
		PinnedObjects                                            []RealPin
	} `json:"from_a_second_reader"`
}

// Corrupt reports whether the VM's own checker found faults in the image.
func (r RealImage) Corrupt() bool { return strings.HasPrefix(r.Name, "corrupt") }

// A ClassCount is a number of instances.
type ClassCount struct {
	Class     string
	Instances uint64
}

// UnmarshalJSON reads a pair.
func (c *ClassCount) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&c.Class, &c.Instances})
}

// A RealPin is a pinned object of a RealImage.
type RealPin struct {
	Address   string
	Bytes     uint64
	Show      string
	Immutable bool
	LiteralOf []string
}

var literalPlace = regexp.MustCompile(`^\[\] in | literal [\d.]+$`)

// Methods returns the plain names of the methods whose literal the object is.
func (p RealPin) Methods() (names []string) {
	for _, place := range p.LiteralOf {
		names = append(names, literalPlace.ReplaceAllString(place, ""))
	}
	return names
}

// Text returns the contents of a string, and "" for any other object.
func (p RealPin) Text() string {
	_, quoted, _ := strings.Cut(p.Show, " '")
	return strings.TrimSuffix(quoted, "'")
}

// RealImages lists the reference captures. It skips the test where they are absent.
func RealImages(t testing.TB) (images []RealImage) {
	t.Helper()
	var byFile map[string]RealImage
	if err := json.Unmarshal(heaptest.ReadFile(t, heaptest.Shared(t, "spur", "expected.json")), &byFile); err != nil {
		t.Fatal(err)
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		image := byFile[file]
		image.Name, image.Path = strings.TrimSuffix(file, ".image"), heaptest.Shared(t, "spur", file+".zst")
		images = append(images, image)
	}
	return images
}
