package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/words"
)

// extraFormat is the annotation that names a command's format beyond the three
// that all have.
const extraFormat = "extra-format"

func (a *app) addCommonFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar((*string)(&a.format), "format", string(render.Text), "`FORMAT` of the results: text, json, markdown, html (analyze, diff) or junit (check)")
	flags.Var(&a.top, "top", "show the first `N` rows of each list; 0 shows all")
	flags.BoolVar(&a.noValues, "no-values", false, "leave out string previews and command lines")
	flags.StringArrayVar(&a.library, "library", nil, "pass over the types and methods that start with `PREFIX`, as over the framework; may be repeated")
	flags.Var(&a.nurserySize, "nursery-size", "the `SIZE` of a Mono nursery, which its log does not record")
	flags.Var(&a.assemblies, "assemblies", "a `FOLDER` with the .dll files of a dumped .NET process, if the dump lacks their names; may be repeated")
	completeWith(root, "format", formatsOf)
}

func formatsOf(cmd *cobra.Command) []string {
	formats := []string{string(render.Text), string(render.JSON), string(render.Markdown)}
	if extra := cmd.Annotations[extraFormat]; extra != "" {
		formats = append(formats, extra)
	}
	return formats
}

func (a *app) checkFormat(cmd *cobra.Command) error {
	if formats := formatsOf(cmd); !slices.Contains(formats, string(a.format)) {
		return fmt.Errorf("%s has no format %q; use %s", cmd.Name(), a.format, words.Or(formats))
	}
	return nil
}

// complete offers a flag's values to the shell.
func complete(cmd *cobra.Command, flag string, values ...string) {
	completeWith(cmd, flag, func(*cobra.Command) []string { return values })
}

func completeWith(cmd *cobra.Command, flag string, values func(*cobra.Command) []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(running *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return values(running), cobra.ShellCompDirectiveNoFileComp
	}))
}

// addOutputFlag adds -o. Commands that write through writeFile or record refuse
// an empty path there.
func addOutputFlag(cmd *cobra.Command, path *string, usage string) {
	cmd.Flags().StringVarP(path, "output", "o", "", usage)
}

// rowLimit is the value of --top.
type rowLimit struct {
	rows int
	set  bool
}

func (l *rowLimit) Type() string { return "N" }

func (l *rowLimit) String() string {
	if !l.set {
		return ""
	}
	return strconv.Itoa(l.rows)
}

func (l *rowLimit) Set(text string) error {
	var rows count
	if rows.Set(text) != nil || rows < 0 {
		return errors.New("want a number of rows, or 0 for all")
	}
	l.rows, l.set = int(rows), true
	return nil
}

// byteSize is a flag's value such as 8MiB.
type byteSize uint64

func (s *byteSize) Type() string   { return "SIZE" }
func (s *byteSize) String() string { return strconv.FormatUint(uint64(*s), 10) }

func (s *byteSize) Set(text string) error {
	bytes, err := words.ParseSize(text)
	*s = byteSize(bytes)
	return err
}

// folders is a flag that may be repeated, and whose values must be folders.
type folders []string

func (f *folders) Set(text string) error {
	if info, err := os.Stat(text); err != nil || !info.IsDir() {
		return errors.New("there is no such folder")
	}
	*f = append(*f, text)
	return nil
}

func (f *folders) String() string { return strings.Join(*f, ", ") }
func (f *folders) Type() string   { return "folder" }

// megabytes is a size whose unit may be left out, and is then the MiB.
type megabytes uint32

func (m *megabytes) Type() string   { return "SIZE" }
func (m *megabytes) String() string { return strconv.FormatUint(uint64(*m), 10) }

func (m *megabytes) Set(text string) error {
	const mebibyte = 1 << 20
	var plain count
	if plain.Set(text) == nil && plain >= 0 && uint64(plain) <= math.MaxUint32 {
		*m = megabytes(plain)
		return nil
	}
	bytes, err := words.ParseSize(text)
	*m = megabytes(min((bytes+mebibyte-1)/mebibyte, math.MaxUint32))
	return err
}

// count is a flag's value such as 1,000.
type count int

func (c *count) Type() string   { return "N" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }

func (c *count) Set(text string) error {
	if n, err := strconv.Atoi(text); err == nil { // with a sign, which the command judges
		*c = count(n)
		return nil
	}
	n, err := words.ParseCount(text)
	*c = count(min(n, math.MaxInt))
	return err
}

// duration is a flag's value such as 30s or "1.5 h".
type duration time.Duration

func (d *duration) Type() string { return "D" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which the help takes for no default
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	value, err := words.ParseDuration(text)
	*d = duration(value)
	return err
}
