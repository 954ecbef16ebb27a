package dotnet

import (
	"cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
)

// The providers whose events count.
const (
	RuntimeProvider   = "Microsoft-Windows-DotNETRuntime"
	rundownProvider   = "Microsoft-Windows-DotNETRuntimeRundown"
	eventPipeProvider = "Microsoft-DotNETCore-EventPipe"
)

// Event ids, under the names of the runtime's manifest. A trace does not
// describe these events, so their layouts are built in. Later versions only
// append fields.
const (
	gcStart                = 1
	gcEnd                  = 2
	gcHeapStats            = 4
	gcCreateSegment        = 5
	gcFreeSegment          = 6
	gcSettingsRundown      = 10
	bulkType               = 15
	gcBulkRootEdge         = 16
	gcBulkDependentEdge    = 17
	gcBulkNode             = 18
	gcBulkEdge             = 19
	gcBulkSurvivingRanges  = 21
	gcBulkMovedRanges      = 22
	gcGenerationRange      = 23
	setGCHandle            = 30
	destroyGCHandle        = 31
	gcTriggered            = 35
	gcBulkRootStaticVar    = 38
	gcDynamicEvent         = 39
	methodLoadVerbose      = 143
	methodDCEndVerbose     = 144
	methodDCEndILMap       = 150
	moduleDCEnd            = 154
	assemblyDCEnd          = 156
	runtimeInformation     = 187
	gcPerHeapHistory       = 204
	gcGlobalHeapHistory    = 205
	eventPipeProcessInfo   = 1
	clrInstanceIDFieldSize = 2
)

type fields = nettrace.Decoder

func (t *Translator) dispatch(event *nettrace.Event, f *fields) {
	switch id := event.Kind.ID; event.Kind.Provider {
	case RuntimeProvider:
		t.runtimeEvent(id, f, event.Stack)
	case rundownProvider:
		t.rundownEvent(id, f)
	case eventPipeProvider:
		if id == eventPipeProcessInfo {
			t.processInfo(f)
		}
	}
}

func (t *Translator) runtimeEvent(id uint32, f *fields, stack []byte) {
	switch id {
	case setGCHandle:
		t.handleSet(f, stack)
	case destroyGCHandle:
		t.handleDestroyed(f)
	case gcTriggered:
		t.collector.asker = t.thread
	case gcDynamicEvent:
		t.dynamicEvent(f)
	case gcStart:
		t.collectionStarted(f)
	case gcEnd:
		t.collectionEnded(f)
	case gcHeapStats:
		t.heapStats(f)
	case gcCreateSegment:
		t.segmentCreated(f)
	case gcFreeSegment:
		t.segmentFreed(f)
	case gcGenerationRange:
		t.generationRange(f)
	case gcBulkSurvivingRanges, gcBulkMovedRanges:
		t.survivors(f, id == gcBulkMovedRanges)
	case gcPerHeapHistory:
		t.perHeapHistory(f)
	case gcGlobalHeapHistory:
		t.globalHistory(f)
	case bulkType:
		t.typesDefined(f)
	case gcBulkNode, gcBulkEdge, gcBulkRootEdge, gcBulkDependentEdge, gcBulkRootStaticVar:
		t.walkEvent(id, f)
	case methodLoadVerbose:
		t.methodDefined(f)
	case runtimeInformation: // sent once, while the runtime starts
		t.runtimeVersion(f)
		t.addTraits(snapshot.FromStart)
	}
}

func (t *Translator) rundownEvent(id uint32, f *fields) {
	switch id {
	case methodLoadVerbose, methodDCEndVerbose:
		t.methodDefined(f)
	case methodDCEndILMap:
		t.lines.mapDefined(f)
	case moduleDCEnd:
		t.modules.moduleDefined(f)
	case assemblyDCEnd:
		t.modules.assemblyDefined(f)
	case runtimeInformation:
		t.runtimeVersion(f)
	case gcSettingsRundown:
		t.settings(f)
	}
}

func (t *Translator) processInfo(f *fields) {
	if t.process != nil {
		return
	}
	origin := snapshot.Origin{CommandLine: f.String()}
	if f.Len() > 0 { // before .NET 5 there is no more
		origin.OS, origin.Arch = f.String(), f.String()
	}
	t.Describe(origin)
}

// Describe adds to what is known of the process, given in the runtime's words.
func (t *Translator) Describe(origin snapshot.Origin) {
	origin.OS, origin.Arch = cmp.Or(goNames[origin.OS], origin.OS), cmp.Or(goNames[origin.Arch], origin.Arch)
	t.arch = cmp.Or(origin.Arch, t.arch)
	t.system = cmp.Or(origin.OS, t.system)
	t.out.Describe(origin)
}

var goNames = map[string]string{"Linux": "linux", "Windows": "windows", "macOS": "darwin", "x64": "amd64", "x86": "386"}
