package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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

	Block  *snapshot.Address `json:"block"`
	Space  *string           `json:"space"`
	Object *snapshot.Address `json:"object"`
	Type   *string           `json:"type"`
	Field  *string           `json:"field"`
	Root   *Owner            `json:"root"`
	Target *snapshot.Address `json:"target"` // of a reference, a root or a move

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

// A rule is a kind of problem. Traits may come late, so they are applied at the end.
type rule struct {
	kind    string
	warning bool
	needs   snapshot.Traits // or it is no problem at all
	excuse  snapshot.Traits // that makes it a warning
}

func (r rule) warningIf(unsure bool) rule {
	r.warning = r.warning || unsure
	return r
}

// A sighting is a Problem whose names may not have arrived yet.
type sighting struct {
	sightingKey
	snapshot, lastSnapshot int // 0 for an event
	time                   time.Duration
	predicate              string // what is wrong, as the rest of a sentence about the subject

	inBlock, isObject, hasTarget bool
	block                        snapshot.Address
	space                        snapshot.SpaceID
	typ                          snapshot.TypeID
	call                         *happening
	pinStack                     snapshot.StackID
}

// A sightingKey recognizes a problem in a later snapshot.
type sightingKey struct {
	rule            rule
	address, target snapshot.Address
	label           snapshot.Label
	root            holder
	// statement is a whole sentence, which needs no subject.
	statement string
}

// The caps on listed problems. Errors and warnings do not compete for room.
const (
	maxListedOfKind     = maxDangling
	maxListedOfSeverity = 5 * maxListedOfKind
)

// A ledger lists the first problems of each kind, and counts them all.
type ledger struct {
	listed  []*sighting
	byKey   map[sightingKey]*sighting
	rules   []rule // in the order of discovery
	tallies map[rule]*ruleTally
	rows    map[bool]int // by whether they are warnings
}

type ruleTally struct {
	count, unlisted uint64
	rows            int
}

func newLedger() *ledger {
	return &ledger{byKey: make(map[sightingKey]*sighting), tallies: make(map[rule]*ruleTally), rows: make(map[bool]int)}
}

func (l *ledger) tally(r rule) *ruleTally {
	if l.tallies[r] == nil {
		l.rules, l.tallies[r] = append(l.rules, r), new(ruleTally)
	}
	return l.tallies[r]
}

func (l *ledger) add(s sighting, predicate string, args ...any) {
	t := l.tally(s.rule)
	t.count++
	if earlier := l.byKey[s.sightingKey]; earlier != nil && earlier.lastSnapshot < s.snapshot {
		earlier.lastSnapshot = s.snapshot
		return
	}
	if t.rows == maxListedOfKind || l.rows[s.rule.warning] == maxListedOfSeverity {
		t.unlisted++
		return
	}
	t.rows++
	l.rows[s.rule.warning]++
	row := new(s)
	row.lastSnapshot, row.predicate = s.snapshot, fmt.Sprintf(predicate, args...)
	l.listed, l.byKey[s.sightingKey] = append(l.listed, row), row
}

func (l *ledger) addUnlisted(r rule, n uint64) {
	if n > 0 {
		t := l.tally(r)
		t.count += n
		t.unlisted += n
	}
}

// problems words the ledger. Nothing in a doubted input is more than a warning.
func (l *ledger) problems(n *names, origin snapshot.Origin, doubted bool) ([]Problem, []ProblemCount) {
	severityOf := func(r rule) Severity {
		if r.warning || doubted || origin.Traits&r.excuse != 0 {
			return SeverityWarning
		}
		return SeverityError
	}
	problems, counts := []Problem{}, []ProblemCount{}
	for _, s := range l.listed {
		if origin.Traits.Has(s.rule.needs) {
			problems = append(problems, s.problem(severityOf(s.rule), n, origin))
		}
	}
	rows := make(map[ProblemCount]int) // several rules may share a kind
	for _, r := range l.rules {
		if !origin.Traits.Has(r.needs) {
			continue
		}
		key := ProblemCount{Kind: r.kind, Severity: severityOf(r)}
		if _, seen := rows[key]; !seen {
			rows[key], counts = len(counts), append(counts, key)
		}
		counts[rows[key]].Count += l.tallies[r].count
		counts[rows[key]].Unlisted += l.tallies[r].unlisted
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(b.Severity.rank(), a.Severity.rank()) })
	slices.SortStableFunc(counts, func(a, b ProblemCount) int { return cmp.Compare(b.Severity.rank(), a.Severity.rank()) })
	return problems, counts
}

func (s *sighting) problem(severity Severity, n *names, origin snapshot.Origin) Problem {
	p := Problem{Kind: s.rule.kind, Severity: severity, Address: s.address, Field: optional(n.label(s.label))}
	if s.snapshot > 0 {
		p.Snapshot, p.LastSnapshot = &s.snapshot, &s.lastSnapshot
	} else {
		p.Time = timeOf(origin, s.time)
	}
	if s.inBlock {
		p.Block = &s.block
	}
	if s.space != 0 {
		p.Space = new(n.spaceName(s.space))
	}
	if s.isObject {
		p.Object = &s.address
	}
	if s.typ != 0 {
		p.Type = new(n.typeName(s.typ))
	}
	if s.hasTarget {
		p.Target = &s.target
	}
	if s.root.kind != "" {
		p.Root = new(n.owner(s.root))
	}
	if s.call != nil {
		p.Call = new(s.call.named(n, origin))
	}
	if s.pinStack != 0 {
		p.PinStack = n.frames(s.pinStack)
	}
	p.Summary = s.sentence(&p)
	return p
}

func (s *sighting) sentence(p *Problem) string {
	if s.statement != "" {
		return s.statement
	}
	subject := "block " + s.address.String()
	switch {
	case p.Root != nil:
		subject = strings.TrimSpace(fmt.Sprintf("the %s root %s", p.Root.Kind, p.Root.Name))
	case p.Type != nil:
		subject = fmt.Sprintf("the %s at %s", *p.Type, s.address)
	case s.isObject:
		subject = "the object at " + s.address.String()
	}
	if p.Field != nil {
		subject = fmt.Sprintf("field %s of %s", *p.Field, subject)
	}
	if p.Call != nil {
		return fmt.Sprintf("%s %s %s", subject, s.predicate, cmp.Or(p.Call.Name, "a foreign call"))
	}
	return subject + " " + s.predicate
}
