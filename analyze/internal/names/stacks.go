package names

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Frame is one call on a stack. File and Line are zero if they are not known.
type Frame struct {
	Method string
	File   string
	Line   uint32
	// Framework means that the method is not known to be the application's: it is
	// the framework's, a library's or plumbing, or it has no name.
	Framework bool
}

// Stack returns all of a stack's frames, innermost first, and the index of its site.
// The index is the length of the stack if it has no site.
func (n *Table) Stack(id snapshot.StackID) (frames []Frame, site int) {
	for _, frame := range n.stacks[id] {
		symbol := n.symbols[frame]
		frames = append(frames, Frame{n.Symbol(frame), symbol.File, symbol.Line, n.IsFrameworkSymbol(frame) || symbol.Plumbing || symbol.Text == ""})
	}
	return frames, len(frames) - len(n.fromSite(id))
}

// Frames returns the methods of a stack, from its site outwards.
func (n *Table) Frames(id snapshot.StackID) []string {
	methods := []string{}
	for _, frame := range n.fromSite(id) {
		methods = append(methods, n.Symbol(frame))
	}
	return methods
}

// Site returns the method of a stack's site, or "".
func (n *Table) Site(id snapshot.StackID) string {
	if frames := n.fromSite(id); len(frames) > 0 {
		return n.Symbol(frames[0])
	}
	return ""
}

// HasSite reports whether a stack has a site, named or not.
func (n *Table) HasSite(id snapshot.StackID) bool { return len(n.fromSite(id)) > 0 }

// fromSite leaves out the frames before the site. The site is the innermost frame
// that is not plumbing. If that is a library's, the site is the application's frame
// that called the library, where there is one.
func (n *Table) fromSite(id snapshot.StackID) []snapshot.SymbolID {
	frames := n.stacks[id]
	for len(frames) > 0 && n.symbols[frames[0]].Plumbing {
		frames = frames[1:]
	}
	if len(frames) == 0 || !n.inLibrary(n.symbols[frames[0]].Text) {
		return frames
	}
	first := slices.IndexFunc(frames, func(frame snapshot.SymbolID) bool { return !n.IsFrameworkSymbol(frame) })
	return frames[max(first, 0):]
}
