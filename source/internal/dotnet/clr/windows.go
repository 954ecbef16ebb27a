package clr

// windowsLayout is the table for Windows on x64. Its locks are smaller than those of
// Linux, which moves all that follows one, and its compiler packs a class otherwise.
func windowsLayout(column int) *layout {
	row := func(values ...uint64) uint64 { return values[column] }
	l := linuxLayout(column)

	l.globalContext = row(37, 41, 40)
	l.objectType = row(41, 44, 43)
	l.stringType = row(44, 47, 46)
	l.freeType = row(55, 58, 57)

	l.firstThread = row(64, 64, 64)
	l.threadLink = row(248, 120, 120)
	l.threadID = row(440, 304, 304)
	l.threadStack = row(264, 128, 128)
	l.threadStatics = row(1120, 960, 592)
	l.redZone = 0

	l.classFlags = row(60, 60, 60)
	l.classCounts = row(66, 66, 66)

	l.assemblies = row(1208, 776, 408)
	l.moduleName = row(168, 168, 168)
	l.moduleFile = row(176, 184, 192)
	l.moduleEmitted = row(1016, 736, 744)
	l.moduleAllocator = row(152, 152, 152)
	l.typeDefMap = row(368, 336, 344)
	l.constructedTypes = row(584, 520, 528)
	l.allocatorHandle = row(880, 1032, 752)

	l.moduleStatics = row(744, 0, 0)
	l.classStaticsIndex = row(40, 0, 0)
	return l
}
