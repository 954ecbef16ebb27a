package dotnet

import (
	"io"
	"os"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

// A Process is the running source of a live trace.
type Process interface {
	// Memory gives the process's memory by address, or says why it cannot.
	Memory() (io.ReaderAt, error)
	// Maps returns the text of the process's /proc/PID/maps, or "".
	Maps() string
	// HasPinStacks reports whether new pins come with their stacks.
	HasPinStacks() bool
	// Open opens a regular file by the path that the process knows it by.
	Open(path string) (*os.File, error)
	// Executable returns the path of the process's program, or "" if it is unknown.
	Executable() string
}

// A request is a live recording's wish for one snapshot.
type request struct {
	open      bool // no walk has answered it yet
	unsettled bool
	snapshots int // how many there were before it
	lost      uint64
	reading   *procfs.Reading // of the process before it, or nil
}

// Request makes the next walk of a forced collection a snapshot. Later ones are
// passed over: .NET 8 walks a second time for each request. The reading may be nil.
func (t *Translator) Request(reading *procfs.Reading) {
	t.request = request{open: true, unsettled: true, snapshots: t.snapshots, lost: t.lost, reading: reading}
}

// Settle ends a request, once all the events that it caused are translated. It
// reports whether a snapshot came of it, and if that is incomplete, why.
func (t *Translator) Settle() (taken bool, problem string) {
	if t.request.open && t.lost > t.request.lost { // the whole walk was dropped
		t.abandonCollection()
		t.lossNews = true
		t.openWalk()
	}
	t.request.open, t.request.unsettled = false, false
	t.applyRundown()
	t.closeSnapshot()
	t.frames.asked = len(t.frames.code) + len(t.frames.methods)
	return t.snapshots > t.request.snapshots, t.lastProblem
}

// Stopping says that the recording is meant to end now. If the process dies too,
// as a launched one does of Ctrl-C, nothing that was asked for is missing.
func (t *Translator) Stopping() { t.stopping = true }

// BreakOff says that the recording ends before it has all that was asked for.
func (t *Translator) BreakOff(why string) {
	t.stopping = true
	if t.walk != nil && !t.walk.ended {
		t.walk.spoil(why)
	}
	t.out.Loss(snapshot.LossCutOff, "the recording was broken off: "+why)
}

// NeedsNames reports whether a rundown could name frames that have no name.
func (t *Translator) NeedsNames() bool {
	ft := &t.frames
	return ft.lacksMethods() && len(ft.code)+len(ft.methods) > ft.asked
}

// LearnNames takes an event of another session on the same process, for the
// sake of the methods, the modules and the collector's settings in its rundown.
func (t *Translator) LearnNames(event *nettrace.Event) {
	if event.Kind != nil && event.Kind.Provider == rundownProvider {
		t.rundownEvent(event.Kind.ID, nettrace.Fields(event.Payload, t.header.PointerSize))
	}
}

// readString returns the start of a pinned object's text, if it is a string. An
// object is its type, then a string's length and text. The pin's handle, if it
// has one, must still hold the object afterwards, or another may have been read.
func (t *Translator) readString(pin snapshot.Pin) (text string, ok bool, err error) {
	memory, err := t.process.Memory()
	if err != nil {
		return "", false, err
	}
	size := uint64(t.header.PointerSize)
	read := func(address, length uint64) *fields {
		data := make([]byte, length)
		n, _ := memory.ReadAt(data, int64(address)) // what is gone decodes as nothing
		return nettrace.Fields(data[:n], int(size))
	}
	head := read(uint64(pin.Object), size+4)
	const markBits = 3 // a collection that is under way sets them
	if head.Pointer()&^markBits != t.types.stringID {
		return "", false, nil
	}
	length := 2 * uint64(min(head.U32(), 2*limit.PreviewRunes))
	body := read(uint64(pin.Object)+size+4, length)
	text = nettrace.UTF16(body.Bytes(length))
	stillPinned := pin.Handle == 0 || read(pin.Handle, size).Pointer() == uint64(pin.Object)
	return text, head.OK() && body.OK() && stillPinned, nil
}
