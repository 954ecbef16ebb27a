package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func eachManualPage(t *testing.T, test func(t *testing.T, path, text string)) {
	pages, err := filepath.Glob(heaptest.Repo(t, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range append(pages, heaptest.Repo(t, "README.md"), heaptest.Repo(t, "CHANGELOG.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, string(heaptest.ReadFile(t, path))) })
	}
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n.*?```")
	// A prompt, and the lines up to the next.
	consoleStep = regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`\n].*\n|\n)*)")
)

// TestManualTranscripts runs the console examples of each page in order, in one
// folder. Output that ends in a line "..." need only start that way.
func TestManualTranscripts(t *testing.T) {
	eachManualPage(t, func(t *testing.T, path, text string) {
		folder := t.TempDir()
		if err := os.Symlink(heaptest.Repo(t, "testdata"), filepath.Join(folder, "testdata")); err != nil {
			heaptest.Skip(t, "symbolic links are not permitted")
		}
		rewritten := consoleBlock.ReplaceAllStringFunc(text, func(block string) string {
			return consoleStep.ReplaceAllStringFunc(block, func(step string) string {
				parts := consoleStep.FindStringSubmatch(step)
				got := transcript(t, folder, parts[1], parts[2])
				if got != parts[2] && !*update {
					t.Errorf("$ %s\nprints:\n%s\nbut the manual has:\n%s", parts[1], got, parts[2])
				}
				return "$ " + parts[1] + "\n" + got
			})
		})
		if *update && rewritten != text {
			if err := os.WriteFile(path, []byte(rewritten), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// transcript returns what a command prints, cut where the manual cuts it.
func transcript(t *testing.T, folder, command, shown string) string {
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Dir = folder
	output, _ := shell.CombinedOutput() // a failure shows in the output
	lines := strings.SplitAfter(string(output), "\n")
	if kept := strings.Count(shown, "\n") - 1; strings.HasSuffix("\n"+shown, "\n...\n") && kept < len(lines) {
		return strings.Join(lines[:kept], "") + "...\n"
	}
	return string(output)
}

// A block of C# follows a comment that names its file.
var sourceExcerpt = regexp.MustCompile("(?s)(?:<!-- (\\S+) -->\n)?```csharp\n(.*?)```")

func TestManualExcerptsAreInTheirFiles(t *testing.T) {
	eachManualPage(t, func(t *testing.T, _, text string) {
		for _, excerpt := range sourceExcerpt.FindAllStringSubmatch(text, -1) {
			file, code := excerpt[1], excerpt[2]
			if file == "" {
				t.Errorf("no comment names the file of:\n%s", code)
			} else if !strings.Contains(oneLine(string(heaptest.ReadFile(t, heaptest.Repo(t, file)))), oneLine(code)) {
				t.Errorf("%s does not have:\n%s", file, code)
			}
		}
	})
}

var (
	commandInManual = regexp.MustCompile("(?m)(?:^ *(?:\\$ |- )?|`|&& |\\| )heapsnap ([a-z][^`|&>#;\n]*)")
	fencedOrInline  = regexp.MustCompile("(?s)```(?:sh|yaml)\n.*?```|`heapsnap [^`]*`")
	flagInCommand   = regexp.MustCompile(`\s--([a-z][a-z-]*)`)
)

// TestManualCommandsExist covers the examples that cannot run here, since they
// need a user's own process or file.
func TestManualCommandsExist(t *testing.T) {
	eachManualPage(t, func(t *testing.T, _, text string) {
		code := strings.Join(fencedOrInline.FindAllString(text, -1), "\n")
		for _, match := range commandInManual.FindAllStringSubmatch(code, -1) {
			line, _, _ := strings.Cut(match[1], " -- ")
			root := new(app).rootCommand()
			root.InitDefaultCompletionCmd()
			command, _, err := root.Find(strings.Fields(line))
			if err != nil || command == root {
				t.Errorf("heapsnap %s: there is no such command", line)
				continue
			}
			command.InitDefaultHelpFlag()
			for _, flag := range flagInCommand.FindAllStringSubmatch(line, -1) {
				if command.Flag(flag[1]) == nil {
					t.Errorf("heapsnap %s: there is no flag --%s", line, flag[1])
				}
			}
		}
	})
}

var manualLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)

func TestManualLinksLeadSomewhere(t *testing.T) {
	notInAnchor := regexp.MustCompile(`[^a-z0-9 #\n-]`)
	eachManualPage(t, func(t *testing.T, path, text string) {
		for _, link := range manualLink.FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", link[0], err)
			} else if link[2] != "" {
				anchors := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(heaptest.ReadFile(t, target))), ""), " ", "-")
				if !strings.Contains(anchors, "#-"+link[2]+"\n") {
					t.Errorf("%s: there is no such heading", link[0])
				}
			}
		}
	})
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for commands := new(app).rootCommand().Commands(); len(commands) > 0; commands = commands[1:] {
		if !strings.Contains(commands[0].Example, commands[0].CommandPath()) {
			t.Errorf("%s has no example", commands[0].CommandPath())
		}
		commands = append(commands, commands[0].Commands()...)
	}
}
