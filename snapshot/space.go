package snapshot

import "strconv"

// An Address is a byte address in the recorded process.
type Address uint64

// String returns the address as lower-case hexadecimal, such as "0x7f00a8".
func (a Address) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// MarshalText makes an address a string in JSON, where numbers lose precision.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// SpaceID numbers a stream's spaces from 1.
type SpaceID uint32

// A Space is a set of blocks that the collector treats alike.
type Space struct {
	ID     SpaceID
	Name   string // also the intended use of its blocks: "old", "gen2", "large"
	Policy Policy
	// Young marks the spaces that remembered sets point into.
	Young bool
	// Estimated means that the producer guessed the size of the blocks.
	Estimated bool
	// Alignment divides the address of every object. Zero means unknown.
	Alignment uint32
	// MinGap is the smallest gap that can exist (sliding policies) or that the
	// allocator will use (Copies).
	MinGap uint32
	// BlockHeader is the bytes before the first slot of a SizeClasses block.
	BlockHeader uint32
	// Refilled means that the program allocates its new objects in this space's
	// gaps, so they do not last.
	Refilled bool
}

// A Policy says where a collection puts a space's survivors.
type Policy uint8

// The policies.
const (
	// NeverMoves leaves objects where they are, so pins cost nothing.
	NeverMoves Policy = iota
	// SlidesAcrossBlocks slides objects towards the first block, filling the
	// gaps below pins.
	SlidesAcrossBlocks
	// SlidesWithinBlock slides objects down to the nearest pin, or to the start
	// of their block. If the blocks have ranks, runs of objects also move on to
	// blocks of lower rank.
	SlidesWithinBlock
	// SizeClasses keeps one slot size in each block, and empties sparse blocks
	// that hold no pin.
	SizeClasses
	// Copies moves every unpinned survivor out, and allocates between the pins.
	Copies

	// PolicyUnknown means that the policy was not recorded, so that what a pin
	// costs is unknown. A file that leaves the policy out gives this value. In Go
	// a producer must set it, because the zero Policy is NeverMoves.
	PolicyUnknown Policy = unknownValue
)

// Known reports whether this release knows what the policy does. It is false
// for PolicyUnknown, and for a policy from a later release, which keeps its
// number so that it can be written again.
func (p Policy) Known() bool { return p <= Copies }

func (p Policy) String() string {
	return enumName([]string{"never-moves", "slides-across-blocks", "slides-within-block", "size-classes", "copies"}, p)
}

// A Block is a piece of memory that holds objects: a segment, region or page.
type Block struct {
	Address  Address
	Reserved uint64
	// Used is the extent in use, from Address. A SizeClasses block is used whole.
	Used     uint64
	Space    SpaceID // defined before the snapshot ends, or 0 if it is not known
	SlotSize uint32  // in a SizeClasses space
	// Heap says which of the collector's heaps the block belongs to, from 1. Each
	// heap is compacted by itself. Zero means unknown.
	Heap uint32
	// Rank is the block's place, from 1, in the order in which the collector
	// compacts its heap, across spaces. Ranks may skip numbers. Zero means
	// unknown. A producer that gives ranks lists the empty blocks too.
	Rank uint32
	// Committed is the extent that the collector has taken from the system. Zero
	// means unknown.
	Committed uint64
}

// Blocks is a batch of a snapshot's blocks.
type Blocks []Block
