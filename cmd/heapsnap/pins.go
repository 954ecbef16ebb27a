package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
)

func (a *app) pinsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pins FILE",
		Short: "Group or list the pinned objects, the costliest first",
		Long: `Shows the application's live pinned objects, ranked by the bytes they trap.
Without --by they are grouped by kind, type, and site and caller, or holder and
owner where no site was recorded. The runtime's own pins, and pinned garbage,
are counted apart.`,
		Example: `  heapsnap pins app.heapsnap --by site,type
  heapsnap pins my.image --list --where literal`,
		Args: wantArgs(1, 1),
	}
	var by keysFlag
	cmd.Flags().Var(&by, "by", "group by these keys: type, kind, site, owner, space, size, age, thread, holder, caller")
	completeWith(cmd, "by", func(*cobra.Command) (names []string) {
		for _, key := range analyze.Keys() {
			names = append(names, string(key))
		}
		return names
	})
	list := cmd.Flags().Bool("list", false, "list each object")
	where := addWhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *list && len(by.keys) > 0 {
			return errors.New("--list and --by do not go together; choose one")
		}
		heap, err := a.load(cmd.Context(), args[0], analyze.NoHistory)
		if err != nil {
			return err
		}
		if *list {
			pins := heap.Pins(where.all)
			return a.conclude(pins.Status, report.PinList(a.output(), pins))
		}
		groups := heap.Groups(where.all, by.keys...)
		return a.conclude(groups.Status, report.PinGroups(a.output(), groups))
	}
	return cmd
}

// keysFlag is the value of --by. Repeated flags add up.
type keysFlag struct {
	text string
	keys []analyze.Key
}

func (f *keysFlag) Type() string   { return "KEY,..." }
func (f *keysFlag) String() string { return f.text }

func (f *keysFlag) Set(text string) (err error) {
	if f.text != "" {
		text = f.text + "," + text
	}
	f.text = text
	f.keys, err = analyze.ParseKeys(text)
	return err
}
