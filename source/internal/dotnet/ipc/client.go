// Package ipc speaks the diagnostics protocol of the .NET runtime, and finds
// the places where runtimes listen for it.
package ipc

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
)

const (
	magic      = "DOTNET_IPC_V1\x00"
	headerSize = 20
	replySet   = 0xff
	replyOK    = 0x00
)

type command struct{ set, id byte }

var (
	stopTracing        = command{2, 1}
	collectTracing2    = command{2, 3}
	attachProfiler     = command{3, 1}
	setStartupProfiler = command{3, 2}
	resumeRuntime      = command{4, 1}
	processInfo2       = command{4, 4}
	processInfo        = command{4, 0}
)

// A Client sends commands to one runtime. Each takes a connection of its own.
type Client struct {
	Connect func(context.Context) (net.Conn, error)
}

// A Process is what a runtime says of itself.
type Process struct {
	PID                   uint64 // in its own namespace
	CommandLine, OS, Arch string
	Version               string // empty before .NET 6
}

// Describe asks the runtime what it is.
func (c Client) Describe(ctx context.Context) (Process, error) {
	reply, err := c.call(ctx, processInfo2, nil)
	if errors.Is(err, UnknownCommand) {
		reply, err = c.call(ctx, processInfo, nil)
	}
	if err != nil {
		return Process{}, err
	}
	process := Process{PID: reply.U64()}
	reply.Bytes(cookieSize)
	process.CommandLine, process.OS, process.Arch = readText(reply), readText(reply), readText(reply)
	readText(reply) // the entry assembly
	process.Version, _, _ = strings.Cut(readText(reply), "+")
	return process, nil
}

// Resume lets a runtime that was started suspended run.
func (c Client) Resume(ctx context.Context) error {
	_, err := c.call(ctx, resumeRuntime, nil)
	return err
}

// LoadProfiler loads a native library, given by its path as the process sees it.
// A suspended runtime loads it when it is resumed.
func (c Client) LoadProfiler(ctx context.Context, class [16]byte, path string, suspended bool) error {
	const patience = 10 * time.Second
	what, request := setStartupProfiler, message(class[:]).text(path)
	if !suspended {
		what, request = attachProfiler, append(message(nil).u32(uint32(patience.Milliseconds())), request...).u32(0)
	}
	reply, err := c.call(ctx, what, request)
	// A starting runtime answers before its main thread has come to the pause, and
	// until then refuses this command.
	for suspended && errors.Is(err, invalidArgument) && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
		reply, err = c.call(ctx, what, request)
	}
	if err != nil {
		return err
	}
	if result := reply.U32(); result != 0 {
		return Refusal(result)
	}
	return nil
}

// A Request says what a tracing session is to hold.
type Request struct {
	Provider string
	Keywords uint64
	BufferMB uint32
	Rundown  bool
}

// A Session is a trace that is being written. Read it to its end, also while
// Stop is waiting: a runtime that cannot write does not answer.
type Session struct {
	net.Conn
	id     uint64
	client Client
}

// Trace starts a tracing session.
func (c Client) Trace(ctx context.Context, r Request) (*Session, error) {
	const nettraceFormat, informational = 1, 4
	request := message(nil).u32(r.BufferMB).u32(nettraceFormat).flag(r.Rundown).
		u32(1).u64(r.Keywords).u32(informational).text(r.Provider).u32(0)
	conn, reply, err := c.open(ctx, collectTracing2, request)
	if err != nil {
		return nil, err
	}
	return &Session{conn, reply.U64(), c}, nil
}

// Stop asks the runtime to finish the trace.
func (s *Session) Stop(ctx context.Context) error {
	_, err := s.client.call(ctx, stopTracing, message(nil).u64(s.id))
	return err
}

func (c Client) call(ctx context.Context, what command, request message) (*nettrace.Decoder, error) {
	conn, reply, err := c.open(ctx, what, request)
	if err == nil {
		_ = conn.Close()
	}
	return reply, err
}

// open sends a command, and returns its connection just after the reply.
func (c Client) open(ctx context.Context, what command, request message) (net.Conn, *nettrace.Decoder, error) {
	conn, err := c.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	reply, err := exchange(conn, what, request)
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	return conn, reply, nil
}

// ErrHungUp is the error of a command that got no reply.
var ErrHungUp = errors.New("the runtime hung up")

func exchange(conn net.Conn, what command, request message) (*nettrace.Decoder, error) {
	head := binary.LittleEndian.AppendUint16([]byte(magic), uint16(headerSize+len(request)))
	if _, err := conn.Write(append(append(head, what.set, what.id, 0, 0), request...)); err != nil {
		return nil, ErrHungUp
	}
	head = make([]byte, headerSize)
	if _, err := io.ReadFull(conn, head); err != nil {
		return nil, ErrHungUp
	}
	f := nettrace.Fields(head, 0)
	name, size, set, id := f.Bytes(uint64(len(magic))), f.U16(), f.U8(), f.U8()
	if string(name) != magic || size < headerSize || set != replySet {
		return nil, errors.New("the answer is not that of a .NET runtime")
	}
	body := make([]byte, size-headerSize)
	if _, err := io.ReadFull(conn, body); err != nil {
		return nil, ErrHungUp
	}
	reply := nettrace.Fields(body, 0)
	if id != replyOK {
		return nil, Refusal(reply.U32())
	}
	return reply, nil
}

type message []byte

func (m message) u32(value uint32) message { return binary.LittleEndian.AppendUint32(m, value) }
func (m message) u64(value uint64) message { return binary.LittleEndian.AppendUint64(m, value) }

func (m message) flag(set bool) message {
	if set {
		return append(m, 1)
	}
	return append(m, 0)
}

func (m message) text(text string) message {
	units := utf16.Encode([]rune(text + "\x00"))
	m = m.u32(uint32(len(units)))
	for _, unit := range units {
		m = binary.LittleEndian.AppendUint16(m, unit)
	}
	return m
}

func readText(f *nettrace.Decoder) string {
	return strings.TrimSuffix(nettrace.UTF16(f.Bytes(2*uint64(f.U32()))), "\x00")
}
