package live

import (
	"regexp"
	"strings"
)

// A program is what a command line runs.
type program struct {
	name string // of its assembly or executable, without the extension
	sdk  bool
}

var (
	// inSDK matches a path inside an installed SDK.
	inSDK = regexp.MustCompile(`(^|[/\\])sdk[/\\]\d+\.\d+\.\d+[^/\\]*[/\\]`)
	// toolName matches the build tools, which may also come from packages.
	toolName  = regexp.MustCompile(`(?i)^(MSBuild|VBCSCompiler|csc|vbc|fsc|rzc|vstest\.console|datacollector)$`)
	extension = regexp.MustCompile(`(?i)\.(dll|exe)$`)
	argument  = regexp.MustCompile(`"[^"]*"|\S+`)
)

func programOf(args []string) program {
	if len(args) == 0 {
		return program{name: "unknown"}
	}
	path := args[0]
	if baseName(path) == "dotnet" {
		if path = assemblyOf(args[1:]); path == "" {
			return program{name: "dotnet", sdk: true} // run, test, build and the like
		}
	}
	name := baseName(path)
	return program{name, toolName.MatchString(name) || inSDK.MatchString(path) && !strings.HasPrefix(name, "testhost")}
}

// assemblyOf returns what the dotnet host is asked to run, or "" for a command of the SDK.
func assemblyOf(args []string) string {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "exec":
		case strings.HasPrefix(arg, "--"):
			i++ // each of the host's options has a value
		case extension.MatchString(arg):
			return arg
		default:
			return ""
		}
	}
	return ""
}

func baseName(path string) string {
	return extension.ReplaceAllString(path[strings.LastIndexAny(path, `/\`)+1:], "")
}

// answersTo reports whether a user who gave this name meant the program. With no
// name, any program will do that is not the SDK's.
func (p program) answersTo(name string) bool {
	if name == "" {
		return !p.sdk
	}
	return strings.EqualFold(p.name, baseName(name))
}

func splitCommandLine(line string) []string {
	args := argument.FindAllString(line, -1)
	for i, arg := range args {
		args[i] = strings.Trim(arg, `"`)
	}
	return args
}
