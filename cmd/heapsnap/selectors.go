package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
)

const selectorHelp = `A SELECTOR is terms joined by " and ":
  all, literal, orphan
  type=System.Byte[]   site~OpenSocket (contains)   owner!=Cache   kind=handle
  holder=Shop.Session   caller~Render   stack~Upload (any frame)
  'size>4KiB'   'age>10s'   address=0x7f00a8   space=gen2   thread~worker`

var selectorStarts = []string{
	"all", "literal", "orphan", "kind=handle", "kind=stack", "kind=flag", "kind=pinned-heap",
	"type=", "site=", "caller=", "stack~", "holder=", "owner=", "space=", "thread=", "address=",
}

// selectorFlag is a flag that may be repeated, and is parsed as it is set.
type selectorFlag struct {
	each []analyze.Selector
	all  analyze.Selector // holds where each does
	raw  []string
}

func (f *selectorFlag) Type() string   { return "SELECTOR" }
func (f *selectorFlag) String() string { return "" }

func (f *selectorFlag) Set(text string) error {
	selector, err := analyze.ParseSelector(text)
	if err != nil {
		return err
	}
	f.each, f.raw = append(f.each, selector), append(f.raw, text)
	f.all, err = analyze.ParseSelector(f.raw...)
	return err
}

func addSelectorFlag(cmd *cobra.Command, name, usage string) *selectorFlag {
	flag := new(selectorFlag)
	cmd.Flags().Var(flag, name, usage)
	complete(cmd, name, selectorStarts...)
	if !strings.HasSuffix(cmd.Long, selectorHelp) {
		cmd.Long += "\n\n" + selectorHelp
	}
	return flag
}

func addWhereFlag(cmd *cobra.Command) *selectorFlag {
	return addSelectorFlag(cmd, "where", "only the pins that match; repeated, all must hold")
}
