package mono

import (
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/snapshot"
)

// conservativeSources are those whose ranges may have no pointer map: an embedding
// program, the JIT, the thread pool, the debugger and the handle stack. Mono reports
// every word of such a range that is not zero, be it a number, a stale address or a
// pointer into the middle of an object.
var conservativeSources = []int{0, 7, 12, 13, 14}

// A rootWord is a word of a range that may have no pointer map.
type rootWord struct {
	entry  rootEntry
	object snapshot.Address // that it points into, or 0
}

// rootWords are sorted by their values. Each is a root only if an object of the
// heapshot turns out to lie under it.
type rootWords []rootWord

// takeRootWords moves the words out of the root report, which is whole by the time
// that the first object comes.
func (r *reader) takeRootWords() (words rootWords) {
	r.roots.entries = slices.DeleteFunc(r.roots.entries, func(entry rootEntry) bool {
		in := r.ranges.find(entry.slot)
		conservative := in != nil && slices.Contains(conservativeSources, int(in.source))
		if conservative {
			words = append(words, rootWord{entry: entry})
		}
		return conservative
	})
	r.roots.latest = min(r.roots.latest, len(r.roots.entries))
	sort.Slice(words, func(i, j int) bool { return words[i].entry.object < words[j].entry.object })
	return words
}

// claim gives an object the words that point into it. It stops at one that is
// taken, so that the overlapping objects of a damaged log cost no more time.
func (w rootWords) claim(object snapshot.Address, size uint64) {
	i := sort.Search(len(w), func(i int) bool { return w[i].entry.object >= object })
	for ; i < len(w) && w[i].object == 0 && uint64(w[i].entry.object-object) < size; i++ {
		w[i].object = object
	}
}

// roots returns the words that point into objects, as roots of those.
func (w rootWords) roots() (entries []rootEntry) {
	for _, word := range w {
		if word.object != 0 {
			entries = append(entries, rootEntry{word.entry.slot, word.object})
		}
	}
	return entries
}
