package live

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/profiler"
	"github.com/heapsnap/heapsnap/source/internal/scratch"
)

var errUnseen = errors.New("the process is in a container that heapsnap cannot see into; share its process namespace")

func openMemory(pid int) (*os.File, error) {
	if pid == 0 {
		return nil, errUnseen
	}
	memory, err := os.Open(ipc.ProcOf(pid).File("mem"))
	if errors.Is(err, fs.ErrPermission) {
		return nil, errors.New("reading a process's memory needs permission to trace it; record as root, or launch the program")
	} else if err != nil {
		return nil, errors.New("the process had ended")
	}
	return memory, nil
}

const openWithoutBlocking = syscall.O_NONBLOCK

func executableOf(pid int) string {
	path, _ := os.Readlink(ipc.ProcOf(pid).File("exe")) // the command line stands in
	return path
}

// openOtherRoot opens the root folder of a process that has other mounts or another
// root than we have. It is opened early, since the process may end before its
// files are needed.
func openOtherRoot(pid int) *os.Root {
	proc := ipc.ProcOf(pid)
	if pid == 0 || sameFile(proc.File("ns", "mnt"), "/proc/self/ns/mnt") && sameFile(proc.File("root"), "/") {
		return nil
	}
	root, _ := os.OpenRoot(proc.File("root")) // without it, our own files may still be the right ones
	return root
}

func hasProfiler(pid int) bool { return strings.Contains(mapsOf(pid), "/"+profiler.FileName) }

func mapsOf(pid int) string {
	maps, _ := os.ReadFile(ipc.ProcOf(pid).File("maps"))
	return string(maps)
}

func wantsOtherProfiler(pid int) bool {
	proc := ipc.ProcOf(pid)
	return proc.Getenv("CORECLR_ENABLE_PROFILING") == "1" || proc.Getenv("DOTNET_ENABLE_PROFILING") == "1"
}

// otherSessions returns how many traces the process is writing, each of which has a
// thread beside the one that takes commands.
func otherSessions(pid int) (count int, known bool) {
	threads, _ := filepath.Glob(ipc.ProcOf(pid).File("task", "*", "comm"))
	for _, thread := range threads {
		if name, _ := os.ReadFile(thread); bytes.HasPrefix(name, []byte(".NET EventPipe")) {
			count++
		}
	}
	return count - 1, count > 0
}

const profilerFolderPrefix = "heapsnap-"

// sweepProfilers removes the libraries that killed recorders left for a process.
func sweepProfilers(pid int) {
	if pid != 0 {
		_, temp := ipc.ProcOf(pid).TempDir()
		scratch.Sweep(temp, profilerFolderPrefix+"*", profiler.FileName)
	}
}

// extractProfiler writes the library into a new folder, in the process's own
// temporary one, that only the process's user can enter. It returns the library's
// path as the process names it.
func (t *Target) extractProfiler(library []byte) (path string, err error) {
	if t.PID == 0 {
		return "", errUnseen
	}
	proc := ipc.ProcOf(t.PID)
	theirs, ours := proc.TempDir()
	temp, err := os.OpenRoot(ours)
	if err != nil {
		return "", err
	}
	defer func() { _ = temp.Close() }()
	name := profilerFolderPrefix + rand.Text()
	if err := temp.Mkdir(name, 0o700); err != nil {
		return "", err
	}
	// Our own path outlasts the process, where it leads to the same place.
	if sameFile(filepath.Join(theirs, name), filepath.Join(ours, name)) {
		ours = theirs
	}
	t.extracted = filepath.Join(ours, name)
	t.claim = scratch.Hold(t.extracted)
	file := filepath.Join(name, profiler.FileName)
	if err := writeNew(temp, file, library); err != nil {
		return "", err
	}
	return filepath.Join(theirs, file), giveTo(proc, temp, file, name)
}

func writeNew(root *os.Root, name string, data []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	const noExec = 8 // ST_NOEXEC
	var volume syscall.Statfs_t
	if syscall.Fstatfs(int(file.Fd()), &volume) == nil && volume.Flags&noExec != 0 {
		return errors.New("its temporary folder is mounted noexec; start it with another TMPDIR")
	}
	_, err = file.Write(data)
	return err
}

func giveTo(proc ipc.Proc, root *os.Root, names ...string) error {
	info, err := os.Stat(string(proc))
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if int(owner.Uid) == os.Geteuid() || os.Geteuid() != 0 {
		return nil
	}
	for _, name := range names {
		if err := root.Lchown(name, int(owner.Uid), int(owner.Gid)); err != nil {
			return fmt.Errorf("cannot give it to user %d: %w", owner.Uid, err)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, err1 := os.Stat(a)
	second, err2 := os.Stat(b)
	return err1 == nil && err2 == nil && os.SameFile(first, second)
}
