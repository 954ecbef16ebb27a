package dotnet

import "github.com/heapsnap/heapsnap/snapshot"

// The spaces. The first five are the runtime's generations, plus one.
const (
	spaceGen0 snapshot.SpaceID = 1 + iota
	spaceGen1
	spaceGen2
	spaceLarge
	spacePinned
	spaceEphemeral
)

// Spaces returns the spaces of a heap, in the order of the runtime's generations: 0,
// 1, 2, large and pinned. Traces and dumps share them.
func Spaces(pointerSize uint32) []snapshot.Space {
	sliding := func(id snapshot.SpaceID, name string) snapshot.Space {
		return snapshot.Space{
			ID: id, Name: name, Policy: snapshot.SlidesWithinBlock, Alignment: pointerSize, MinGap: 3 * pointerSize,
			Refilled: id == spaceGen0,
		}
	}
	return []snapshot.Space{
		sliding(spaceGen0, "gen0"), sliding(spaceGen1, "gen1"), sliding(spaceGen2, "gen2"),
		{ID: spaceLarge, Name: "large", Policy: snapshot.NeverMoves, Alignment: pointerSize},
		{ID: spacePinned, Name: "pinned", Policy: snapshot.NeverMoves, Alignment: pointerSize},
	}
}

// EphemeralSpace returns the space of the segment in which the older collector keeps
// its three generations.
func EphemeralSpace(pointerSize uint32) snapshot.Space {
	space := Spaces(pointerSize)[2]
	space.ID, space.Name = spaceEphemeral, "ephemeral"
	return space
}
