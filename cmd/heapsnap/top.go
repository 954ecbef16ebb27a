package main

import (
	"errors"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/internal/words"
)

func (a *app) topCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top FILE",
		Short: "Show where the bytes are, and what letting go would free",
		Long: `Sums up all objects by type and by owner, pinned or not, and lists those that
retain most. What several owners hold is shown as shared by them.

An object retains itself and all that would be collected without it. A weak
reference keeps nothing, and an object with a pinned handle is kept by that too.
The table of dominators leaves out an object that retains little but the next
one. JSON has those too, and lists the 200 largest unless --top says otherwise;
its dominators_left_out counts the rest.

--drop predicts what a full collection would free. With only owner terms, those
owners let go, as a variable does that is set to null. With any other selector,
the objects that match go. The tables are then of what would be freed.`,
		Example: `  heapsnap top my.image
  heapsnap top app.heapsnap --by holder --where type=System.String
  heapsnap top my.image --drop owner=Sessions --drop owner=Callbacks`,
		Args: wantArgs(1, 1),
	}
	var by topKey
	cmd.Flags().Var(&by, "by", "show one table: by type, owner or holder")
	complete(cmd, "by", topKeys...)
	where := addSelectorFlag(cmd, "where", "only the live objects that match; repeated, all must hold")
	drop := addSelectorFlag(cmd, "drop", "predict what is freed without these owners or objects; repeated, they add up")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.needsDominators = true
		heap, err := a.load(cmd.Context(), args[0], analyze.NoHistory)
		if err != nil {
			return err
		}
		options := analyze.TopOptions{Where: where.all, Drop: drop.each, By: analyze.Key(by), Rows: a.dominatorsWanted()}
		result, err := heap.TopOf(cmd.Context(), options)
		if err != nil {
			return err
		}
		return a.conclude(result.Status, report.Top(a.output(), result, options.By))
	}
	return cmd
}

// topKey is the value of top's --by.
type topKey string

var topKeys = []string{"type", "owner", "holder"}

func (k *topKey) Type() string   { return "KEY" }
func (k *topKey) String() string { return string(*k) }

func (k *topKey) Set(text string) error {
	if !slices.Contains(topKeys, text) {
		return errors.New("want " + words.Or(topKeys))
	}
	*k = topKey(text)
	return nil
}

// dominatorsWanted bounds a list that would otherwise have every live object. It
// allows for the rows that a table leaves out.
func (a *app) dominatorsWanted() int {
	const usual, perRow = 200, 10
	if a.top.set && a.top.rows == 0 {
		return math.MaxInt
	}
	return max(usual, perRow*min(a.top.rows, math.MaxInt/perRow))
}
