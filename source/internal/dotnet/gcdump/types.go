package gcdump

import (
	"regexp"
	"strings"

	"github.com/heapsnap/heapsnap/source/internal/framework"
)

// A nodeType is a type of objects, or the name of a group of roots.
type nodeType struct {
	name string
	size int32 // of a node that does not give its own
	// home is all that is kept of the module, whose path may name a user.
	home     framework.Home
	deferred bool // its name comes later
	// walked says that only PerfView's walker, which reads a process's memory, writes such a name.
	walked bool
}

var (
	// The writers split a type by the size of its objects, and describe arrays.
	sizeSuffix = regexp.MustCompile(` \((Bytes > \d+[KM]|(Bytes > \d+[KM],)?(No)?Ptrs,ElemSize=\d+)\)$`)
	// They also swap the two kinds of brackets, which spoils <>c and int[,].
	generatedName = regexp.MustCompile(`(^|[.+<, ])\[\](\w)`)
	arrayRank     = regexp.MustCompile(`<(,+)>`)
)

func newNodeType(name string, size int32, module string) nodeType {
	typ := nodeType{size: size}
	if strings.HasSuffix(name, ")") {
		suffix := sizeSuffix.FindString(name)
		name, typ.walked = strings.TrimSuffix(name, suffix), strings.Contains(suffix, "ElemSize")
	}
	typ.name = arrayRank.ReplaceAllString(generatedName.ReplaceAllString(name, "$1<>$2"), "[$1]")
	if !strings.HasPrefix(module, "Module(0x") {
		typ.home = framework.OfModule(module, "")
	}
	return typ
}

func (t *nodeType) isWrapperForCOM() bool { return strings.HasPrefix(t.name, "[CCW") }

// wrapsCOMObject types have 1000 bytes added to each size, and an edge to memory
// outside the heap.
func (t *nodeType) wrapsCOMObject() bool { return strings.HasPrefix(t.name, "[RCW") }

// static returns the TYPE.FIELD that a group of roots stands for, if it does.
func (t *nodeType) static() (name string, ok bool) {
	name, ok = strings.CutPrefix(t.name, "[static var ")
	return strings.TrimSuffix(name, "]"), ok
}
