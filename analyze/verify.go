package analyze

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Scope says what Verify checks.
type Scope string

// The scopes.
const (
	ScopeAll    Scope = "all"    // spaces, roots and events
	ScopeSpaces Scope = "spaces" // blocks, objects, references, types and totals
	ScopeRoots  Scope = "roots"  // stacks, handles and the runtime's own slots
)

// VerifyOptions say what Verify checks.
type VerifyOptions struct {
	// Scope is ScopeAll if empty.
	Scope Scope
	// Snapshot is the one snapshot to check, from 1 or from -1 for the last. Zero
	// is every snapshot, and the events.
	Snapshot int
}

// A Soundness is the verdict of Verify.
type Soundness string

// The verdicts.
const (
	SoundnessOK         Soundness = "ok"
	SoundnessCorrupt    Soundness = "corrupt"    // the heap is wrong
	SoundnessIncomplete Soundness = "incomplete" // the capture is, and what is left of it proves nothing
)

// A Verification says whether a heap is sound.
type Verification struct {
	Status
	Verdict        Soundness `json:"verdict"`
	Scope          Scope     `json:"scope"`
	Runtime        string    `json:"runtime"`
	RuntimeDetails string    `json:"runtime_details"`
	// Problems has the errors first, each in the order of discovery.
	Problems []Problem `json:"problems"`
	// Counts has the true number of each kind, also where Problems is capped.
	Counts []ProblemCount `json:"counts"`
	// Culprit is nil unless a snapshot is corrupt and something came before it.
	Culprit   *Onset             `json:"culprit"`
	Snapshots []VerifiedSnapshot `json:"snapshots"`
	// Events is how many were checked, or nil if they are out of scope.
	Events *uint64 `json:"events"`
	// NotChecked names the checks in scope that the input has no data for.
	NotChecked []string `json:"not_checked"`
}

// A VerifiedSnapshot is the verdict on one snapshot. An incomplete one is not checked.
type VerifiedSnapshot struct {
	SnapshotRef
	Verdict Soundness `json:"verdict"`
	Objects uint64    `json:"objects"`
	Errors  uint64    `json:"errors"`
}

// Verify checks a stream's snapshots and events in one pass. It holds one
// snapshot at a time, and of the events only the open pins, blocks and calls.
func Verify(ctx context.Context, stream snapshot.Stream, options VerifyOptions) (*Verification, error) {
	v := &verifier{
		scope: cmp.Or(options.Scope, ScopeAll), wanted: options.Snapshot, names: newNames(), summary: new(snapshot.Summary),
		ledger: newLedger(), calls: newCallLog(), namelessTypes: make(map[snapshot.TypeID]sighting),
	}
	if v.scope != ScopeAll && v.scope != ScopeSpaces && v.scope != ScopeRoots {
		return nil, fmt.Errorf("there is no scope %q; use %s, %s or %s", v.scope, ScopeAll, ScopeSpaces, ScopeRoots)
	}
	if v.scope == ScopeAll && v.wanted == 0 {
		v.events = newEventChecker(v.ledger, v.calls)
	}
	if err := v.read(ctx, stream); err != nil {
		return nil, err
	}
	status := lossStatus(v.summary)
	if err := v.auditChosen(); err != nil && status.Complete {
		return nil, err
	} else if err != nil {
		status.warn("%v", err)
	}
	v.judge(&status)
	return v.result(status), nil
}

// read passes over the parts that are out of scope, if an index says where they are.
func (v *verifier) read(ctx context.Context, stream snapshot.Stream) error {
	if indexed, ok := stream.(snapshot.IndexedStream); ok && v.wanted != 0 {
		if index, ok := indexed.Index(); ok {
			if number, _ := choose(index.Snapshots, v.wanted); number > 0 {
				v.wanted = number
				return indexed.SendSelection(ctx, v, snapshot.Selection{Snapshots: []int{number}})
			}
		}
	}
	return stream.Send(ctx, v)
}

func (v *verifier) auditChosen() error {
	if v.wanted == 0 {
		return nil
	}
	number, err := choose(v.summary.Snapshots, v.wanted)
	if number > 0 {
		v.audit(v.held[0])
	}
	return err
}

// judge adds the state of the snapshots to the status. Lost events count only
// where events are checked.
func (v *verifier) judge(status *Status) {
	if len(v.audits) == 0 || v.events != nil && len(v.summary.Losses) > 0 {
		status.Complete = false
	}
	if len(v.summary.Snapshots) == 0 {
		status.warn("%s", strings.Join(append([]string{"the input has no heap snapshot."}, notesOn(v.summary, snapshot.TopicSnapshots)...), " "))
	}
	for _, a := range v.audits {
		if status.Complete = status.Complete && a.whole; !a.whole && len(status.Warnings) < 2*maxLossWarnings {
			status.warn("snapshot %d is incomplete, and was not checked: %s", a.number, v.summary.Snapshots[a.number-1].Incomplete)
		}
	}
}

func (v *verifier) result(status Status) *Verification {
	subject := (&Heap{contents: new(stage), summary: v.summary}).Subject()
	result := &Verification{
		Status: status, Verdict: SoundnessOK, Scope: v.scope, Runtime: subject.Runtime, RuntimeDetails: subject.RuntimeDetails,
		Snapshots: make([]VerifiedSnapshot, len(v.audits)),
	}
	if v.events != nil {
		v.events.finish()
		result.Events = &v.events.checked
	}
	v.settleTypes()
	result.Problems, result.Counts = v.ledger.problems(v.names, v.summary.Origin, v.doubted)
	result.NotChecked = v.notChecked()
	for i, a := range v.audits {
		result.Snapshots[i] = v.verdictOn(a)
	}
	switch {
	case slices.ContainsFunc(result.Counts, func(c ProblemCount) bool { return c.Severity == SeverityError }):
		if result.Verdict = SoundnessCorrupt; v.wanted == 0 {
			result.Culprit = v.culprit()
		}
	case !status.Complete:
		result.Verdict = SoundnessIncomplete
	}
	return result
}

// settleTypes reports the types that never got a name, unless a loss explains that.
func (v *verifier) settleTypes() {
	if len(v.summary.Losses) > 0 {
		return
	}
	for _, a := range v.audits {
		for _, nameless := range a.nameless {
			if !v.names.knowsType(nameless.typ) {
				first := v.namelessTypes[nameless.typ]
				first.snapshot = a.number
				v.ledger.add(first, "has a type that is not defined")
				v.ledger.addUnlisted(unknownType, nameless.objects-1)
				a.errors += nameless.objects
			}
		}
	}
}

func (v *verifier) notChecked() []string {
	texts := []string{}
	for _, gap := range auditGaps {
		if slices.ContainsFunc(v.audits, func(a *audit) bool { return a.gaps&gap.gap != 0 }) {
			texts = append(texts, gap.text)
		}
	}
	if v.events != nil {
		texts = append(texts, v.events.notChecked(v.summary)...)
	} else if v.scope == ScopeAll {
		texts = append(texts, "events, since one snapshot was chosen")
	}
	return texts
}
