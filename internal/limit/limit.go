// Package limit holds the bounds that every reader and writer shares. They sit
// well above real use, and exist so that no input can exhaust the machine.
// docs/limits.md lists them.
package limit

const (
	// NameBytes is the longest name or message.
	NameBytes = 16 << 10
	// PreviewRunes is the longest preview of a string.
	PreviewRunes = 200
	// StackDepth is the most frames in a stack.
	StackDepth = 1024
	// Types is the highest type id.
	Types = 1 << 22
	// Symbols is the highest symbol id.
	Symbols = 1 << 22
	// Stacks is the highest stack id.
	Stacks = 1 << 22
	// Snapshots is the most snapshots in a stream.
	Snapshots = 1 << 17
	// Notes is the most distinct notes in a stream.
	Notes = 1 << 10
	// Losses is the most losses.
	Losses = 1 << 16
	// Spaces is the highest space id.
	Spaces = 1 << 10
	// Objects is the most objects in a snapshot. The analyzer numbers them with 32 bits.
	Objects = 1<<31 - 1
	// Edges is the most edges in a snapshot, for the same reason.
	Edges = 1<<32 - 1
	// ObjectBytes is the largest object or block. Totals then cannot overflow
	// by accident.
	ObjectBytes = 1 << 48
)

// The bounds of a .heapsnap file.
const (
	// FrameBytes is the largest frame, section, record or index, unpacked.
	FrameBytes = 8 << 20
	// BatchRows is the most rows in a record.
	BatchRows = 1 << 16
	// BatchEdges is the most edges.
	BatchEdges = 1 << 18
	// FrameExpansion is how many times its own size a file may unpack to, beyond
	// the first FrameAllowance bytes.
	FrameExpansion = 1 << 10
	// FrameAllowance spares small files that rule.
	FrameAllowance = 64 << 20
	// A snapshot's lists may have RowsPerObject rows for each of its objects so far,
	// beyond an allowance. Such rows pack to nearly nothing, and each takes memory.
	RowsPerObject = 4
	// RowAllowance is for blocks, annotations, figures, problems, and pins that have
	// neither an id nor a handle.
	RowAllowance = 1 << 19
	// SmallRowAllowance is for roots, links and remembered references.
	SmallRowAllowance = 1 << 22
	// DamagedFrames is how many bad frames a reader passes before it gives up.
	DamagedFrames = 256
)
