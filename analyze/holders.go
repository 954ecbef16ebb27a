package analyze

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// A Holder is an object that says what the objects below it are for: no array, no
// collection's insides, no closure and no task.
type Holder struct {
	Type string `json:"type"`
	// Field is the one by which the path leaves the holder, if that is known.
	Field *string `json:"field"`
}

func newHolder(holder retain.Holder, table *names.Table) Holder {
	return Holder{table.Type(holder.Type), optional(table.Label(holder.Field))}
}

// HeldBy says what some objects are for, and what keeps them alive.
type HeldBy struct {
	// Holders is nearest first. It is empty if only containers lie between the owner and
	// the objects, or if the producer does not mark its types.
	Holders []Holder `json:"holders"`
	// Owner is nil if there are holders, and the owner is only an accident of the framework.
	Owner *Owner `json:"owner"`
}

func newHeldBy(c *retain.Custody, table *names.Table) HeldBy {
	holders := c.Holders
	if !c.OwnerTells && c.Within.Type != 0 {
		holders = []retain.Holder{c.Within}
	}
	// With no object of the application's on the path, its static is the only clue.
	onlyClue := (len(c.Holders) == 0 || c.ByFramework) && !retain.SeemsFrameworks(c.Owner, table)
	held := HeldBy{Holders: []Holder{}, Owner: onlyIf(c.OwnerTells || onlyClue || len(holders) == 0, newOwner(table.Owner(c.Owner)))}
	for _, holder := range holders {
		held.Holders = append(held.Holders, newHolder(holder, table))
	}
	return held
}

// A Frame is one call on a stack.
type Frame struct {
	Method string `json:"method"`
	// File is a name without folders. It and Line need the program's symbols.
	File *string `json:"file"`
	Line *int    `json:"line"`
}

func newFrames(frames []names.Frame) []Frame {
	all := make([]Frame, len(frames))
	for i, f := range frames {
		all[i] = Frame{f.Method, optional(f.File), onlyIf(f.Line != 0, int(f.Line))}
	}
	return all
}

// A Stack is where a pin was made: its site, and the application's frames above that.
type Stack struct {
	Frames []Frame `json:"frames"`
}

// stacksByCall describes each call once, since a million pins may share it.
func stacksByCall(list pins.List) map[*pins.Call]Stack {
	stacks := make(map[*pins.Call]Stack)
	for _, p := range list {
		if p.HasSite() && stacks[p.Call].Frames == nil {
			stacks[p.Call] = Stack{newFrames(p.Call.ApplicationFrames())}
		}
	}
	return stacks
}

// stacksOn returns the different stacks of some pins on one object.
func (h *Heap) stacksOn(list pins.List) []Stack {
	if len(list) == 1 && list[0].HasSite() {
		return []Stack{h.stacks()[list[0].Call]}
	}
	calls, _ := group.By(list.Where((*pins.Pin).HasSite), func(p *pins.Pin) *pins.Call { return p.Call })
	stacks := make([]Stack, len(calls))
	for i, call := range calls {
		stacks[i] = h.stacks()[call]
	}
	return stacks
}

// commonHolders returns the holders that more than half of some pins have, nearest
// first, and whether all of them do.
func commonHolders(list pins.List, table *names.Table) (holders []Holder, all bool) {
	holders, all = []Holder{}, true
	for rest := list; ; {
		depth := len(holders)
		held := rest.Where(func(p *pins.Pin) bool { return depth < len(p.On.Holders) })
		_, parts := group.By(held, func(p *pins.Pin) string { return table.Type(p.On.Holders[depth].Type) })
		if len(parts) == 0 {
			return holders, all
		}
		rest = largest(parts)
		if 2*len(rest) <= len(list) {
			return holders, all
		}
		holders = append(holders, newHolder(sharedHolder(rest, depth), table))
		all = all && (len(rest) == len(list) || depth > 1)
	}
}

// sharedHolder returns the holder that some pins have at one depth. It has a field only
// if all the pins whose field is known agree on it.
func sharedHolder(list pins.List, depth int) retain.Holder {
	shared := list[0].On.Holders[depth]
	for _, p := range list {
		field := p.On.Holders[depth].Field
		shared.Field = cmp.Or(shared.Field, field)
		if field != 0 && field != shared.Field {
			return retain.Holder{Type: shared.Type}
		}
	}
	return shared
}

// commonStack returns the commonest path of the pins that have a site. If they come
// from several sources, it returns only the frames that those share.
func commonStack(list pins.List, history *pins.History) []Frame {
	var common []names.Frame
	for i, source := range list.Where((*pins.Pin).HasSite).BySource() {
		_, byCall := group.By(source, func(p *pins.Pin) *pins.Call { return p.Call })
		_, byPath := group.By(byCall, func(same pins.List) string { return fmt.Sprint(history.PathOf(same[0])) })
		path := history.PathOf(largest(lists.Map(byPath, func(calls []pins.List) pins.List { return slices.Concat(calls...) }))[0])
		if i == 0 {
			common = path
		}
		shared := 0
		for shared < min(len(common), len(path)) && common[shared].Method == path[shared].Method {
			shared++
		}
		common = common[:shared]
	}
	return newFrames(common)
}

func largest(parts []pins.List) pins.List {
	return slices.MaxFunc(parts, func(a, b pins.List) int { return cmp.Compare(len(a), len(b)) })
}
