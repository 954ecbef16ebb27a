package ipc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

const pipes = `\\.\pipe\`

// PortAddress returns an address for a Port. A pipe needs no folder.
func PortAddress(string) (address string, ok bool) { return "heapsnap-" + rand.Text(), true }

func pipePath(address string) string { return pipes + strings.TrimPrefix(address, pipes) }

func listen(address string) (net.Listener, error) { return winio.ListenPipe(pipePath(address), nil) }

func dial(ctx context.Context, address string) (net.Conn, error) {
	// Between two commands the runtime has no instance of its pipe for a moment.
	for tries := 1; ; tries++ {
		conn, err := winio.DialPipeContext(ctx, pipePath(address))
		if err == nil {
			return pipeConn{conn}, nil
		}
		if tries == 50 || ctx.Err() != nil {
			return nil, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// A pipeConn is a connection that the runtime accepted. It ends each of those by
// flushing and then disconnecting it, which Windows reports as an error.
type pipeConn struct{ net.Conn }

func (c pipeConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED) {
		err = io.EOF
	}
	return n, err
}

// Find returns the endpoint of a process. A pipe goes when its process does, so none is stale.
func Find(pid int) (Endpoint, error) {
	if !Running(pid) {
		return Endpoint{}, noProcess(pid)
	}
	return Endpoint{pid, fmt.Sprintf("%s%s%d", pipes, namePrefix, pid)}, nil
}

// List returns the endpoints of the processes that we can see, by id.
func List() ([]Endpoint, error) {
	found, err := listNamed(pipes)
	if err != nil {
		return nil, fmt.Errorf("cannot list the .NET processes, because the named pipes cannot be listed (%w); "+
			"look up the process's id with `tasklist`, and give it with --pid", err)
	}
	return found, nil
}

// Arguments returns nil: here the runtime knows its command line from the start.
func Arguments(int) []string { return nil }

// Running reports whether a process has not ended.
func Running(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return err == windows.ERROR_ACCESS_DENIED
	}
	defer windows.CloseHandle(process)
	state, _ := windows.WaitForSingleObject(process, 0)
	return state != windows.WAIT_OBJECT_0
}

// PeerPID returns 0: a runtime's own id for itself is ours too.
func PeerPID(net.Conn) int { return 0 }

// Stopped returns false: the system does not tell.
func Stopped(int) bool { return false }
