package clr

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/source/internal/memory"
)

// The reasons why Find fails, beside a VersionError.
var (
	ErrNoRuntime = errors.New("the process has no .NET runtime")
	ErrNoHeap    = errors.New("the runtime's heap and types are absent")
)

// A VersionError says that no layout fits the runtime.
type VersionError struct {
	Version string // empty if it could not be told
}

func (e *VersionError) Error() string {
	known := fmt.Sprintf(".NET %d to %d", majors[0], majors[len(majors)-1])
	switch major := majorOf(e.Version); {
	case major == 0:
		return "its version of .NET is none of " + known + ", whose memory heapsnap can read"
	case slices.Contains(majors, major):
		return "its build of .NET " + e.Version + " does not lay out its memory like the builds that heapsnap knows"
	}
	return "it runs .NET " + e.Version + ", and heapsnap can read the memory of " + known
}

func majorOf(version string) int {
	first, _, _ := strings.Cut(version, ".")
	major, _ := strconv.Atoi(first)
	return major
}

const (
	// maxDataBytes is how much of one library's variables is searched.
	maxDataBytes = 64 << 20
)

// Find returns the runtime of a process. Metadata is read from images, which is the
// process's own memory, or that with copies of its files filled in.
func Find(process *memory.Process, images memory.Memory) (*Runtime, error) {
	return find(process, images, layouts(process.Windows))
}

func find(process *memory.Process, images memory.Memory, candidates []*layout) (*Runtime, error) {
	f := &finder{process: process, images: images, layouts: candidates, work: freeWork + process.Size}
	// A single-file application is its own runtime, so a library's name is no guide.
	for library := range process.Libraries() {
		if table, exported := library.Export("g_dacTable"); exported {
			return f.choose(library, func(*layout) uint64 { return table })
		}
	}
	// The kernel's cores lack the symbols.
	for library := range process.Libraries() {
		for entry := range f.collectorEntries(library) {
			return f.choose(library, func(l *layout) uint64 { return entry - wordBytes*l.collector })
		}
	}
	return nil, f.whyNone()
}

type finder struct {
	process *memory.Process
	images  memory.Memory
	layouts []*layout
	work    uint64 // how many more bytes may be searched
}

// choose demands that exactly one layout passes the checks.
func (f *finder) choose(library memory.Library, globals func(*layout) uint64) (*Runtime, error) {
	var fitting []*Runtime
	heapAbsent := false
	for _, l := range f.layouts {
		rt := &Runtime{
			process: f.process, layout: l, library: library, globals: globals(l), images: f.images,
			work: freeWork + f.process.Size, types: make(map[uint64]*Type), modules: make(map[uint64]*module),
		}
		r := rt.reader()
		r.checkCollector()
		if !r.ok() {
			continue
		}
		r.checkCoreTypes()
		if r.ok() {
			fitting = append(fitting, rt)
		}
		heapAbsent = heapAbsent || rt.lacksHeap()
	}
	version := f.versionOf(library)
	switch known := version == "" || slices.Contains(majors, majorOf(version)); {
	case len(fitting) == 1:
		return fitting[0], nil
	case known && (heapAbsent || !holdsData(f.process, library)):
		return nil, ErrNoHeap
	}
	return nil, &VersionError{version}
}

// holdsData reports whether the memory has most of a library's variables.
func holdsData(m memory.Memory, library memory.Library) bool {
	const step = 4 << 10
	var present, absent int
	for _, data := range library.Data {
		for offset := uint64(0); offset < min(data.End-data.Start, maxDataBytes); offset += step {
			if len(m.At(data.Start+offset)) > 0 {
				present++
			} else {
				absent++
			}
		}
	}
	return present >= absent
}

func isRuntimeLibrary(file string) bool {
	return path.Base(file) == "libcoreclr.so" || strings.EqualFold(path.Base(file), "coreclr.dll")
}

// whyNone tells another program from a runtime that cannot be recognized.
func (f *finder) whyNone() error {
	for library := range f.process.Libraries() {
		if !isRuntimeLibrary(library.Path) {
			continue
		}
		if !holdsData(f.process, library) {
			return ErrNoHeap
		}
		return &VersionError{f.versionOf(library)}
	}
	for _, mapping := range f.process.Mappings {
		if isRuntimeLibrary(mapping.Path) || strings.Contains(mapping.Path, "memfd:doublemapper") {
			return ErrNoHeap
		}
	}
	return ErrNoRuntime
}

// collectorEntries finds the table of globals with no symbol. It looks for the
// collector's variables by their shape, then for the global that points at them, and
// then for the word that points at that global: the table's entry.
func (f *finder) collectorEntries(library memory.Library) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for variables, first := range f.words(library) {
			if first&^0xff00 != collectorMajor || !f.isCollector(variables) {
				continue
			}
			for global := range f.pointersTo(library, variables) {
				for entry := range f.pointersTo(library, global) {
					if !yield(entry) {
						return
					}
				}
			}
		}
	}
}

func (f *finder) isCollector(variables uint64) bool {
	const oldestGeneration, oldest = 56, 2
	r := (&Runtime{process: f.process, work: freeWork}).reader()
	return r.word(variables+generationCount) == generations && r.u32(r.word(variables+oldestGeneration)) == oldest
}

func (f *finder) pointersTo(library memory.Library, target uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for address, value := range f.words(library) {
			if value == target && !yield(address) {
				return
			}
		}
	}
}

// words yields the address and the value of each word among a library's variables.
func (f *finder) words(library memory.Library) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		for address, data := range f.pieces(library) {
			for i := int(-address % wordBytes); i+wordBytes <= len(data); i += wordBytes {
				if !yield(address+uint64(i), le.Uint64(data[i:])) {
					return
				}
			}
		}
	}
}

// pieces yields what the memory has of a library's variables, while the budget lasts.
func (f *finder) pieces(library memory.Library) iter.Seq2[uint64, []byte] {
	const page = 4 << 10
	return func(yield func(uint64, []byte) bool) {
		for _, data := range library.Data {
			size := min(data.End-data.Start, maxDataBytes)
			for offset := uint64(0); offset < size && f.work > 0; {
				address := data.Start + offset
				piece := f.process.At(address)
				piece = piece[:min(uint64(len(piece)), size-offset)]
				f.work -= min(f.work, 1+uint64(len(piece))/wordBytes)
				if len(piece) == 0 {
					offset += page - address%page
				} else if !yield(address, piece) {
					return
				}
				offset += uint64(len(piece))
			}
		}
	}
}

var (
	// In 8.0.1525.16413 the patch is 15, and 25 is the year.
	fileVersion = regexp.MustCompile(`^(\d+\.\d+\.)(\d*)\d\d\.`)
	// A release may be followed by its build and its commit. A preview keeps its suffix.
	buildSuffix   = regexp.MustCompile(`(-servicing|-rtm|\+).*`)
	folderVersion = regexp.MustCompile(`/Microsoft\.NETCore\.App/(\d+\.\d+\.[\w.-]{1,40})/`)
)

// releaseOf returns the release that has a file version, or "".
func releaseOf(version string) string {
	parts := fileVersion.FindStringSubmatch(version)
	if parts == nil {
		return ""
	}
	patch, _ := strconv.Atoi(parts[2]) // none is 0
	return parts[1] + strconv.Itoa(patch)
}

// versionOf tells the version without the runtime's help: by the stamp among the
// library's variables, or else by its folder.
func (f *finder) versionOf(library memory.Library) string {
	// A single-file application has a version of its own.
	if version := releaseOf(library.FileVersion); version != "" && isRuntimeLibrary(library.Path) {
		return version
	}
	for _, data := range f.pieces(library) {
		if _, stamp, found := bytes.Cut(data, []byte("@(#)Version ")); found {
			if version := releaseOf(string(stamp[:min(len(stamp), 32)])); version != "" {
				return version
			}
		}
	}
	if parts := folderVersion.FindStringSubmatch(library.Path); parts != nil {
		return parts[1]
	}
	return ""
}

// Version returns the runtime's version, as exactly as the memory tells it.
func (rt *Runtime) Version() string {
	var stated string
	if core := rt.object.module; core.metadata != nil && !core.fromCopy {
		stated, _ = core.metadata.AssemblyAttribute("System.Reflection.AssemblyInformationalVersionAttribute")
		stated = buildSuffix.ReplaceAllString(stated, "")
	}
	if majorOf(stated) != rt.Major() {
		stated = (&finder{process: rt.process, work: freeWork}).versionOf(rt.library)
	}
	if majorOf(stated) != rt.Major() {
		return strconv.Itoa(rt.Major())
	}
	return stated
}

// lacksHeap reports whether a dump left out the types or the regions that the
// globals point at.
func (rt *Runtime) lacksHeap() bool {
	r := rt.reader()
	object := r.global(rt.layout.objectType)
	if r.ok() && object != 0 && len(rt.process.At(object)) == 0 {
		return true
	}
	_, err := rt.Collector()
	return errors.Is(err, ErrNoHeap)
}

// checkCoreTypes holds the three types that every runtime has to what they must be.
func (r *reader) checkCoreTypes() {
	l := r.layout
	r.object, r.text = r.typeAt(r.global(l.objectType)), r.typeAt(r.global(l.stringType))
	r.free = r.freeSpaceType(r.global(l.freeType))
	if !r.ok() {
		return
	}
	r.require(r.free.BaseSize == minObjectBytes && r.free.ElementSize == 1, "free space has the wrong size")
	r.require(r.text.BaseSize == 22 && r.text.ElementSize == 2 && r.text.parent == r.object.Address, "System.String has the wrong shape")
	r.require(r.object.BaseSize == minObjectBytes && r.object.parent == 0, "System.Object has the wrong shape")
	core := r.object.module
	r.require(r.lookUp(core.address+l.typeDefMap, r.object.row) == r.object.Address, "its module does not list System.Object")
	if !r.ok() {
		return
	}
	r.readMetadata(core)
	r.require(!core.emitted, "the core library has no image")
	if core.metadata == nil {
		return
	}
	agrees := core.typeName(r.object.row) == "System.Object" && core.typeName(r.text.row) == "System.String" &&
		majorOf(core.metadata.Assembly().Version) == l.major
	if !agrees && core.fromCopy {
		core.distrust()
		return
	}
	r.require(agrees, "the metadata is of another version")
}
