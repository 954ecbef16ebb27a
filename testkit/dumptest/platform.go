package dumptest

// A Platform has the places that differ between the runtime's builds for two systems.
type Platform struct {
	runtimeLibrary string
	// laterGlobals is how much later the globals from the allocation context on come.
	laterGlobals                                      uint64
	firstThread, threadLink, threadStack, threadID    uint64
	assemblies, fieldCounts                           uint64
	moduleName, moduleFile, typeMap, constructedTypes uint64
}

// The platforms.
var (
	Linux = Platform{
		runtimeLibrary: "libcoreclr.so", firstThread: 88, threadLink: 112, threadStack: 120, threadID: 296, assemblies: 576, fieldCounts: 50,
		moduleName: 192, moduleFile: 216, typeMap: 416, constructedTypes: 600,
	}
	Windows = Platform{
		runtimeLibrary: "CoreCLR.dll", laterGlobals: 1, firstThread: 64, threadLink: 120, threadStack: 128, threadID: 304, assemblies: 408, fieldCounts: 66,
		moduleName: 168, moduleFile: 192, typeMap: 344, constructedTypes: 528,
	}
)
