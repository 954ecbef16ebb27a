package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/verify"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Problem is a fault in a heap, or as a Warning an oddity or a fault that is
// not proven. What does not apply, or is not known, is nil.
type Problem struct {
	Kind     string   `json:"kind"`
	Severity Severity `json:"severity"`
	// Address is the object or block at fault, or where a bad root points.
	Address snapshot.Address `json:"address"`
	Summary string           `json:"summary"`
	// SummaryHasAddress means that Summary says where the problem is.
	SummaryHasAddress bool `json:"-"`

	Block  *snapshot.Address `json:"block"`
	Space  *string           `json:"space"`
	Object *snapshot.Address `json:"object"`
	Type   *string           `json:"type"`
	Field  *string           `json:"field"`
	Root   *Owner            `json:"root"`
	Target *snapshot.Address `json:"target"` // of a reference, a root or a move

	// Pinned, Holder and Owner describe an object at which the producer found damage,
	// such as a buffer that was overrun.
	Pinned *bool   `json:"pinned"`
	Holder *Holder `json:"holder"`
	Owner  *Owner  `json:"owner"`
	// OwnerTells is false for an owner that is only an accident of the framework.
	OwnerTells bool `json:"-"`

	// Snapshot and LastSnapshot are the first and last that show the problem.
	Snapshot     *int `json:"snapshot"`
	LastSnapshot *int `json:"last_snapshot"`
	// Time is that of the event that shows it.
	Time *time.Duration `json:"time"`
	// Call is the foreign call that was left with a stale address.
	Call *Happening `json:"call"`
	// PinStack is where the pin that was ignored was made, from its site outwards.
	PinStack []string `json:"pin_stack"`
}

// A ProblemCount is how often one kind of problem was seen. A problem that stays
// counts once in each snapshot.
type ProblemCount struct {
	Kind     string   `json:"kind"`
	Severity Severity `json:"severity"`
	Count    uint64   `json:"count"`
	// Unlisted is the part of Count that is in no Problem.
	Unlisted uint64 `json:"unlisted"`
}

func faultSeverity(warning bool) Severity {
	if warning {
		return SeverityWarning
	}
	return SeverityError
}

func problemsOf(found *verify.Result) []Problem {
	problems := make([]Problem, len(found.Faults))
	for i, fault := range found.Faults {
		problems[i] = newProblem(fault, found.Names, found.Summary.Origin)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(b.Severity.rank(), a.Severity.rank()) })
	return problems
}

func problemCounts(found *verify.Result) []ProblemCount {
	counts := make([]ProblemCount, len(found.Counts))
	for i, c := range found.Counts {
		counts[i] = ProblemCount{Kind: c.Kind, Severity: faultSeverity(c.Warning), Count: c.Count, Unlisted: c.Unlisted}
	}
	slices.SortStableFunc(counts, func(a, b ProblemCount) int { return cmp.Compare(b.Severity.rank(), a.Severity.rank()) })
	return counts
}

func newProblem(f *verify.Fault, table *names.Table, origin snapshot.Origin) Problem {
	p := Problem{
		Kind: f.Kind(), Severity: faultSeverity(f.Warning()), Address: f.Address, Field: optional(table.Label(f.Label)),
		Summary: f.Sentence(table), SummaryHasAddress: f.SaysAddress(),
		Block: onlyIf(f.InBlock, f.Block), Object: onlyIf(f.IsObject, f.Address), Target: onlyIf(f.HasTarget, f.Target),
		Space: onlyIf(f.Space != 0, table.SpaceName(f.Space)), Type: onlyIf(f.Type != 0, table.Type(f.Type)),
		Root: onlyIf(f.Root.Kind != "", newOwner(table.Owner(f.Root))),
	}
	if f.Snapshot > 0 {
		p.Snapshot, p.LastSnapshot = &f.Snapshot, &f.LastSnapshot
	} else {
		p.Time = timeOf(origin, f.Time)
	}
	if k := f.Keeping; k != nil {
		p.Pinned, p.Owner = &k.Pinned, onlyIf(k.Owner.Kind != "", newOwner(table.Owner(k.Owner)))
		p.OwnerTells = k.OwnerTells
		if len(k.Holders) > 0 {
			p.Holder = new(newHolder(k.Holders[0], table))
		}
	}
	if f.Call != nil {
		p.Call = new(newHappening(*f.Call, table, origin))
	}
	if f.PinStack != 0 {
		p.PinStack = table.Frames(f.PinStack)
	}
	return p
}
