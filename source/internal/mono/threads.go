package mono

import (
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A threadTable numbers threads in the order in which they appear. The log's own
// ids will not do: a new thread often gets that of one that has just ended.
type threadTable struct {
	out  *output
	live map[uint64]thread
	last snapshot.ThreadID

	// shuttingDown is set once one of the profiler's threads has ended, which
	// they do just before the runtime's last collection.
	shuttingDown bool
}

type thread struct {
	id       snapshot.ThreadID
	profiler bool
}

func newThreadTable(out *output) threadTable {
	return threadTable{out: out, live: make(map[uint64]thread)}
}

func (t *threadTable) id(native uint64) snapshot.ThreadID {
	known, ok := t.live[native]
	if !ok {
		t.last++
		known.id = t.last
		t.live[native] = known
	}
	return known.id
}

func (t *threadTable) apply(e *event) {
	switch e.tag {
	case tagLoad:
		t.id(e.id)
	case tagName:
		named := thread{id: t.id(e.id), profiler: isProfilerThread(e.text)}
		t.live[e.id] = named
		t.out.NameThread(named.id, e.text)
	case tagUnload:
		t.shuttingDown = t.shuttingDown || t.live[e.id].profiler
		delete(t.live, e.id)
	}
}

// profilerRunning is how a log that is cut off shows, since a log has no trailer.
func (t *threadTable) profilerRunning() bool {
	for _, each := range t.live {
		if each.profiler {
			return true
		}
	}
	return false
}

func isProfilerThread(name string) bool {
	role, ok := strings.CutPrefix(strings.ToLower(name), "profiler ")
	return ok && (role == "sampler" || role == "writer" || role == "helper" || role == "dumper")
}
