package dump

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
	"github.com/heapsnap/heapsnap/source/internal/memory"
)

const (
	recordInstead = "record the running process with `heapsnap record dotnet`"

	noteNoStacks  = "A dump does not say when or where a pin was made, so holders and owners stand in for sites."
	noteUseStacks = " To see who pinned, record the running process with `heapsnap record dotnet --pin-stacks`."
)

// refusal says in one line why a dump cannot be read, and what to do.
func refusal(cause error, process *memory.Process) error {
	_, otherVersion := errors.AsType[*clr.VersionError](cause)
	switch {
	case errors.Is(cause, clr.ErrNoRuntime):
		return whyNoRuntime(process)
	case errors.Is(cause, clr.ErrNoHeap):
		return errors.New("is a .NET dump without the heap; take one with `dotnet-dump collect` or `createdump --full`, " +
			"or on a crash with DOTNET_DbgMiniDumpType=4")
	case otherVersion:
		return fmt.Errorf("is a dump that cannot be read: %w; %s", cause, recordInstead)
	case errors.Is(cause, clr.ErrCollecting), errors.Is(cause, clr.ErrUnsettled):
		return fmt.Errorf("was taken in the middle of a garbage collection or an allocation: %w; take another dump, or %s",
			cause, recordInstead)
	}
	return fmt.Errorf("is a .NET dump that is damaged, or laid out in a way that heapsnap does not know: %w; take another, or %s",
		cause, recordInstead)
}

func whyNoRuntime(process *memory.Process) error {
	isMono := func(m memory.Mapping) bool {
		name := path.Base(m.Path)
		return strings.HasPrefix(name, "mono-sgen") || strings.HasPrefix(name, "libmonosgen")
	}
	switch {
	case slices.ContainsFunc(process.Mappings, isMono):
		return errors.New("is a core dump of Mono, and heapsnap reads only those of .NET (CoreCLR); " +
			"record the program with `heapsnap record mono`")
	case len(process.Mappings) == 0:
		return errors.New("is a dump that does not list its libraries, so no .NET runtime can be found in it; " +
			"take one with `dotnet-dump collect`")
	}
	program := "a program"
	if process.Program != "" {
		program = fmt.Sprintf("%q", process.Program)
	}
	if process.Windows {
		return fmt.Errorf("is a minidump of %s, which holds no .NET runtime (CoreCLR); check which process was dumped", program)
	}
	return fmt.Errorf("is a core dump of %s, which holds no .NET runtime (CoreCLR); check which process was dumped, "+
		"and dump a single-file application with `createdump --full`", program)
}

// whyNoSites leaves out the advice on Windows, where there is no --pin-stacks.
func (s *state) whyNoSites() string {
	if s.process.Windows {
		return noteNoStacks
	}
	return noteNoStacks + noteUseStacks
}

func (w *sender) sendNotes(options Options) {
	nameless := w.runtime.Nameless()
	advice := "name the folders that hold the application's and the runtime's .dll files with --assemblies"
	if len(options.Assemblies) > 0 {
		advice = "add the folders that hold them with --assemblies"
	}
	if len(nameless.Absent) > 0 {
		w.out.Note(snapshot.TopicGeneral, "some types and fields have no name, because the dump lacks "+someOf(nameless.Absent)+"; "+advice)
	}
	if len(nameless.Wrong) > 0 {
		w.out.Note(snapshot.TopicGeneral, "some types and fields have no name, because the metadata of "+someOf(nameless.Wrong)+
			" does not match the process; --assemblies must name the very builds that it ran")
	}
}

func someOf(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
