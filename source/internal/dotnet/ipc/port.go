package ipc

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
)

const (
	// PortsVariable names the ports that a runtime connects to when it starts.
	PortsVariable = "DOTNET_DiagnosticPorts"

	advertMagic   = "ADVR_V1\x00"
	cookieSize    = 16
	advertSize    = len(advertMagic) + cookieSize + 8 + 2
	answerTimeout = 30 * time.Second
)

// A Port is where runtimes that were started suspended report. Every descendant
// of a command inherits it, so it resumes each that is not claimed.
type Port struct {
	claim    func(Newcomer) bool
	listener net.Listener
	open     context.Context
	close    context.CancelFunc

	mu       sync.Mutex
	runtimes map[[cookieSize]byte]chan net.Conn
}

// A Newcomer is a suspended runtime.
type Newcomer struct {
	Client
	PID int
}

// OpenPort listens at an address. It asks claim about each runtime, on a goroutine
// of its own. Whoever claims one must resume it.
func OpenPort(address string, claim func(Newcomer) bool) (*Port, error) {
	listener, err := listen(address)
	if err != nil {
		return nil, err
	}
	p := &Port{claim: claim, listener: listener, runtimes: make(map[[cookieSize]byte]chan net.Conn)}
	p.open, p.close = context.WithCancel(context.Background())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.greet(conn)
		}
	}()
	return p, nil
}

// Setting returns the value of PortsVariable that sends runtimes to an address.
func Setting(address string) string { return address + ",connect,suspend" }

// Close stops listening, and hangs up on the runtimes that wait for a command.
func (p *Port) Close() error {
	p.close()
	return p.listener.Close()
}

// greet takes a connection. A runtime makes a new one after each command.
func (p *Port) greet(conn net.Conn) {
	defer context.AfterFunc(p.open, func() { _ = conn.Close() })()
	advert := make([]byte, advertSize)
	if _, err := io.ReadFull(conn, advert); err != nil || string(advert[:len(advertMagic)]) != advertMagic {
		_ = conn.Close()
		return
	}
	f := nettrace.Fields(advert[len(advertMagic):], 0)
	cookie, pid := [cookieSize]byte(f.Bytes(cookieSize)), int(f.U64())
	if seen := PeerPID(conn); seen != 0 {
		pid = seen
	}
	waiting := p.admit(cookie, pid)
	if waiting == nil {
		// Hanging up would make the runtime connect again at once.
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
		return
	}
	select {
	case waiting <- conn:
	case <-p.open.Done():
		_ = conn.Close()
	}
}

// admit returns where a runtime's connections go, or nil if nobody needs them.
func (p *Port) admit(cookie [cookieSize]byte, pid int) chan<- net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if waiting, known := p.runtimes[cookie]; known {
		return waiting
	}
	waiting := make(chan net.Conn)
	p.runtimes[cookie] = waiting
	go p.decide(cookie, Newcomer{p.client(waiting, pid), pid})
	return waiting
}

func (p *Port) decide(cookie [cookieSize]byte, newcomer Newcomer) {
	if p.claim != nil && p.claim(newcomer) {
		return
	}
	ctx, cancel := context.WithTimeout(p.open, answerTimeout)
	defer cancel()
	_ = Client{func(ctx context.Context) (net.Conn, error) {
		conn, err := newcomer.Connect(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.runtimes[cookie] = nil
		return conn, err
	}}.Resume(ctx) // it fails only if the process has gone
}

func (p *Port) client(waiting <-chan net.Conn, pid int) Client {
	return Client{func(ctx context.Context) (net.Conn, error) {
		watch := time.NewTicker(100 * time.Millisecond)
		defer watch.Stop()
		for {
			select {
			case conn := <-waiting:
				return conn, nil
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			case <-watch.C:
				if p.open.Err() != nil || !Running(pid) {
					return nil, ErrHungUp
				}
			}
		}
	}}
}
