package spur

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A check is one kind of problem. Dangling pointers have none: they show in the
// edges and roots.
type check struct {
	kind             string
	warning, inRoots bool
}

var (
	badSegments   = check{kind: "segment-chain"}
	badExtent     = check{kind: "object-extent"}
	overrun       = check{kind: "overrun"}
	badHeader     = check{kind: "object-header"}
	badForwarder  = check{kind: "forwarder"}
	badClassIndex = check{kind: "class-index"}
	badSlotCount  = check{kind: "slot-count"}
	badMethod     = check{kind: "method-header"}
	badPointer    = check{kind: "misplaced-pointer"}
	badTag        = check{kind: "immediate-tag"}
	hiddenTarget  = check{kind: "hidden-reference"}
	badRemembered = check{kind: "remembered-bit"}
	badFreeList   = check{kind: "free-list"}
	badRoots      = check{kind: "vm-roots", inRoots: true}
	badClassTable = check{kind: "class-table", inRoots: true}
	badStack      = check{kind: "object-stack", inRoots: true}

	trailingBytes  = check{kind: "trailing-bytes", warning: true}
	leftForwarder  = check{kind: "leftover-forwarder", warning: true}
	leftMark       = check{kind: "leftover-mark", warning: true}
	otherIndex     = check{kind: "class-hash", warning: true}
	reservedHash   = check{kind: "reserved-class-hash", warning: true}
	otherFormat    = check{kind: "class-format", warning: true}
	duplicateClass = check{kind: "duplicate-class-entry", warning: true, inRoots: true}
	pinnedConstant = check{kind: "pinned-constant", warning: true, inRoots: true}
)

// maxListed is how many errors of one kind get a row each. Warnings get one row a kind.
const maxListed = 100

// A problemList keeps the first problems of each kind, and counts the rest.
type problemList struct {
	rows    []snapshot.Problem
	tallies map[check]tally
}

type tally struct{ count, lastRow int }

func (c check) listed() int {
	if c.warning {
		return 1
	}
	return maxListed
}

func (l *problemList) add(c check, address uint64, format string, args ...any) {
	if l.tallies == nil {
		l.tallies = make(map[check]tally)
	}
	t := l.tallies[c]
	t.count++
	if t.count <= c.listed() {
		t.lastRow = len(l.rows)
		l.rows = append(l.rows, snapshot.Problem{
			Kind: c.kind, Address: snapshot.Address(address), Text: fmt.Sprintf(format, args...), Warning: c.warning, InRoots: c.inRoots,
		})
	}
	l.tallies[c] = t
}

func (l *problemList) hasErrors() bool {
	return slices.ContainsFunc(l.rows, func(p snapshot.Problem) bool { return !p.Warning })
}

func (l *problemList) clone() problemList {
	return problemList{slices.Clone(l.rows), maps.Clone(l.tallies)}
}

// summary returns the rows. The last of each kind says how many were left out.
func (l *problemList) summary() []snapshot.Problem {
	rows := slices.Clone(l.rows)
	for c, t := range l.tallies {
		if more := t.count - c.listed(); more > 0 {
			rows[t.lastRow].Text += fmt.Sprintf(" (and %d more like it)", more)
		}
	}
	return rows
}

// fault reports a problem of an object.
func (m *memory) fault(c check, o object, format string, args ...any) {
	m.problems.add(c, uint64(m.start(o)), format, args...)
}
