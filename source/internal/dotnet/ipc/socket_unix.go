//go:build unix

package ipc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// maxSocketPath is what fits in the address of a Unix socket on every system.
const maxSocketPath = 103

// PortAddress returns an address for a Port, in a private folder.
func PortAddress(dir string) (address string, ok bool) {
	address = filepath.Join(dir, "port")
	return address, len(address) <= maxSocketPath && !strings.ContainsAny(address, ",;")
}

func listen(address string) (net.Listener, error) {
	_ = os.Remove(address) // of an owner that was killed
	return net.Listen("unix", address)
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	if len(address) > maxSocketPath && runtime.GOOS == "linux" {
		dir, err := os.Open(filepath.Dir(address))
		if err != nil {
			return nil, err
		}
		defer func() { _ = dir.Close() }()
		address = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(address))
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", address)
	var cause syscall.Errno
	if errors.As(err, &cause) {
		return nil, cause
	}
	return conn, err
}

// socketName is the name of a runtime's socket. The key, which comes from the
// process's start time, tells it from that of a dead process with the same id.
func socketName(pid int, key uint64) string {
	return fmt.Sprintf("%s%d-%d-socket", namePrefix, pid, key)
}

// A search looks for one process's socket, and remembers what it saw.
type search struct {
	pid     int // as we know it
	ownPID  int // as it knows itself
	key     uint64
	folders []string
	denied  bool
	// owns, if set, reports whether the process itself listens at the socket of a name.
	owns func(name string) bool
}

func (s *search) find() (address string, found bool) {
	for _, folder := range s.folders {
		address := filepath.Join(folder, socketName(s.ownPID, s.key))
		info, err := os.Stat(address)
		if err == nil && info.Mode().Type() == fs.ModeSocket {
			return address, true
		}
		s.denied = s.denied || errors.Is(err, fs.ErrPermission)
	}
	// A process in a time namespace sees another start time than we do, and so has another key.
	for _, address := range s.sameID() {
		if s.owns != nil && s.owns(filepath.Base(address)) {
			return address, true
		}
	}
	return "", false
}

// sameID returns the sockets that are named for the process's id, with any key.
func (s *search) sameID() (addresses []string) {
	for _, folder := range s.folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if pidOf(entry.Name()) == s.ownPID {
				addresses = append(addresses, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return addresses
}

func (s *search) failure(advice string) error {
	stale := ""
	if others := s.sameID(); len(others) > 0 && !s.denied {
		stale = fmt.Sprintf(" (%s is stale, left by an earlier process)", filepath.Base(others[0]))
	}
	if s.denied {
		advice = "permission was denied, so run as the process's user or as root"
	}
	return fmt.Errorf("process %d has no .NET diagnostics socket: looked for %s in %s%s; %s",
		s.pid, socketName(s.ownPID, s.key), strings.Join(s.folders, " and "), stale, advice)
}

const socketAdvice = "check that it runs .NET and that its socket was not deleted, or name the socket with --socket"
