package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/internal/words"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// namedFinding is the part of a finding's JSON that says whose fault it is.
type namedFinding struct {
	Kind, Severity, Selector, Command string
	Objects, Pins, Bytes              uint64
	Growth                            []uint64
	Holders                           []struct{ Type string }
	Stack                             []struct {
		Method, File string
		Line         int
	}
}

type namedDiagnosis struct {
	Verdict  string
	Findings []namedFinding
}

// suggestedSelector returns the selector in a finding's command, which is its last word.
func suggestedSelector(t *testing.T, command string) string {
	t.Helper()
	start := max(strings.LastIndex(command, " --where "), strings.LastIndex(command, " --unpin ")) + len(" --where ")
	word := command[start:]
	selector := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(word, "'"), "'"), `'\''`, "'")
	if words.Shell(selector) != word {
		t.Fatalf("cannot read the selector of %s", command)
	}
	return selector
}

// checkSelectors holds every finding of a capture to its suggested command.
func checkSelectors(t *testing.T, spec string) (checked int) {
	t.Helper()
	type chosen struct {
		Totals struct{ Objects, Pins, Bytes uint64 }
	}
	code := heapsnap("leaks", spec).code
	if code == exitUsage {
		return 0
	}
	for _, f := range runJSON[namedDiagnosis](t, code, "leaks", spec).Findings {
		if f.Pins == 0 {
			continue
		}
		for _, where := range slices.Compact([]string{f.Selector, suggestedSelector(t, f.Command)}) {
			if got := runJSON[chosen](t, code, "pins", spec, "--where", where).Totals; got.Pins != f.Pins || got.Objects != f.Objects || got.Bytes != f.Bytes {
				t.Errorf("%s: %s chooses %+v, but its %s has %d pins", spec, where, got, f.Kind, f.Pins)
			}
		}
		checked++
	}
	return checked
}

func TestEveryFindingSuggestsExactlyItsPins(t *testing.T) {
	for name, folder := range map[string]func(*testing.T) string{
		"testdata": func(t *testing.T) string { return heaptest.Repo(t, "testdata") },
		"captures": func(t *testing.T) string { return heaptest.Shared(t) },
		"cases":    func(t *testing.T) string { return heaptest.Case(t) },
	} {
		t.Run(name, func(t *testing.T) {
			checked := 0
			for _, pattern := range []string{"*/*.zst", "*/*.mlpd", "*/*.heapsnap", "*/*/*.heapsnap"} {
				paths, _ := filepath.Glob(filepath.Join(folder(t), pattern))
				for _, path := range paths {
					if filepath.Base(filepath.Dir(path)) != "oversized" {
						checked += checkSelectors(t, path)
					}
				}
			}
			if checked < 10 {
				t.Errorf("only %d findings were checked", checked)
			}
		})
	}
}

// firstScreen is the start of what analyze prints, as one line.
func firstScreen(args ...string) string {
	const height = 50
	lines := strings.Split(heapsnap(append([]string{"analyze"}, args...)...).stdout, "\n")
	return strings.Join(strings.Fields(strings.Join(lines[:min(len(lines), height)], " ")), " ")
}

// The right answers are the programs' own.
func TestServiceCasesNameTheApplicationsCode(t *testing.T) {
	for file, want := range map[string]struct {
		findings []string
		says     []string
	}{
		"service/healthy":      {nil, []string{"No pin trouble"}},
		"service/library-leak": {[]string{"scattered-pins 2485 []"}, []string{"each held by an Acme.Native.PinnedBuffer of a Shop.Session"}},
		"service/growth-no-stacks": {
			// The library has 64 more pins that are meant to stay, and in the second snapshot one in use.
			[]string{"growing-pins 742 [357 507 742]", "growing-pins 722 [349 504 722]", "finalizer-pins 827 [764 329 827]"},
			[]string{"Shop.Session", "Acme.Native.ZHandle"}},
		"service/safehandle": {[]string{"finalizer-pins 1031 [129 989 96 1017 1031]"},
			[]string{"only by the finalizer of Acme.Native.ZHandle", "called by lambda in Shop.P.Main"}},
		"service/idle-pool":       {[]string{"large-pool 5663 []"}, []string{"Kestrel's pool", "94%", "All of it is idle", "MaxConcurrentConnections"}},
		"service/two-callers":     {[]string{"orphan-pin 500 []", "orphan-pin 50 []"}, []string{"pinned in Streams.Probe", "Streams.Peek"}},
		"service/finalizer":       {[]string{"finalizer-pins 997 []"}, []string{"Dispose each Chunk"}},
		"service/same-names":      {[]string{"scattered-pins 130 []", "scattered-pins 7 []"}, []string{"Leaf<string>"}},
		"service/windows-sockets": {[]string{"scattered-pins 300 []"}, []string{"Chat.Connection", "I/O that is still pending", "one pool"}},
		"mono/nursery-leak":       {[]string{"growing-pins 816 [496 603 710 816]"}, []string{"77% of the 4.19 MB nursery", "from Srv.Serve"}},
	} {
		t.Run(file, func(t *testing.T) {
			path := heaptest.Case(t, file+".heapsnap")
			var got []string
			for _, f := range runJSON[namedDiagnosis](t, exitDone, "leaks", path).Findings {
				if f.Pins > 0 {
					got = append(got, fmt.Sprint(f.Kind, " ", f.Objects, " ", f.Growth))
				}
			}
			if !slices.Equal(got, want.findings) {
				t.Errorf("got %q, want %q", got, want.findings)
			}
			screen := firstScreen(path)
			for _, text := range want.says {
				if !strings.Contains(screen, text) {
					t.Errorf("the first screen lacks %q: %s", text, screen)
				}
			}
			for _, text := range []string{"s_registeredContexts", "s_engines", "MoveNext", "DisplayClass", "`1"} {
				if strings.Contains(screen, text) {
					t.Errorf("the first screen has %q: %s", text, screen)
				}
			}
		})
	}
}

func TestLibraryPassesOverAWrapper(t *testing.T) {
	path := heaptest.Case(t, "service", "library-leak.heapsnap")
	found := runJSON[namedDiagnosis](t, exitDone, "leaks", path, "--library", "Acme.Native").Findings[0]
	if found.Holders[0].Type != "Shop.Session" || !strings.HasSuffix(found.Command, " --library Acme.Native") {
		t.Errorf("got %+v", found)
	}
	// With the wrapper passed over, no pin has it as a holder, so the ignore takes out none.
	const ignore = "[[ignore]]\nwhere = \"holder~Acme\"\nreason = \"A test.\"\n"
	for budget, want := range map[string]exitCode{ignore: exitDone, "library = [\"Acme.Native\"]\n" + ignore: exitFailed} {
		if got := heapsnap("check", path, "--budget", savedAs(t, "budget.toml", []byte(budget))); got.code != want {
			t.Errorf("%s: %+v", budget, got)
		}
	}
}
