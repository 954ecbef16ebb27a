package verify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A rule is a kind of problem. Traits may come late, so they are applied at the end.
type rule struct {
	kind    string
	warning bool
	needs   snapshot.Traits // without all of these, it is no problem
	excuse  snapshot.Traits // with any of these, it is only a warning
}

func (r rule) warningIf(unsure bool) rule {
	r.warning = r.warning || unsure
	return r
}

// A Fault is a problem whose names may not have arrived yet.
type Fault struct {
	faultKey
	// Snapshot and LastSnapshot are the first and last that show it, or 0 for an event.
	Snapshot, LastSnapshot int
	Time                   time.Duration

	InBlock, IsObject, HasTarget bool
	Block                        snapshot.Address
	Space                        snapshot.SpaceID
	Type                         snapshot.TypeID
	Call                         *Call
	PinStack                     snapshot.StackID
	Keeping                      *Keeping // nil unless it is known

	predicate string // what is wrong, as the rest of a sentence about the subject
}

// A faultKey recognizes a fault in a later snapshot.
type faultKey struct {
	Address, Target snapshot.Address
	Label           snapshot.Label
	Root            names.OwnerRef

	rule rule
	// statement is a whole sentence, which needs no subject.
	statement string
}

// Kind returns the name of the rule that was broken.
func (f *Fault) Kind() string { return f.rule.kind }

// Warning reports whether the fault is only an oddity, or is not proven.
func (f *Fault) Warning() bool { return f.rule.warning }

// SaysAddress reports whether Sentence gives the fault's address. A producer's own
// text may or may not.
func (f *Fault) SaysAddress() bool {
	return f.statement == "" || strings.Contains(f.statement, f.Address.String())
}

// Sentence says what is wrong.
func (f *Fault) Sentence(table *names.Table) string {
	if f.statement != "" {
		return f.statement
	}
	subject := "block " + f.Address.String()
	switch {
	case f.Root.Kind != "":
		subject = strings.TrimSpace(fmt.Sprintf("the %s root %s", f.Root.Kind, table.Owner(f.Root).Name))
	case f.Type != 0:
		subject = fmt.Sprintf("the %s at %s", table.Type(f.Type), f.Address)
	case f.IsObject:
		subject = "the object at " + f.Address.String()
	}
	if field := table.Label(f.Label); field != "" {
		subject = fmt.Sprintf("field %s of %s", field, subject)
	}
	if f.Call != nil {
		return fmt.Sprintf("%s %s %s", subject, f.predicate, cmp.Or(table.Symbol(f.Call.Name), "a foreign call"))
	}
	return subject + " " + f.predicate
}

// A Count is how often one kind of fault was seen, and how many are not listed.
type Count struct {
	Kind            string
	Warning         bool
	Count, Unlisted uint64
}

// The caps on listed problems. Errors and warnings do not compete for room.
const (
	maxListedOfKind     = graph.MaxDangling
	maxListedOfSeverity = 5 * maxListedOfKind
)

// A faultLog lists the first problems of each kind, and counts them all.
type faultLog struct {
	listed  []*Fault
	byKey   map[faultKey]*Fault
	rules   []rule // in the order of discovery
	tallies map[rule]*ruleTally
	rows    map[bool]int // by whether they are warnings
}

type ruleTally struct {
	count, unlisted uint64
	rows            int
}

func newFaultLog() *faultLog {
	return &faultLog{byKey: make(map[faultKey]*Fault), tallies: make(map[rule]*ruleTally), rows: make(map[bool]int)}
}

func (l *faultLog) tally(r rule) *ruleTally {
	if l.tallies[r] == nil {
		l.rules, l.tallies[r] = append(l.rules, r), new(ruleTally)
	}
	return l.tallies[r]
}

func (l *faultLog) add(fault Fault, predicate string, args ...any) {
	t := l.tally(fault.rule)
	t.count++
	if earlier := l.byKey[fault.faultKey]; earlier != nil && earlier.LastSnapshot < fault.Snapshot {
		earlier.LastSnapshot = fault.Snapshot
		return
	}
	if t.rows == maxListedOfKind || l.rows[fault.rule.warning] == maxListedOfSeverity {
		t.unlisted++
		return
	}
	t.rows++
	l.rows[fault.rule.warning]++
	row := new(fault)
	row.LastSnapshot, row.predicate = fault.Snapshot, fmt.Sprintf(predicate, args...)
	l.listed, l.byKey[fault.faultKey] = append(l.listed, row), row
}

func (l *faultLog) addUnlisted(r rule, n uint64) {
	if n > 0 {
		t := l.tally(r)
		t.count += n
		t.unlisted += n
	}
}

// settle applies the stream's traits to the rules, now that all are known. Nothing
// in a doubted input is more than a warning.
func (l *faultLog) settle(traits snapshot.Traits, doubted bool) (faults []*Fault, counts []Count) {
	settled := func(r rule) rule { return r.warningIf(doubted || traits&r.excuse != 0) }
	for _, fault := range l.listed {
		if traits.Has(fault.rule.needs) {
			fault.rule = settled(fault.rule)
			faults = append(faults, fault)
		}
	}
	rows := make(map[Count]int) // several rules may share a kind
	for _, r := range l.rules {
		if !traits.Has(r.needs) {
			continue
		}
		key := Count{Kind: r.kind, Warning: settled(r).warning}
		if _, seen := rows[key]; !seen {
			rows[key], counts = len(counts), append(counts, key)
		}
		counts[rows[key]].Count += l.tallies[r].count
		counts[rows[key]].Unlisted += l.tallies[r].unlisted
	}
	return faults, counts
}
