package clr

import (
	"cmp"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/source/internal/memory"
)

// A Thread is a thread that has started in the runtime, and has not ended.
type Thread struct {
	ID uint64 // the system's
	// Statics is the array of the thread's statics, which nothing else holds, or 0.
	Statics uint64

	address     uint64
	top, bottom uint64 // of its stack, which grows from the top down
	context     allocationContext
}

// An allocationContext is the piece of a region that one thread allocates from. From its pointer
// to a little past its limit there are no objects yet.
type allocationContext struct{ pointer, limit uint64 }

func (r *reader) contextAt(address uint64) allocationContext {
	return allocationContext{r.word(address), r.word(address + wordBytes)}
}

// Threads lists the threads.
func (rt *Runtime) Threads() ([]Thread, error) {
	const countAfterFirst = 24
	r, l := rt.reader(), rt.layout
	first := r.global(l.threadStore) + l.firstThread
	var threads []Thread
	listed := uint64(0)
	for link := r.word(first); link != 0; link = r.word(link) {
		listed++
		if thread := r.threadAt(link - l.threadLink); thread.ID != 0 {
			threads = append(threads, thread)
		}
	}
	// A thread that starts or ends is in the list a moment before or after it is counted.
	stated := r.u32(first + countAfterFirst)
	r.require(listed <= stated+1 && stated <= listed+1, "the list of threads is not as long as its count")
	if dumped := rt.process.Threads; len(dumped) > 0 {
		ids := make(map[uint64]bool)
		for _, thread := range dumped {
			ids[thread.ID] = true
		}
		rt.foreignIDs = !slices.ContainsFunc(threads, func(t Thread) bool { return ids[t.ID] })
		r.require(!rt.foreignIDs || len(rt.stoppedOnStacks(threads)) > 0, "none of the runtime's threads is among the dump's")
	}
	return threads, r.err
}

func (r *reader) threadAt(address uint64) Thread {
	l := r.layout
	t := Thread{ID: r.word(address + l.threadID), address: address}
	if t.ID == 0 { // its thread-local storage may be gone
		return t
	}
	t.top, t.bottom = r.word(address+l.threadStack), r.word(address+l.threadStack+wordBytes)
	r.require(t.ID < 1<<32 && t.bottom <= t.top, "a thread has no id, or no stack")
	t.Statics = r.staticsArray(address)
	if l.isNet8() {
		t.context = r.contextAt(address + l.threadContext)
	} else if locals := r.word(address + l.threadContext); locals != 0 {
		t.context = r.contextAt(locals + l.contextPointer)
	}
	return t
}

// stoppedOnStacks pairs threads with the dump's by where their stack pointers are.
// The ids do not serve where a process in a container was dumped from outside it.
func (rt *Runtime) stoppedOnStacks(threads []Thread) map[uint64]memory.Thread {
	dumped := slices.Clone(rt.process.Threads)
	slices.SortFunc(dumped, func(a, b memory.Thread) int { return cmp.Compare(a.StackPointer, b.StackPointer) })
	stopped := make(map[uint64]memory.Thread)
	for _, t := range threads {
		i := sort.Search(len(dumped), func(i int) bool { return dumped[i].StackPointer >= t.bottom })
		if i < len(dumped) && dumped[i].StackPointer < t.top {
			stopped[t.ID] = dumped[i]
		}
	}
	return stopped
}

// A StackWord is a register of a thread, or a word of its stack. Without the
// compiler's tables nobody can tell whether it is a reference, or still in use.
type StackWord struct{ Thread, Value uint64 }

// StackWords returns the words of all threads that a filter wants.
func (rt *Runtime) StackWords(threads []Thread, wanted func(value uint64) bool) ([]StackWord, error) {
	r := rt.reader()
	stopped := rt.stoppedOnStacks(threads)
	byID := make(map[uint64]memory.Thread)
	for _, state := range rt.process.Threads {
		byID[state.ID] = state
	}
	var words []StackWord
	for _, t := range threads {
		add := func(value uint64) {
			if wanted(value) {
				words = append(words, StackWord{t.ID, value})
			}
		}
		// A thread on a signal stack may use any of its own.
		lowest := t.bottom
		state, onOwnStack := stopped[t.ID]
		if onOwnStack {
			lowest = max(t.bottom, state.StackPointer-rt.layout.redZone)
		} else if !rt.foreignIDs {
			state = byID[t.ID]
		}
		for _, value := range state.Registers {
			add(value)
		}
		stack := window{memory: rt.process.Memory}
		for address := lowest &^ (wordBytes - 1); address < t.top && r.ok(); address += wordBytes {
			const page = 4 << 10
			r.spend(1)
			if value, present := stack.word(address); present {
				add(value)
			} else {
				address |= page - wordBytes
			}
		}
	}
	return words, r.err
}
