package ipc

import (
	"encoding/binary"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func searchFor(pid int) *search {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	const zombie = 5
	if err != nil || int(info.Proc.P_pid) != pid || info.Proc.P_stat == zombie {
		return nil
	}
	return &search{pid: pid, ownPID: pid, key: uint64(info.Proc.P_starttime.Sec), folders: []string{os.TempDir(), "/tmp"}}
}

// Find returns the endpoint of a process.
func Find(pid int) (Endpoint, error) {
	s := searchFor(pid)
	if s == nil {
		return Endpoint{}, noProcess(pid)
	}
	if address, found := s.find(); found {
		return Endpoint{pid, address}, nil
	}
	return Endpoint{}, s.failure("set TMPDIR as the process has it, " + socketAdvice)
}

// List returns the endpoints of the processes that we can see, by id.
func List() ([]Endpoint, error) { return listNamed(os.TempDir()) }

// Arguments returns a process's command line, or nil if the system does not tell.
func Arguments(pid int) []string {
	// The count, the program's path, padding, the arguments, the environment.
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil
	}
	words := slices.DeleteFunc(strings.Split(string(data[4:]), "\x00"), func(word string) bool { return word == "" })
	return words[min(1, len(words)):min(1+int(binary.LittleEndian.Uint32(data)), len(words))]
}

// Running reports whether a process has not ended.
func Running(pid int) bool { return searchFor(pid) != nil }

// PeerPID returns 0: a runtime's own id for itself is ours too.
func PeerPID(net.Conn) int { return 0 }

// Stopped reports whether a signal or a debugger has stopped a process.
func Stopped(pid int) bool {
	const stopped = 4
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(info.Proc.P_pid) == pid && info.Proc.P_stat == stopped
}
