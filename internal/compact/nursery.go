package compact

// Fragments splits the free space that a copying collection leaves in a block
// into the gaps where the allocator can work, and those below a pinned object
// that are under minGap. The pinned objects are given in address order.
func Fragments(block Span, pinned []Span, minGap uint64) (usable, wasted []Span) {
	cursor := block.Start
	for _, object := range pinned {
		if object.Start > cursor {
			gap := Span{cursor, object.Start - cursor}
			if gap.Size >= minGap {
				usable = append(usable, gap)
			} else {
				wasted = append(wasted, gap)
			}
		}
		cursor = max(cursor, object.End())
	}
	if block.End() > cursor && block.End()-cursor >= minGap {
		usable = append(usable, Span{cursor, block.End() - cursor})
	}
	return usable, wasted
}
