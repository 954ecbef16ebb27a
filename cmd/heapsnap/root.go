package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the linker in release builds.
var version string

const rootHelp = `heapsnap says what is pinned in a heap, who pinned it, what keeps it alive, what
it costs and what to fix first.

FILE is a .heapsnap recording, a .NET .nettrace, .gcdump or dump, a Mono .mlpd or
a Pharo, Squeak or Cuis image: plain, compressed, in an archive, or - for
standard input. FILE@N is its Nth snapshot, FILE@-1 its last, and ARCHIVE::member
a file in an archive.

Exit codes: 0 done; 1 over budget or corrupt; 2 wrong usage or unreadable input;
3 the answer rests on incomplete input.`

// Help lists the commands in the order in which they are added. The setting is
// global, so it is made once and not for each root command.
func init() { cobra.EnableCommandSorting = false }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "heapsnap",
		Short: "Find the pinned objects that hold memory open",
		Long:  rootHelp,
		Example: `  heapsnap analyze my.image
  heapsnap record dotnet --pid 1234 -o app.heapsnap && heapsnap analyze app.heapsnap`,
		Version:       releaseVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			unmaskStdinSpecs(cmd, args)
			return a.checkFormat(cmd)
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(usageError)
	a.addCommonFlags(root)

	addGroup(root, "Diagnose a heap:",
		a.analyzeCommand(),
		a.pinsCommand(),
		a.fragCommand(),
		a.pathsCommand(),
		a.leaksCommand(),
		a.topCommand(),
		a.showCommand(),
		a.timelineCommand(),
	)
	addGroup(root, "Compare and gate:",
		a.diffCommand(),
		a.checkCommand(),
		a.verifyCommand(),
	)
	addGroup(root, "Make and convert files:",
		a.recordCommand(),
		a.infoCommand(),
		a.dumpCommand(),
		a.convertCommand(),
		a.exportCommand(),
		a.unpinCommand(),
	)
	requireSubcommand(root, "command")
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// requireSubcommand makes a missing or unknown subcommand wrong usage.
func requireSubcommand(parent *cobra.Command, noun string) {
	parent.SuggestionsMinimumDistance = 2
	parent.Args = cobra.ArbitraryArgs
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			cmd.SetOut(cmd.ErrOrStderr())
			if err := cmd.Help(); err != nil {
				return err
			}
			return exitUsage
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			return fmt.Errorf("unknown %s %q; did you mean %s?", noun, args[0], strings.Join(near, " or "))
		}
		return usageError(cmd, fmt.Errorf("unknown %s %q", noun, args[0]))
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

// wantArgs accepts between least and most arguments.
func wantArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

func releaseVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
