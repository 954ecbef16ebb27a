package clr

// A layout holds the offsets that differ between major versions of the runtime.
// Nothing promises them, so Find tries each layout and checks what it then reads.
// The offsets that all versions share are constants, beside the code that uses them.
type layout struct {
	major int

	// Indexes into the runtime's table of globals, g_dacTable.
	threadStore, suspender, collector, domain, globalContext uint64
	objectType, stringType, freeType                         uint64

	firstThread uint64 // in the thread store
	// In a thread.
	threadLink, threadID, threadStack, threadContext, threadStatics uint64
	contextPointer                                                  uint64 // in an allocation context
	// redZone is how far below its stack pointer a function may keep values.
	redZone uint64

	collectibleFlag uint32 // of a method table
	classFlags      uint64
	classCounts     uint64 // of its fields; on 8, the place of a byte that leads to them
	// In a type descriptor.
	pointerTarget, functionArguments uint64

	assemblies     uint64 // in the domain
	assemblyModule uint64
	// In a module.
	moduleName, moduleFile, moduleEmitted, moduleAllocator uint64
	typeDefMap, constructedTypes                           uint64
	imageLayout                                            uint64
	allocatorHandle                                        uint64

	firstHandleSegment uint64 // in a handle table
	// In a handle segment.
	nextHandleSegment, handleBlocksInUse uint64
	handleKinds                          uint64 // how many there are

	// Only on 8.
	moduleStatics, classStaticsIndex uint64
}

// majors are the versions that have a column in the table.
var majors = []int{8, 9, 10}

// layouts returns a layout for each version.
func layouts(windows bool) []*layout {
	table := linuxLayout
	if windows {
		table = windowsLayout
	}
	var all []*layout
	for column := range majors {
		all = append(all, table(column))
	}
	return all
}

// linuxLayout is the table for Linux on x64. Each row has a value for each of majors.
func linuxLayout(column int) *layout {
	row := func(values ...uint64) uint64 { return values[column] }
	return &layout{
		major: majors[column],

		threadStore:   row(16, 16, 15),
		suspender:     row(18, 18, 17),
		collector:     row(20, 20, 19),
		domain:        row(21, 21, 20),
		globalContext: row(36, 40, 39),
		objectType:    row(40, 43, 42),
		stringType:    row(43, 46, 45),
		freeType:      row(54, 57, 56),

		firstThread:    row(160, 160, 88),
		threadLink:     row(232, 112, 112),
		threadID:       row(424, 296, 296),
		threadStack:    row(248, 120, 120),
		threadContext:  row(88, 32, 32),
		threadStatics:  row(1080, 928, 568),
		contextPointer: row(0, 0, 8),
		redZone:        128,

		collectibleFlag:   uint32(row(0x10000000, 0x200000, 0x200000)),
		classFlags:        row(44, 44, 44),
		classCounts:       row(50, 50, 50),
		pointerTarget:     row(8, 16, 16),
		functionArguments: row(16, 24, 24),

		assemblies:       row(2544, 1824, 576),
		assemblyModule:   row(24, 16, 16),
		moduleName:       row(264, 264, 192),
		moduleFile:       row(272, 280, 216),
		moduleEmitted:    row(1688, 1120, 840),
		moduleAllocator:  row(248, 248, 176),
		typeDefMap:       row(752, 624, 416),
		constructedTypes: row(968, 808, 600),
		imageLayout:      row(120, 120, 128),
		allocatorHandle:  row(976, 1128, 752),

		firstHandleSegment: row(48, 48, 56),
		nextHandleSegment:  row(1992, 1992, 1998),
		handleBlocksInUse:  row(2010, 2010, 2016),
		handleKinds:        row(11, 11, 12),

		moduleStatics:     row(1224, 0, 0),
		classStaticsIndex: row(16, 0, 0),
	}
}

// isNet8 reports whether types and statics have the shapes that 9 did away with.
// net8.go reads those.
func (l *layout) isNet8() bool { return l.major == 8 }
