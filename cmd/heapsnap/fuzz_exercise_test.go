package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"hash/crc32"
	"io"
	"path/filepath"
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// everyReport reaches every analysis. Each reads standard input.
var everyReport = [][]string{
	{"analyze"},
	{"pins"},
	{"pins", "--by", "type,kind,site,owner,space,size,age,thread"},
	{"pins", "--list"},
	{"frag", "--unpin", "all"},
	{"frag", "--unpin", "size>40"},
	{"paths"},
	{"paths", "--all", "--where", "size>16"},
	{"leaks"},
	{"top"},
	{"top", "--by", "holder"},
	{"top", "--where", "size>16"},
	{"top", "--drop", "owner~a", "--drop", "size>40"},
	{"paths", "--all", "--every-owner", "--where", "size>40"},
	{"timeline"},
	{"diff"},
	{"check"},
	{"check", "--max", "pinned_objects=0", "--max", "trapped_bytes=1", "--max", "pin_age=1s", "--max", "orphan_pins=0", "--max", "pinned_literals=0"},
	{"verify"},
	{"verify", "--scope", "roots"},
	{"info"},
	{"dump"},
}

// everyOutput needs a place to write.
var everyOutput = [][]string{
	{"convert"},
	{"export", "--to", "pprof"},
	{"export", "--to", "parquet"},
	{"unpin", "--where", "all"},
}

func fuzzing() bool { return flag.Lookup("test.fuzz").Value.String() != "" }

// choicesToTry is all of them in a test, and one that the input picks while fuzzing.
func choicesToTry(input []byte, choices ...string) []string {
	if !fuzzing() {
		return choices
	}
	return []string{choices[crc32.ChecksumIEEE(input)%uint32(len(choices))]}
}

// exercise takes an input through every command and format. To keep up its pace,
// the fuzzer takes each input through just one, which the input picks.
func exercise(t *testing.T, input []byte) {
	if !fuzzing() && checkOutcome(t, input, "text", "verify", "-").code == exitUsage {
		return
	}
	commands := slices.Concat(everyReport, everyOutput)
	picked := int(crc32.ChecksumIEEE(input)>>8) % len(commands)
	root := commandTree()
	for i, args := range commands {
		if fuzzing() && i != picked {
			continue
		}
		command, _, err := root.Find(args)
		if err != nil || command == root {
			t.Fatalf("there is no command %q", args[0])
		}
		args = append(slices.Clip(args), "-")
		if i >= len(everyReport) {
			checkOutcome(t, input, "text", append(args, "-o", filepath.Join(t.TempDir(), "out"))...)
			continue
		}
		for _, format := range choicesToTry(input, formatsOf(command)...) {
			checkOutcome(t, input, format, args...)
		}
	}
}

// commandTree is only for looking commands up. Cobra's Find is not safe for concurrent
// use, so only the fuzzer, which has a process for each worker, shares one.
func commandTree() *cobra.Command {
	if !fuzzing() {
		return new(app).rootCommand()
	}
	return sharedTree()
}

var sharedTree = sync.OnceValue(func() *cobra.Command { return new(app).rootCommand() })

const (
	smallInput = 1 << 20
	memoryCap  = 256 << 20
	// hangAfter only turns a hang into a stack trace.
	hangAfter = time.Minute
)

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// checkOutcome runs a command, and checks what must hold whatever its input.
func checkOutcome(t *testing.T, input []byte, format string, args ...string) outcome {
	t.Helper()
	name := strings.Join(args, " ") + " --format " + format
	defer time.AfterFunc(hangAfter, func() { panic(name + " hangs") }).Stop()
	var stdout, stderr strings.Builder
	a := &app{stdin: bytes.NewReader(input), stdout: &stdout, stderr: &stderr}
	defer a.pending.discard(func() {})
	root := a.rootCommand()
	root.SetArgs(append([]string{"--format", format}, args...))
	before := allocated()
	code := a.exitCodeOf(root.ExecuteContext(t.Context())) // on this goroutine, where the fuzzer sees a panic
	if used := allocated() - before; used > memoryCap && len(input) < smallInput {
		t.Fatalf("%s allocated %d MiB for %d bytes", name, used>>20, len(input))
	}
	got := outcome{stdout.String(), stderr.String(), code}
	if err := cmp.Or(got.flaw(format), got.badFigure(input, args)); err != nil {
		t.Fatalf("%s: %v\n%.4000s\n%.2000s", name, err, got.stdout, got.stderr)
	}
	return got
}

// No size is near 2^63 unless a difference went below zero.
var wrappedSize = regexp.MustCompile(`bytes": (\d{20}|9\d{18})`)

func (o outcome) flaw(format string) error {
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	switch all := o.stdout + o.stderr; {
	case !utf8.ValidString(all) || strings.ContainsFunc(all, isControl):
		return errors.New("the output has control characters, or is not UTF-8")
	case o.code == exitUsage && strings.Count(o.stderr, "\n") != 1:
		return errors.New("the error is not one line")
	case o.code == exitUsage:
		return nil
	case o.code == exitIncomplete && o.stderr == "":
		return errors.New("nothing says why the answer is incomplete")
	case format == "json" && !json.Valid([]byte(o.stdout)):
		return errors.New("the output is not JSON")
	case format == "junit":
		return wellFormed(o.stdout)
	}
	return nil
}

// badFigure looks for faulty arithmetic, and passes over what only echoes the input.
func (o outcome) badFigure(input []byte, args []string) error {
	for _, bad := range []string{"%!d(", "%!s(", "%!(", "NaN%", "NaN B", "+Inf"} {
		if strings.Contains(o.stdout+o.stderr, bad) && !bytes.Contains(input, []byte(bad)) && !strings.Contains(strings.Join(args, " "), bad) {
			return errors.New("a value is badly formatted: " + bad)
		}
	}
	if size := wrappedSize.FindString(o.stdout); size != "" && args[0] != "dump" {
		return errors.New("a size has wrapped around: " + size)
	}
	return nil
}

func wellFormed(document string) error {
	for decoder := xml.NewDecoder(strings.NewReader(document)); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
