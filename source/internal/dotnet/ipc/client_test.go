package ipc

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"testing"
)

// refusingAtFirst stands for a runtime that has not yet paused: a real one is in
// that state too briefly to be caught on purpose.
func refusingAtFirst(refusals int) Client {
	return Client{Connect: func(context.Context) (net.Conn, error) {
		id, code := byte(0), uint32(0)
		if refusals--; refusals >= 0 {
			id, code = 0xFF, uint32(invalidArgument)
		}
		ours, theirs := net.Pipe()
		go func() {
			defer func() { _ = theirs.Close() }()
			_, _ = theirs.Read(make([]byte, 4096))
			_, _ = theirs.Write(binary.LittleEndian.AppendUint32(append([]byte("DOTNET_IPC_V1\x00"), 24, 0, 0xFF, id, 0, 0), code))
		}()
		return ours, nil
	}}
}

func TestStartupProfilerWaitsForThePause(t *testing.T) {
	if err := refusingAtFirst(3).LoadProfiler(t.Context(), [16]byte{}, "pins.so", true); err != nil {
		t.Errorf("at start-up: %v", err)
	}
	if err := refusingAtFirst(1).LoadProfiler(t.Context(), [16]byte{}, "pins.so", false); !errors.Is(err, invalidArgument) {
		t.Errorf("attaching: got %v, want the refusal", err)
	}
}
