//go:build unix && !linux && !darwin

package ipc

import (
	"errors"
	"net"
	"syscall"
)

var errNoSearch = errors.New("heapsnap cannot look for .NET processes on this system: name the socket with --socket")

// Find is not available here.
func Find(int) (Endpoint, error) { return Endpoint{}, errNoSearch }

// List is not available here.
func List() ([]Endpoint, error) { return nil, errNoSearch }

// Arguments returns nil: the system does not tell.
func Arguments(int) []string { return nil }

// Running reports whether a process has not ended.
func Running(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// PeerPID returns 0: the system does not tell.
func PeerPID(net.Conn) int { return 0 }

// Stopped returns false: the system does not tell.
func Stopped(int) bool { return false }
