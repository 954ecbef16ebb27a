package analyze

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/verify"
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
	scope := cmp.Or(options.Scope, ScopeAll)
	if scope != ScopeAll && scope != ScopeSpaces && scope != ScopeRoots {
		return nil, fmt.Errorf("there is no scope %q; use %s, %s or %s", scope, ScopeAll, ScopeSpaces, ScopeRoots)
	}
	found, err := verify.Run(ctx, stream, verify.Options{
		Spaces: scope != ScopeRoots, Roots: scope != ScopeSpaces, Events: scope == ScopeAll && options.Snapshot == 0, Snapshot: options.Snapshot,
	})
	if err != nil {
		return nil, err
	}
	if found.NotFound != nil && lossStatus(found.Summary).Complete {
		return nil, found.NotFound
	}
	origin := found.Summary.Origin
	v := &Verification{
		Status: verifiedStatus(found), Verdict: SoundnessOK, Scope: scope, Runtime: origin.Runtime, RuntimeDetails: runtimeDetails(origin),
		Problems: problemsOf(found), Counts: problemCounts(found), Snapshots: verifiedSnapshots(found), Events: found.Events, NotChecked: found.NotChecked,
	}
	if scope == ScopeAll && options.Snapshot != 0 {
		v.NotChecked = append(v.NotChecked, "events, since one snapshot was chosen")
	}
	switch {
	case slices.ContainsFunc(v.Counts, func(c ProblemCount) bool { return c.Severity == SeverityError }):
		v.Verdict = SoundnessCorrupt
		if options.Snapshot == 0 {
			v.Culprit = onsetOf(found)
		}
	case !v.Complete:
		v.Verdict = SoundnessIncomplete
	}
	return v, nil
}

// verifiedStatus counts lost events only where events were checked.
func verifiedStatus(found *verify.Result) Status {
	summary := found.Summary
	status := lossStatus(summary)
	if found.NotFound != nil {
		status.warn("%v", found.NotFound)
	}
	if len(found.Snapshots) == 0 || found.Events != nil && len(summary.Losses) > 0 {
		status.Complete = false
	}
	if len(summary.Snapshots) == 0 {
		status.warnOfNoSnapshot(summary)
	}
	for _, s := range found.Snapshots {
		status.Complete = status.Complete && s.Whole
		if !s.Whole && len(status.Warnings) < 2*maxLossWarnings {
			status.warn("snapshot %d is incomplete, and was not checked: %s", s.Number, summary.Snapshots[s.Number-1].Incomplete)
		}
	}
	return status
}

func verifiedSnapshots(found *verify.Result) []VerifiedSnapshot {
	all := make([]VerifiedSnapshot, len(found.Snapshots))
	for i, s := range found.Snapshots {
		all[i] = VerifiedSnapshot{
			SnapshotRef: *snapshotRef(found.Summary, s.Number), Verdict: SoundnessOK, Objects: found.Summary.Snapshots[s.Number-1].Objects,
		}
		switch {
		case s.Errors > 0 && !found.Doubted:
			all[i].Verdict, all[i].Errors = SoundnessCorrupt, s.Errors
		case !s.Whole || found.Garbled:
			all[i].Verdict = SoundnessIncomplete
		}
	}
	return all
}
