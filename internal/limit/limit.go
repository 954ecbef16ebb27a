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
	// Spaces is the highest space id.
	Spaces = 1 << 10
	// Objects is the most objects in a snapshot, and Edges the most edges: the
	// analyzer numbers both with 32 bits.
	Objects = 1<<31 - 1
	Edges   = 1<<32 - 1
	// ObjectBytes is the largest object or block. Totals then cannot overflow
	// by accident.
	ObjectBytes = 1 << 48
)
