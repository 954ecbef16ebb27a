package dotnet

import (
	"fmt"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	biggerBuffer = "record again with a larger --buffer-mb"

	noteNoWalk = "The trace holds no heap walk of an induced full collection. " +
		"Take one with `heapsnap record dotnet` while the process runs: .NET takes none at exit."
	noteNoRanges = "Fragmentation was not recorded, and the pinned object heap cannot be told apart: " +
		"the trace has no generation ranges. Record with `heapsnap record dotnet`, or add keyword 0x400000."
	noteNoStacks  = "Pinned handles have no stacks, so holders and owners stand in for sites."
	noteUseStacks = " To see who pinned, record with `heapsnap record dotnet --pin-stacks`."
	noteOlderPins = "Some pinned handles have no stack: they are older than the recording, or had their target changed. " +
		"With --pin-stacks, launch the program (`-- COMMAND`) to see the older ones made."
	noteNoRundown = "Some methods are shown as addresses: the trace does not name them. " +
		"Names come with the rundown, when a session ends cleanly."
	noteNoTypeNames = "some types have no name, because another recorder or tool is tracing the process, and the runtime names each type " +
		"only once; close other sessions on " + RuntimeProvider + " and record again"
	noteNoText = "A nettrace holds no string contents. `heapsnap record dotnet` reads the text of pinned strings."
)

// Note records a note, unless it has been recorded before.
func (t *Translator) Note(topic snapshot.Topic, text string) {
	if !t.noted[text] {
		t.noted[text] = true
		t.out.Note(topic, text)
	}
}

func (t *Translator) closingNotes() {
	if t.snapshots == 0 {
		t.Note(snapshot.TopicSnapshots, noteNoWalk)
	}
	// No rundown names the runtime's native methods, which also hold roots.
	if ft := &t.frames; len(ft.unnamedCode) > 0 || len(ft.unnamedMethods) > 0 && len(ft.byMethod) == 0 {
		t.Note(snapshot.TopicSites, noteNoRundown)
	}
}

// eventsLost marks the place of a loss, though only of the first in a
// collection cycle: a full buffer drops events by the thousand.
func (t *Translator) eventsLost(count uint64) {
	t.lost += count
	text := fmt.Sprintf("the runtime dropped at least %d events because its buffer was full: %s", count, biggerBuffer)
	if t.gc != nil {
		t.gc.spoil(text)
	}
	if w := t.walk; w != nil && (!w.ended || w.thread == t.thread || w.endThread == t.thread) {
		w.spoil(text)
	}
	if !t.lossNews {
		t.lossNews = true
		t.out.Loss(snapshot.LossEvents, text)
	}
}

// damage reports an event that makes no sense. Reading goes on.
func (t *Translator) damage(what string) {
	text := fmt.Sprintf("the trace is damaged at %v: %s: %s", t.now, what, lossAdvice[snapshot.LossDamaged])
	if t.gc != nil {
		t.gc.spoil(text)
	}
	if !t.damaged {
		t.damaged = true
		t.out.Loss(snapshot.LossDamaged, text)
	}
}
