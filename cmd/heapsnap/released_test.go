package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestReleasedCommandsAndFlagsStillExist(t *testing.T) {
	requireReleased(t, "commands.txt", commandsAndFlags(new(app).rootCommand()))
}

// requireReleased fails for each line of a release's frozen list that is not
// among the present ones.
func requireReleased(t *testing.T, list string, present []string) {
	t.Helper()
	paths, err := filepath.Glob(heaptest.Repo(t, "testdata", "compat", "*", "api", list))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no release has a list %s: %v", list, err)
	}
	for _, path := range paths {
		for line := range strings.Lines(string(heaptest.ReadFile(t, path))) {
			if released := strings.TrimSpace(line); !slices.Contains(present, released) {
				t.Errorf("%q was released, and is gone", released)
			}
		}
	}
}

// commandsAndFlags lists a command, each spelling of each flag that it takes,
// and the same for the commands below it. A flag that needs a value ends in "=".
func commandsAndFlags(command *cobra.Command) []string {
	// Cobra adds these only when a command runs.
	if !command.HasParent() {
		command.InitDefaultHelpCmd()
		command.InitDefaultCompletionCmd()
	}
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()

	path := command.CommandPath()
	lines := []string{path}
	addFlag := func(flag *pflag.Flag) {
		value := ""
		if flag.NoOptDefVal == "" {
			value = "="
		}
		lines = append(lines, path+" --"+flag.Name+value)
		if flag.Shorthand != "" {
			lines = append(lines, path+" -"+flag.Shorthand+value)
		}
	}
	command.LocalFlags().VisitAll(addFlag)
	command.InheritedFlags().VisitAll(addFlag)
	for _, below := range command.Commands() {
		lines = append(lines, commandsAndFlags(below)...)
	}
	return lines
}
