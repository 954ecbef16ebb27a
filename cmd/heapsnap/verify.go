package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a heap for corruption, and find the call that caused it",
		Long: `Checks every snapshot and the events between them, or with FILE@N one snapshot.
If a snapshot is corrupt, names the last good one, and the foreign calls and
marks between the two.

Scopes:
  roots   stacks, handles and the runtime's own slots point at objects (quick)
  spaces  objects lie in their blocks, aligned and apart; references land on
          objects; types are known; remembered sets and the runtime's totals agree
  all     both, and the events: nothing pinned or lent to a call moved or died,
          every unpin has its pin, and no block was freed twice

Verdicts: ok (exit 0); corrupt, when the heap is wrong (exit 1); incomplete, when
the input is cut off or damaged, lost events or has no snapshot (exit 3).`,
		Example: `  heapsnap verify crash.heapsnap
  heapsnap verify --scope roots my.image`,
		Args: wantArgs(1, 1),
	}
	scope := scopeFlag(analyze.ScopeAll)
	cmd.Flags().Var(&scope, "scope", "what to check: all, spaces or roots")
	complete(cmd, "scope", string(analyze.ScopeAll), string(analyze.ScopeSpaces), string(analyze.ScopeRoots))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withInput(args[0], func(in *source.Input) error { return a.verify(cmd.Context(), in, analyze.Scope(scope)) })
	}
	return cmd
}

func (a *app) verify(ctx context.Context, in *source.Input, scope analyze.Scope) error {
	result, err := analyze.Verify(ctx, a.guarded(in, in.Snapshot), analyze.VerifyOptions{Scope: scope, Snapshot: in.Snapshot})
	if err != nil {
		return withName(in, err)
	}
	err = unlessPipeClosed(report.Verification(a.output(), result))
	err = a.conclude(result.Status, err)
	if result.Verdict == analyze.SoundnessCorrupt && (err == nil || errors.Is(err, exitIncomplete)) {
		return exitFailed
	}
	return err
}

// scopeFlag is the value of --scope.
type scopeFlag analyze.Scope

func (s *scopeFlag) Type() string   { return "SCOPE" }
func (s *scopeFlag) String() string { return string(*s) }

func (s *scopeFlag) Set(text string) error {
	if scope := analyze.Scope(text); scope != analyze.ScopeAll && scope != analyze.ScopeSpaces && scope != analyze.ScopeRoots {
		return errors.New("want all, spaces or roots")
	}
	*s = scopeFlag(text)
	return nil
}
