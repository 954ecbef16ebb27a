package mono

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// Mono adds this variable's words to its arguments, also when a script starts it.
	optionsVariable = "MONO_ENV_OPTIONS"
	logExtension    = ".mlpd"
)

// addProfiler makes every Mono that the command starts write a log into dir.
func addProfiler(command *exec.Cmd, dir string, onDemand bool) error {
	inherited := variable(command, optionsVariable)
	loadsProfiler := func(word string) bool { return strings.HasPrefix(word, "--profile=log") }
	if slices.ContainsFunc(command.Args, loadsProfiler) || strings.Contains(inherited, "--profile=log") {
		return errors.New("the command already turns on Mono's log profiler; leave out --profile=log, or analyze the log that it writes")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if dir = filepath.ToSlash(dir); strings.ContainsAny(dir, `'"\%`) {
		return fmt.Errorf("the Mono profiler cannot write to %s; set TMPDIR to a path without quotes, backslashes or %%", dir)
	}
	heapshots := "heapshot"
	if onDemand {
		heapshots = "heapshot=ondemand,heapshot-on-shutdown"
	}
	// Mono takes off the single quotes, and the profiler the double ones. %p is the pid.
	profile := fmt.Sprintf(`'--profile=log:nodefaults,%s,gchandle,gcmove,output="%s/%%p%s"'`, heapshots, dir, logExtension)
	command.Env = append(command.Environ(), optionsVariable+"="+strings.TrimSpace(inherited+" "+profile))
	return nil
}

func variable(command *exec.Cmd, name string) string {
	for _, entry := range slices.Backward(command.Environ()) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// NurserySizeOf returns the nursery-size that a command's environment or arguments
// set, or 0.
func NurserySizeOf(command *exec.Cmd) uint64 {
	parameters := variable(command, "MONO_GC_PARAMS")
	for _, word := range slices.Concat(strings.Fields(variable(command, optionsVariable)), command.Args) {
		if more, ok := strings.CutPrefix(word, "--gc-params="); ok {
			parameters += "," + more
		}
	}
	var size uint64
	for parameter := range strings.SplitSeq(parameters, ",") {
		if text, ok := strings.CutPrefix(parameter, "nursery-size="); ok {
			size = parseGCSize(text)
		}
	}
	if (Options{NurserySize: size}).Validate() != nil {
		return 0 // Mono ignores it too
	}
	return size
}

// parseGCSize reads a size as SGen does, such as "64m". It returns 0 for anything else.
func parseGCSize(text string) uint64 {
	shift := 0
	if unit := strings.IndexAny(text, "kmgKMG"); unit >= 0 && unit == len(text)-1 {
		text, shift = text[:unit], 10*(1+strings.Index("kmg", strings.ToLower(text[unit:])))
	}
	number, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0
	}
	return number << shift
}
