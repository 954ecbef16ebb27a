package dotnet

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A changingProcess is a real one, of which some views cannot be read to their end.
type changingProcess struct {
	Process
	memory   io.ReaderAt
	maps     string
	badViews int
}

func (p *changingProcess) Maps() string { return p.maps }

func (p *changingProcess) Memory() (io.ReaderAt, error) {
	if p.badViews > 0 {
		p.badViews--
		return bytes.NewReader(nil), nil
	}
	return p.memory, nil
}

func TestTypesAreReadAgainAfterABadView(t *testing.T) {
	dotnettest.NeedTracing(t)
	folder := fmt.Sprintf("/proc/%d/", dotnettest.Net10.Start(t).PID)
	memory, err := os.Open(folder + "mem")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = memory.Close() })
	process := &changingProcess{memory: memory, maps: string(heaptest.ReadFile(t, folder+"maps"))}
	var in inspector
	for _, test := range []struct {
		badViews int
		succeeds bool
	}{{0, true}, {2, true}, {100, false}} {
		process.badViews = test.badViews
		if _, err := in.load(process); (err == nil) != test.succeeds {
			t.Errorf("with %d bad views, the error is %v", test.badViews, err)
		}
	}
}
