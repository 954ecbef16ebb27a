package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The flag parser would take "-@2" and "-::member", which name parts of standard
// input, for flags. So they pass through it behind a character that no real
// argument can hold.
const specMask = "\x00"

func maskStdinSpecs(args []string) []string {
	masked := slices.Clone(args)
	for i, arg := range masked {
		if strings.HasPrefix(arg, "-@") || strings.HasPrefix(arg, "-::") {
			masked[i] = specMask + arg
		}
	}
	return masked
}

// unmaskStdinSpecs restores the arguments in place, and flags such as --baseline.
func unmaskStdinSpecs(cmd *cobra.Command, args []string) {
	for i, arg := range args {
		args[i] = strings.TrimPrefix(arg, specMask)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if value, masked := strings.CutPrefix(flag.Value.String(), specMask); masked {
			_ = flag.Value.Set(value) // only flags that take any text get this far
		}
	})
}
