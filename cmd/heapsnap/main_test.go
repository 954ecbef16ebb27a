package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var update = flag.Bool("update", false, "rewrite the expected output in golden files and scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"heapsnap": main})
}

// TestScripts runs testdata/script. Scripts find the project's captures in
// $TESTDATA, and have three commands of their own:
//
//   - "exits N ARGS..." runs heapsnap and checks its exit code.
//   - "sketch TEXT FILE" makes a .heapsnap file from a heaptest.Sketch.
//   - "needs WHAT" skips the rest of the script if something is missing, and has
//     make test list it. WHAT is "shared" for the reference captures, which are
//     then in $SHARED, "cases" for those in $CASES, or the name of a program.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", heaptest.Repo(t, "testdata"))
			env.Setenv("MSYSTEM", "MSYS") // scripts expect the quotes of a POSIX shell, also on Windows
			env.Values[scriptTest{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "sketch": scriptSketch, "needs": scriptNeeds},
	})
}

// scriptTest is the key under which a script keeps its own test.
type scriptTest struct{}

func scriptNeeds(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value(scriptTest{}).(testing.TB)
	switch what := args[0]; what {
	case "shared":
		ts.Setenv("SHARED", heaptest.Shared(t))
	case "cases":
		ts.Setenv("CASES", heaptest.Case(t))
	default:
		if _, err := exec.LookPath(what); err != nil {
			heaptest.Missing(t, what)
		}
	}
}

// A script that stops early would pass as if all of it had run.
func TestNoScriptEndsEarlyInSilence(t *testing.T) {
	endsEarly := regexp.MustCompile(`(?m)^(\[.*\] +)*(stop|skip)\b|^\[!?exec:.*`)
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, script := range scripts {
		commands, _, _ := strings.Cut(string(heaptest.ReadFile(t, script)), "\n-- ")
		if line := endsEarly.FindString(commands); line != "" {
			t.Errorf(`%s has %q; write "needs WHAT", so that make test lists the skip`, script, line)
		}
	}
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if failed, ok := ts.Exec("heapsnap", args[1:]...).(interface{ ExitCode() int }); ok {
		got = failed.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

func scriptSketch(ts *testscript.TestScript, _ bool, args []string) {
	file, err := heaptest.Sketch(ts.ReadFile(args[0]))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), file, 0o666))
}

// An outcome is what a command printed, and how it ended.
type outcome struct {
	stdout, stderr string
	code           exitCode
}

// heapsnap runs a command in this process.
func heapsnap(args ...string) outcome { return heapsnapWithInput(nil, args...) }

func heapsnapWithInput(stdin []byte, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := (&app{stdin: bytes.NewReader(stdin), stdout: &stdout, stderr: &stderr}).run(args)
	return outcome{stdout.String(), stderr.String(), code}
}

// runJSON runs a command with --format json, and decodes what it prints.
func runJSON[T any](t testing.TB, want exitCode, args ...string) (result T) {
	t.Helper()
	got := heapsnap(append([]string{"--format", "json"}, args...)...)
	if got.code != want {
		t.Fatalf("heapsnap %s: exit code %d, want %d\n%s", strings.Join(args, " "), got.code, want, got.stderr)
	}
	if err := json.Unmarshal([]byte(got.stdout), &result); err != nil {
		t.Fatalf("heapsnap %s: %v\n%s", strings.Join(args, " "), err, got.stdout)
	}
	return result
}
