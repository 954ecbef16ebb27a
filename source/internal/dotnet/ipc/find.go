package ipc

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
)

const namePrefix = "dotnet-diagnostic-"

// An Endpoint is where a running process takes commands.
type Endpoint struct {
	PID     int
	Address string // a Unix socket, or on Windows a named pipe
}

// Dial returns a client for the runtime that listens at an address.
func Dial(address string) Client {
	return Client{func(ctx context.Context) (net.Conn, error) { return dial(ctx, address) }}
}

// pidOf returns the process id in the name of a runtime's socket or pipe, or 0.
func pidOf(name string) int {
	rest, ok := strings.CutPrefix(name, namePrefix)
	number, _, _ := strings.Cut(rest, "-")
	if pid, err := strconv.Atoi(number); ok && err == nil {
		return pid
	}
	return 0
}

func noProcess(pid int) error {
	return fmt.Errorf("there is no process %d; run `heapsnap record dotnet` to list the .NET processes", pid)
}
