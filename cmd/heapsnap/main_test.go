package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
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
// $TESTDATA, and the reference captures in $SHARED if the condition [shared]
// holds. "exits N ARGS..." runs heapsnap and checks its exit code, and
// "sketch TEXT FILE" makes a .heapsnap file from a heaptest.Sketch.
func TestScripts(t *testing.T) {
	shared := heaptest.Repo(t, "..", "shared", "captures")
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", heaptest.Repo(t, "testdata"))
			env.Setenv("SHARED", shared)
			return nil
		},
		Condition: func(condition string) (bool, error) {
			_, err := os.Stat(shared)
			return condition == "shared" && err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "sketch": scriptSketch},
	})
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
