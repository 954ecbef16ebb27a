package retain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Holders say what an object is for. A service keeps its state in injected objects,
// so the nearest static is often an accident: a field of the socket library, by way
// of a pending accept and the service container. The objects just above are not.
//
// The path is read from the object outward:
//
//   - Containers say nothing, and are passed over. So are a library's types.
//   - The application's objects are the holders, nearest first.
//   - A few of the framework's objects may lie below the first holder, as a stream
//     lies between a session and its buffer. More of them, or a pool, end the search.
//   - With no object of the application's, the holder is the framework's pool, or
//     its object that refers to this one directly.
//   - If the owner says nothing either, the holder may be a closure or an async method
//     that has the object in a collection. Top-level statements keep their variables so.
const (
	mostHolders = 4
	// How many of the framework's objects may lie below the first holder, and
	// between two holders.
	belowFirstHolder = 3
	betweenHolders   = 1
)

// A Holder is an object on a path, with the field by which the path leaves it.
type Holder struct {
	Type  snapshot.TypeID
	Field snapshot.Label
}

// A Custody is what keeps an object alive. Objects that are held alike share one.
type Custody struct {
	Owner names.OwnerRef
	// Holders is nearest first. It is empty if there are none, or if the producer
	// does not mark its types.
	Holders []Holder
	// ByFramework means that the one holder is not the application's.
	ByFramework bool
	// InPool means that the holder is a pool that has the object in store.
	InPool bool
	// OwnerTells is false for an owner that is the framework's own business.
	OwnerTells bool
	// Within is the nearest of the framework's objects above, if there are no holders.
	// It says more than an owner that does not tell, as a cache does of its entries.
	Within Holder
}

// An ancestry is what a walk remembers of the objects above the one that it is at.
type ancestry struct {
	holders [mostHolders]Holder // the application's, nearest first
	count   uint8
	// passed counts the framework's objects since the nearest holder, and
	// frameworks those since the root. Both stop at a small number.
	passed, frameworks uint8
	// direct is the nearest other object that says something, if only arrays
	// lie below it. pool is a pool with only containers below it.
	direct, pool Holder
	// directIsLibrary lets a library's object stay direct through its collections.
	directIsLibrary bool
	// distant is what direct was before a container came between, or else a closure's variable.
	distant Holder
}

// A typeClass is the part that a type plays in finding holders.
type typeClass uint8

const (
	applicationType typeClass = iota + 1
	arrayType
	containerType
	// A state machine is a container, but names a method if nothing else names anything.
	stateMachineType
	// A closure of the application's is a container too, but its field names a variable.
	closureType
	libraryType
	frameworkType
	poolType
)

func classOf(table *names.Table, id snapshot.TypeID) typeClass {
	switch name := table.Type(id); {
	case table.Role(id) == snapshot.RolePool:
		return poolType
	case table.Role(id) == snapshot.RoleContainer && strings.HasSuffix(name, "[]"):
		return arrayType
	case table.Role(id) == snapshot.RoleContainer && spelling.IsStateMachine(name):
		return stateMachineType
	case table.Role(id) == snapshot.RoleContainer && !table.IsFramework(id) && !table.IsLibrary(id):
		return closureType
	case table.Role(id) == snapshot.RoleContainer:
		return containerType
	case table.IsFramework(id):
		return frameworkType
	case table.IsLibrary(id):
		return libraryType
	}
	return applicationType
}

// below returns the ancestry of an object that a parent holds.
func (l ancestry) below(parent Holder, class typeClass) ancestry {
	if class == closureType && parent.Field == 0 {
		class = containerType
	}
	switch class {
	case arrayType:
	case closureType:
		l.direct, l.directIsLibrary, l.distant = Holder{}, false, parent
	case containerType:
		if !l.directIsLibrary {
			l.direct, l.distant = Holder{}, cmp.Or(l.direct, l.distant)
		}
	case stateMachineType, libraryType:
		l.direct, l.directIsLibrary, l.pool, l.distant = parent, class == libraryType, Holder{}, Holder{}
	case frameworkType, poolType:
		l.direct, l.directIsLibrary, l.pool, l.distant = parent, false, Holder{}, Holder{}
		l.passed, l.frameworks = min(l.passed+1, belowFirstHolder+1), min(l.frameworks+1, 2)
		if class == poolType {
			l.pool, l.passed = parent, belowFirstHolder+1
		}
	case applicationType:
		outer := l.holders[:l.count]
		if l.passed > betweenHolders {
			outer = nil
		}
		// The links of a list or a tree are one holder.
		if len(outer) > 0 && outer[0].Type == parent.Type {
			outer = outer[1:]
		}
		next := ancestry{holders: [mostHolders]Holder{parent}, frameworks: l.frameworks}
		next.count = 1 + uint8(copy(next.holders[1:], outer))
		return next
	}
	return l
}

func (l ancestry) custody(owner names.OwnerRef, table *names.Table) *Custody {
	c := &Custody{Owner: owner, OwnerTells: !l.ownerIsAccident(owner, table)}
	switch {
	case l.count > 0 && l.passed <= belowFirstHolder:
		c.Holders = slices.Clone(l.holders[:l.count])
	case l.pool.Type != 0:
		c.Holders, c.ByFramework, c.InPool = []Holder{l.pool}, true, true
	case l.direct.Type != 0:
		c.Holders, c.ByFramework = []Holder{l.direct}, true
	case !c.OwnerTells && table.Role(l.distant.Type) == snapshot.RoleContainer:
		c.Holders, c.ByFramework = []Holder{l.distant}, true
	default:
		c.Within = l.distant
	}
	return c
}

// ownerIsAccident recognizes a framework's static where a trace gives only the
// field's name: the path from it leads through the framework's own objects. One
// such object is enough for a name in the style of the framework's private fields.
func (l ancestry) ownerIsAccident(owner names.OwnerRef, table *names.Table) bool {
	if !owner.Is(snapshot.OwnerStatic) {
		return false
	}
	return table.IsFrameworkSymbol(owner.Symbol) || l.frameworks > 1 || l.frameworks == 1 && looksPrivate(table.Owner(owner).Name)
}
