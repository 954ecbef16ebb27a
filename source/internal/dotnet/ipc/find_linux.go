package ipc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A Proc is a process's folder in /proc. It shows the process's own view of the
// files and ids, which in a container differs from ours.
type Proc string

// ProcOf returns the folder of a process.
func ProcOf(pid int) Proc { return Proc(filepath.Join("/proc", strconv.Itoa(pid))) }

// File returns the path of one of the process's entries.
func (p Proc) File(elements ...string) string {
	return filepath.Join(append([]string{string(p)}, elements...)...)
}

func (p Proc) list(name string) []string {
	data, _ := os.ReadFile(p.File(name))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// Getenv returns a variable as it was when the process started, if we may see it.
func (p Proc) Getenv(name string) string {
	for _, entry := range p.list("environ") {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// TempDir returns the process's temporary folder, as it names it and as we reach it.
func (p Proc) TempDir() (theirs, ours string) {
	theirs = cmp.Or(p.Getenv("TMPDIR"), "/tmp")
	if !filepath.IsAbs(theirs) {
		return theirs, p.File("cwd") + "/" + theirs
	}
	return theirs, p.File("root", theirs)
}

// stat returns the fields of the stat file from the third, which is the state.
func (p Proc) stat() ([]string, error) {
	data, err := os.ReadFile(p.File("stat"))
	text := string(data)
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if err == nil && (len(fields) < 20 || fields[0] == "Z") {
		err = fs.ErrNotExist
	}
	return fields, err
}

func (p Proc) search(pid int) (*search, error) {
	stat, err := p.stat()
	if err != nil {
		return nil, err
	}
	s := &search{pid: pid, ownPID: pid}
	s.key, _ = strconv.ParseUint(stat[19], 10, 64)
	status, _ := os.ReadFile(p.File("status"))
	for line := range strings.Lines(string(status)) {
		if ids := strings.Fields(line); len(ids) > 1 && ids[0] == "NSpid:" {
			s.ownPID, _ = strconv.Atoi(ids[len(ids)-1])
		}
	}
	_, temp := p.TempDir()
	s.folders = []string{temp}
	if _, err := os.Stat(p.File("root", "tmp")); errors.Is(err, fs.ErrPermission) {
		s.folders = append(s.folders, os.TempDir()) // we may share it all the same
	}
	s.owns = p.ownsSocket
	return s, nil
}

// ownsSocket reports whether the process has a socket open that is bound to a name.
// It asks the system, since to connect could disturb another process.
func (p Proc) ownsSocket(name string) bool {
	table, _ := os.ReadFile(p.File("net", "unix"))
	var inodes []string
	for line := range strings.Lines(string(table)) {
		const inodeColumn = 6
		if fields := strings.Fields(line); len(fields) > inodeColumn && strings.HasSuffix(line, "/"+name+"\n") {
			inodes = append(inodes, "socket:["+fields[inodeColumn]+"]")
		}
	}
	descriptors, _ := os.ReadDir(p.File("fd"))
	return len(inodes) > 0 && slices.ContainsFunc(descriptors, func(descriptor fs.DirEntry) bool {
		target, _ := os.Readlink(p.File("fd", descriptor.Name()))
		return slices.Contains(inodes, target)
	})
}

// Find returns the endpoint of a process.
func Find(pid int) (Endpoint, error) {
	p := ProcOf(pid)
	s, err := p.search(pid)
	if errors.Is(err, fs.ErrNotExist) {
		return Endpoint{}, noProcess(pid)
	} else if err != nil {
		return Endpoint{}, fmt.Errorf("cannot look at process %d: %w", pid, err)
	}
	if address, found := s.find(); found {
		return Endpoint{pid, address}, nil
	}
	for _, name := range []string{"EnableDiagnostics", "EnableDiagnostics_IPC"} {
		for _, variable := range []string{"DOTNET_" + name, "COMPlus_" + name} {
			if p.Getenv(variable) == "0" {
				return Endpoint{}, s.failure("it runs with " + variable + "=0, so restart it without that")
			}
		}
	}
	return Endpoint{}, s.failure(socketAdvice)
}

// List returns the endpoints of the processes that we can see, by id.
func List() ([]Endpoint, error) { return listIn("/proc") }

func listIn(procs string) ([]Endpoint, error) {
	entries, err := os.ReadDir(procs)
	var found []Endpoint
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if pid == 0 {
			continue
		}
		if s, err := Proc(filepath.Join(procs, entry.Name())).search(pid); err == nil {
			if address, ok := s.find(); ok {
				found = append(found, Endpoint{pid, address})
			}
		}
	}
	slices.SortFunc(found, func(a, b Endpoint) int { return a.PID - b.PID })
	return found, err
}

// Arguments returns a process's command line, or nil if the system does not tell.
func Arguments(pid int) []string { return ProcOf(pid).list("cmdline") }

// Running reports whether a process has not ended.
func Running(pid int) bool {
	_, err := ProcOf(pid).stat()
	return err == nil
}

// Stopped reports whether a signal or a debugger has stopped a process.
func Stopped(pid int) bool {
	stat, err := ProcOf(pid).stat()
	return err == nil && strings.EqualFold(stat[0], "T")
}

// PeerPID returns our id for the process at the other end, or 0 if it has none.
func PeerPID(conn net.Conn) (pid int) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return 0
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a failure leaves 0
			if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	return pid
}
