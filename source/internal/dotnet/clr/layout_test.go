package clr

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/memory"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// From 9 on, the runtime's library describes some of its own structures, in JSON.
func TestTheTableAgreesWithTheRuntimesContract(t *testing.T) {
	for _, l := range layouts(false)[1:] {
		library := heaptest.ReadFile(t, filepath.Join(dotnettest.Runtime{Version: l.major}.Folder(t), "libcoreclr.so"))
		var contract struct {
			Types map[string]map[string]json.RawMessage
		}
		start := bytes.Index(library, []byte(`{"version":0,"baseline"`))
		if start < 0 || json.NewDecoder(bytes.NewReader(library[start:])).Decode(&contract) != nil {
			t.Fatalf(".NET %d has no contract", l.major)
		}
		compared := 0
		for place, ours := range map[[2]string]uint64{
			{"Thread", "LinkNext"}: l.threadLink, {"Thread", "OSId"}: l.threadID, {"Thread", "RuntimeThreadLocals"}: l.threadContext,
			{"Thread", "ThreadLocalDataPtr"}: l.threadStatics, {"ThreadStore", "FirstThreadLink"}: l.firstThread,
			{"Module", "LoaderAllocator"}: l.moduleAllocator, {"Module", "PEAssembly"}: l.moduleFile, {"Module", "DynamicMetadata"}: l.moduleEmitted,
			{"Module", "TypeDefToMethodTableMap"}: l.typeDefMap, {"Module", "TypeRefToMethodTableMap"}: typeRefMap,
			{"Module", "AvailableTypeParams"}: l.constructedTypes, {"Assembly", "Module"}: l.assemblyModule,
			{"AppDomain", "DomainAssemblyList"}: l.assemblies, {"LoaderAllocator", "ObjectHandle"}: l.allocatorHandle,
			{"EEClass", "NumInstanceFields"}: l.classCounts, {"EEClass", "MethodTable"}: classCanonical, {"EEClass", "FieldDescList"}: classFieldList,
			{"MethodTable", "ParentMethodTable"}: tableParent, {"MethodTable", "Module"}: tableModule, {"MethodTable", "EEClassOrCanonMT"}: tableClass,
		} {
			theirs, stated := contract.Types[place[0]][place[1]]
			if !stated {
				continue
			}
			// An offset may come with its type, as in [112,"pointer"].
			offset, _, _ := strings.Cut(strings.TrimPrefix(string(theirs), "["), ",")
			if compared++; offset != fmt.Sprint(ours) {
				t.Errorf(".NET %d has %v at %s, and the table says %d", l.major, place, theirs, ours)
			}
		}
		if compared < 10 {
			t.Errorf("only %d offsets of .NET %d could be compared", compared, l.major)
		}
	}
}

// digest reads all of a process by one layout. It returns "" if it is refused, or
// if something is plainly missing: a name, or an object that is referred to.
func digest(t *testing.T, process *memory.Process, l *layout) string {
	rt, err := find(process, process, []*layout{l})
	if err != nil {
		return ""
	}
	collector, err := rt.Collector()
	if err != nil {
		return ""
	}
	threads, threadsErr := rt.Threads()
	handles, handlesErr := rt.Handles(collector)
	typesErr := rt.LoadTypes()
	statics, staticsErr := rt.Statics(threads)
	heap, err := rt.Walk(t.Context(), collector, threads)
	if err != nil || threadsErr != nil || handlesErr != nil || typesErr != nil || staticsErr != nil ||
		heap.Dangling || len(heap.Gaps) > 0 || len(rt.Nameless().Absent)+len(rt.Nameless().Wrong) > 0 ||
		slices.ContainsFunc(statics, func(s Static) bool { return !heap.IsObject(s.Object) }) {
		return ""
	}
	words, err := rt.StackWords(threads, heap.IsObject)
	if err != nil {
		return ""
	}
	sum, names := sha256.New(), snapshot.NewRecorder(heaptest.NewCapture())
	fmt.Fprint(sum, slices.DeleteFunc(handles, func(h Handle) bool { return h.Kind > Sized }), words)
	for _, static := range statics {
		fmt.Fprint(sum, static.Symbol(), static.Object, static.Thread)
	}
	seen := make(map[*Type]bool)
	for region := range heap.Regions {
		for o := range heap.Objects(t.Context(), region) {
			if seen[o.Type] {
				continue
			}
			seen[o.Type] = true
			labels := o.Type.Labels(names)
			if !o.Type.IsNamed() || slices.ContainsFunc(labels, isOffset) || o.Type.Collectible() && !heap.IsObject(o.Type.Keeper()) {
				return ""
			}
			fmt.Fprint(sum, o.Type.Name(), labels, o.Type.Keeper())
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func isOffset(label snapshot.Label) bool {
	_, is := label.Offset()
	return is
}

// Another build of the runtime may have any offset a word further on.
func TestNoWrongOffsetGoesUnnoticed(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net10), func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartDumped(t, nil, "shapes", "loaded", "roots", "fixed")
		process, err := memory.OpenCore(heaptest.ReadFile(t, r.Dump(t, p.PID, "--withheap")))
		if err != nil {
			t.Fatal(err)
		}
		column := slices.Index(majors, r.Version)
		want := digest(t, process, linuxLayout(column))
		if want == "" {
			t.Fatal("the right layout is refused")
		}
		for field := range reflect.TypeFor[layout]().Fields() {
			if field.Type.Kind() != reflect.Uint64 {
				continue
			}
			spoiled := linuxLayout(column)
			value, step := (*uint64)(unsafe.Add(unsafe.Pointer(spoiled), field.Offset)), uint64(wordBytes)
			if field.Offset <= unsafe.Offsetof(spoiled.freeType) { // an index
				step = 1
			}
			*value += step
			if got := digest(t, process, spoiled); got != "" && got != want {
				t.Errorf("a wrong %s gives another answer, in silence", field.Name)
			}
		}
	})
}
