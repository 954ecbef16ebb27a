package live_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

const linesProgram = "System.Lines"

// copyOfLines returns a folder with the program of testdata/workloads/lines, which the test may change.
func copyOfLines(t *testing.T) string {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(dotnettest.Build(t, "lines"))); err != nil {
		t.Fatal(err)
	}
	return folder
}

func linesCommand(t *testing.T, r dotnettest.Runtime, folder string) *exec.Cmd {
	command := exec.Command(r.Host(t), filepath.Join(folder, linesProgram+".dll"))
	command.Env = r.Env(t)
	return command
}

// recordSteps attaches, and returns a capture in which the program has done some steps.
func recordSteps(t *testing.T, p *dotnettest.Process, steps ...string) (c *heaptest.Capture, output []string) {
	c = record(t, p, source.DotnetOptions{PinStacks: true}, func() { output = p.Do(steps...) })
	return c, output
}

// ownFrames returns the frames of a stack that are not the framework's.
func ownFrames(c *heaptest.Capture, stack snapshot.StackID) (frames []snapshot.Symbol) {
	for _, id := range c.Stacks[stack] {
		if frame := c.Symbols[id]; !frame.Framework {
			frames = append(frames, frame)
		}
	}
	return frames
}

func placeOf(frame snapshot.Symbol) string { return fmt.Sprintf("%s:%d", frame.File, frame.Line) }

// A ledgerPin is a pin's recorded frames, and the lines that the compiler gave them.
type ledgerPin struct {
	frames []snapshot.Symbol
	lines  []string
}

func ledgerPins(t *testing.T, c *heaptest.Capture, ledger []string) (pins []ledgerPin) {
	stacks := make(map[string]snapshot.StackID)
	for _, event := range c.EventsOf(snapshot.EventPin) {
		stacks[strconv.FormatUint(event.Handle, 10)] = event.Stack
	}
	for _, entry := range ledger {
		words := strings.Fields(entry)
		pins = append(pins, ledgerPin{ownFrames(c, stacks[words[1]]), words[2:]})
	}
	if len(pins) < 20 {
		t.Fatalf("the ledger is %q", ledger)
	}
	return pins
}

func (p ledgerPin) startsWith(lines []string) bool {
	return slices.EqualFunc(p.frames[:min(len(p.frames), len(lines))], lines, func(frame snapshot.Symbol, line string) bool {
		return placeOf(frame) == "Lines.cs:"+line
	})
}

// checkLines holds each pin against the ledger. Those in the undecided methods may lack their line.
func checkLines(t *testing.T, c *heaptest.Capture, ledger []string, undecided ...string) {
	t.Helper()
	// The IL does not show what a delegate or an interface calls, so if the JIT inlines that, its frame stays lost.
	indirect := []string{
		dotnettest.Place(t, "lines/Lines.cs", "Pinned), invocation)"), dotnettest.Place(t, "lines/Lines.cs", "Pinned), loop)"),
	}
	// A frame in a finally block shows only where the block was entered from, which fits both pins of its method.
	inFinally := dotnettest.Place(t, "lines/Lines.cs", "Kept = new Buffer(Here());")
	for _, pin := range ledgerPins(t, c, ledger) {
		isInFinally := len(pin.lines) > 1 && "Lines.cs:"+pin.lines[1] == inFinally
		if pin.startsWith([]string{"0"}) && (isInFinally || slices.Contains(undecided, pin.frames[0].Text)) {
			continue
		}
		mayBeLost := slices.Contains(indirect, "Lines.cs:"+pin.lines[0])
		if right := pin.startsWith(pin.lines) || mayBeLost && pin.startsWith(pin.lines[1:]); !right {
			t.Errorf("the pin at the lines %v has the frames %+v", pin.lines, pin.frames)
		}
	}
}

func countRestored(c *heaptest.Capture) (count int) {
	for _, symbol := range c.Symbols {
		if symbol.Line > 0 && symbol.Address == 0 {
			count++
		}
	}
	return count
}

func TestLinesAtEveryTier(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		for name, test := range map[string]struct {
			before, during []string
			setting        string
		}{
			"optimized midway": {nil, []string{"round", "heat", "round"}, "DOTNET_TieredCompilation=1"},
			// The JIT has then seen no pin take its slow path, and has moved that away.
			"optimized before": {[]string{"heat"}, []string{"round"}, "DOTNET_TieredCompilation=1"},
			"without tiers":    {nil, []string{"round"}, "DOTNET_TieredCompilation=0"},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				command := linesCommand(t, r, dotnettest.Build(t, "lines"))
				command.Env = append(command.Env, test.setting)
				p := dotnettest.Spawn(t, command).Ready()
				p.Do(test.before...)
				c, ledger := recordSteps(t, p, test.during...)
				checkLines(t, c, ledger)
				if countRestored(c) == 0 {
					t.Error("the JIT has inlined nothing, so the test shows too little")
				}
				if own := c.Marks["System.Lines.Buffer"]; own.ID == 0 || own.Framework || c.Marks["System.Lines.Program+Step"].Role != snapshot.RoleContainer {
					t.Errorf("the program's own types are %+v and %+v", own, c.Marks["System.Lines.Program+Step"])
				}
			})
		}
	})
}

// The program ends without a snapshot, so its methods are named only as it exits.
func TestLinesOfALaunchedProgram(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		var output strings.Builder
		command := linesCommand(t, r, dotnettest.Build(t, "lines"))
		command.Stdin, command.Stdout = strings.NewReader("round\n"), &output
		run, err := source.StartDotnet(command, "")
		if err != nil {
			t.Fatal(err)
		}
		defer run.Close()
		c := heaptest.NewCapture()
		if err := run.Record(t.Context(), c, source.DotnetOptions{PinStacks: true, After: time.Hour}); err != nil {
			t.Fatal(err)
		}
		run.Wait(t.Context())
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		// The machine code is gone by then, and only it tells two optimized pins of a method apart.
		checkLines(t, c, lines[1:len(lines)-1], linesProgram+".Program.LongLoop")
	})
}

func TestLinesOfAProcessThatSeesOtherFiles(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--mount", "true").Run() != nil {
		heaptest.Skip(t, "unshare is missing, or is not permitted")
	}
	// Where the process sees its own PDB, we see a wrong one.
	folder := t.TempDir()
	otherPDB := heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "metadata", "Lister.pdb"))
	if err := os.WriteFile(filepath.Join(folder, linesProgram+".pdb"), otherPDB, 0o600); err != nil {
		t.Fatal(err)
	}
	inner := linesCommand(t, dotnettest.Net10, folder)
	const script = `mount --bind "$0" "$1" && shift && exec "$@"`
	command := exec.Command("unshare", append([]string{"--mount", "sh", "-c", script, dotnettest.Build(t, "lines"), folder}, inner.Args...)...)
	command.Env = inner.Env
	c, ledger := recordSteps(t, dotnettest.Spawn(t, command).Ready(), "round")
	checkLines(t, c, ledger)
}

func TestLinesOfAProgramInASingleFile(t *testing.T) {
	t.Parallel()
	const project = `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
		<OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework><DebugType>embedded</DebugType>
		<PublishSingleFile>true</PublishSingleFile><SelfContained>false</SelfContained>
		<EnableSingleFileAnalyzer>false</EnableSingleFileAnalyzer><NuGetAudit>false</NuGetAudit>
	</PropertyGroup></Project>`
	r, folder := dotnettest.Net10, t.TempDir()
	source := heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "workloads", "lines", "Lines.cs"))
	for name, text := range map[string][]byte{"App.csproj": []byte(project), "Lines.cs": source} {
		if err := os.WriteFile(filepath.Join(folder, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := append(r.Env(t), "DOTNET_ROOT="+filepath.Dir(r.Host(t)))
	// With an empty folder as its source of packages, the SDK needs no network.
	publish := exec.Command(r.Host(t), "publish", "--disable-build-servers", "--source", t.TempDir(), "-o", "out")
	publish.Dir, publish.Env = folder, env
	if output, err := publish.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	command := exec.Command(filepath.Join(folder, "out", "App"))
	command.Env = env
	c, ledger := recordSteps(t, dotnettest.Spawn(t, command).Ready(), "round")
	checkLines(t, c, ledger)
}

func TestAPDBThatIsMissingOrWrongCostsOnlyTheLines(t *testing.T) {
	t.Parallel()
	otherPDB := heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "metadata", "Lister.pdb"))
	for name, test := range map[string]struct {
		change func(pdb string) error
		noted  bool
	}{
		"missing":       {os.Remove, false},
		"another build": {func(pdb string) error { return os.WriteFile(pdb, otherPDB, 0o600) }, true},
		"cut off":       {func(pdb string) error { return os.Truncate(pdb, 300) }, false},
		"a pipe":        {func(pdb string) error { return exec.Command("sh", "-c", `rm "$0" && mkfifo "$0"`, pdb).Run() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := copyOfLines(t)
			if err := test.change(filepath.Join(folder, linesProgram+".pdb")); err != nil {
				t.Fatal(err)
			}
			c, ledger := recordSteps(t, dotnettest.Spawn(t, linesCommand(t, dotnettest.Net10, folder)).Ready(), "round")
			for _, pin := range ledgerPins(t, c, ledger) {
				if site := pin.frames[0]; !strings.HasPrefix(site.Text, linesProgram) || site.File != "" || site.Line != 0 {
					t.Errorf("the site is %+v", site)
				}
			}
			if hasNote(c, linesProgram+".pdb is from another build") != test.noted {
				t.Errorf("the notes are %v", c.Notes)
			}
		})
	}
}

func TestLinesOfTheServiceAndItsLibrary(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		at := func(file, code string) string { return dotnettest.Place(t, "kestrel/"+file, code) }
		p := r.StartService(t, "load:300", "early-return", "careless-caller")
		c, _ := recordSteps(t, p, "load:300")
		got := make(map[string]int)
		for _, pin := range c.Heaps[1].Pins {
			if frames := ownFrames(c, pin.Stack); pin.Kind == snapshot.PinHandle && len(frames) > 1 {
				got[fmt.Sprint(frames[0].Text, " ", placeOf(frames[0]), " < ", placeOf(frames[1]))]++
			}
		}
		ledger := p.ServiceLedger()
		palettes := "Gallery.Uploads.Decode " + at("Photos.cs", "GCHandle.Alloc(palette") + " < " + at("Photos.cs", "!Decode(")
		thumbnails := "Imaging.PinnedImage..ctor " + at("Imaging.cs", "GCHandle.Alloc(pixels") + " < " + at("Photos.cs", "thumbnail = new")
		if len(got) != 2 || got[palettes] != ledger.Palettes || got[thumbnails] != ledger.Thumbnails {
			t.Errorf("the pins are %v, want %+v at %s and %s", got, ledger, palettes, thumbnails)
		}
		pool := map[int]string{8: "System.Buffers", 10: "Microsoft.AspNetCore"}[r.Version] + ".PinnedBlockMemoryPool"
		if c.Marks[pool].Role != snapshot.RolePool {
			t.Errorf("Kestrel's pool is %+v", c.Marks[pool])
		}
	})
}
