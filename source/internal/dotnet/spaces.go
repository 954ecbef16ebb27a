package dotnet

import "github.com/heapsnap/heapsnap/snapshot"

// Spaces returns the spaces of a heap, in the order of the runtime's generations: 0,
// 1, 2, large and pinned. Traces and dumps share them.
func Spaces(pointerSize uint32) []snapshot.Space { return spaces(pointerSize) }

// EphemeralSpace returns the space of the segment in which the older collector keeps
// its three generations.
func EphemeralSpace(pointerSize uint32) snapshot.Space {
	space := spaces(pointerSize)[2]
	space.ID, space.Name = spaceEphemeral, "ephemeral"
	return space
}
