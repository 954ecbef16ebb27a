package phrase

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

var partWords = map[analyze.PartName]string{
	analyze.PartLive:        "live objects",
	analyze.PartTrapped:     "trapped by pins",
	analyze.PartGarbage:     "garbage",
	analyze.PartFree:        "free in gaps that stay",
	analyze.PartRefilled:    "free in gaps that get reused",
	analyze.PartUnused:      "committed but unused",
	analyze.PartBookkeeping: "the collector's tables",
	analyze.PartNative:      "native allocations",
	analyze.PartCode:        "generated code",
	analyze.PartStacks:      "stacks",
	analyze.PartFiles:       "mapped files",
}

// Part says what a part of a process's memory is used for.
func Part(name analyze.PartName) string { return partWords[name] }

const (
	// A part is named if it is one in so many of the whole.
	minorPart = 50
	// Less than this changes no picture.
	noticeableBytes = 1 << 20
	// The headline explains the memory of a healthy process from this size.
	largeProcessBytes = 64 << 20
)

// HasAccount reports whether anything beyond the snapshot's own heap was recorded.
func HasAccount(m *analyze.Memory) bool {
	return m != nil && (m.ResidentBytes != nil || m.CommittedBytes != nil || m.HeapBeforeBytes != nil || m.LimitBytes != nil)
}

// Accounted is what the parts add up to.
func Accounted(m *analyze.Memory) (bytes uint64) {
	for _, part := range m.Parts {
		bytes += part.Bytes
	}
	return bytes
}

// MemoryTotals gives the resident and committed bytes, each with its limit.
func MemoryTotals(m *analyze.Memory) string {
	var totals []string
	add := func(bytes *uint64, what string, limit *uint64, whose string) {
		switch {
		case bytes != nil && limit != nil:
			totals = append(totals, fmt.Sprintf("%s %s, %s of the %s limit of %s", Size(*bytes), what, Percent(*bytes, *limit), whose, Size(*limit)))
		case bytes != nil:
			totals = append(totals, Size(*bytes)+" "+what)
		case limit != nil:
			totals = append(totals, fmt.Sprintf("the %s limit is %s", whose, Size(*limit)))
		}
	}
	add(m.ResidentBytes, "resident", m.ContainerLimitBytes, "container's")
	if used := m.ContainerUsageBytes; used != nil && m.ResidentBytes != nil && *used > *m.ResidentBytes+*m.ResidentBytes/10 {
		totals = append(totals, "the whole container uses "+Size(*used))
	}
	add(m.CommittedBytes, "committed", m.HeapLimitBytes, "heap's")
	return strings.Join(totals, "; ")
}

// MemoryFields is the account in a few lines, from the top down. It is empty if
// nothing beyond the snapshot's own heap was recorded.
func MemoryFields(m *analyze.Memory) (fields []render.Field) {
	if !HasAccount(m) {
		return nil
	}
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, render.Field{Name: name, Value: value})
		}
	}
	add("Memory", MemoryTotals(m))
	if m.ResidentBytes != nil || m.CommittedBytes != nil {
		add("In heap", listParts(m, true)+NotResident(m))
		add("Outside", listParts(m, false))
	}
	return fields
}

func listParts(m *analyze.Memory, inHeap bool) string {
	var named []string
	var all, rest uint64
	for _, part := range m.Parts {
		if part.Name.InHeap() != inHeap {
			continue
		}
		all += part.Bytes
		if part.Bytes >= Accounted(m)/minorPart {
			named = append(named, Size(part.Bytes)+" "+Part(part.Name))
		} else {
			rest += part.Bytes
		}
	}
	switch {
	case all == 0:
		return ""
	case len(named) == 0:
		return Size(all)
	case rest > 0:
		named = append(named, Size(rest)+" other")
	case len(named) == 1:
		return named[0]
	}
	return Size(all) + ": " + strings.Join(named, ", ")
}

// NotResident is a clause on the part of the heap that is not resident, or is empty.
func NotResident(m *analyze.Memory) string {
	if m.NotResidentBytes == nil || *m.NotResidentBytes < max(noticeableBytes, Accounted(m)/minorPart) {
		return ""
	}
	return fmt.Sprintf("; %s more was not resident", Size(*m.NotResidentBytes))
}

// CollectionChange says what the snapshot's own collection did to the heap. It is
// empty unless that changed the picture.
func CollectionChange(d *analyze.Diagnosis) string {
	m, now := d.Memory, d.Fragmentation
	if m == nil || now == nil || m.HeapBeforeBytes == nil || m.FreeBeforeBytes == nil {
		return ""
	}
	differs := func(a, b uint64) bool { return max(a, b)-min(a, b) >= max(noticeableBytes, *m.HeapBeforeBytes/4) }
	before := *m.HeapBeforeBytes
	if m.NormalBytes != nil { // any collection frees the new garbage
		before -= min(m.Bytes(analyze.PartGarbage), *m.NormalBytes, before)
	}
	if !differs(before, now.FootprintBytes) && !differs(*m.FreeBeforeBytes, now.FreeBytes) {
		return ""
	}
	return fmt.Sprintf("until the snapshot's own collection the footprint was %s, with %s free", Size(*m.HeapBeforeBytes), Size(*m.FreeBeforeBytes))
}

var refilledWords = map[string]string{"": "among the new objects", "dotnet": "in generation 0", "mono": "in the nursery"}

// ReusedGaps sets the gaps where new objects go apart from those that stay. It is
// empty if they are few.
func ReusedGaps(d *analyze.Diagnosis) string {
	if d.Fragmentation == nil || *d.Memory.RefilledFreeBytes < max(noticeableBytes, d.Fragmentation.FreeBytes/10) {
		return ""
	}
	refilled, where := *d.Memory.RefilledFreeBytes, forRuntime(refilledWords, d.Runtime, "")
	return fmt.Sprintf("%s %s get reused, and %s stay", Size(refilled), where, Size(d.Fragmentation.FreeBytes-refilled))
}

// ObjectsOutside explains objects that add up to more than the footprint, or is empty.
func ObjectsOutside(d *analyze.Diagnosis) string {
	if d.Fragmentation == nil || d.Heap.Bytes <= d.Fragmentation.FootprintBytes+d.Fragmentation.FootprintBytes/100 ||
		*d.Memory.OutsideBlocksBytes == 0 {
		return ""
	}
	return fmt.Sprintf("%s permanent, outside the footprint", Size(*d.Memory.OutsideBlocksBytes))
}

// largestUse says whose the memory of a healthy process is, if it has much.
func largestUse(m *analyze.Memory, file string) string {
	if !HasAccount(m) || Accounted(m) < largeProcessBytes {
		return ""
	}
	whole := "the " + Size(Accounted(m)) + " committed"
	if m.ResidentBytes != nil {
		whole = "the " + Size(*m.ResidentBytes) + " resident"
	}
	switch largest := m.Parts[0]; {
	case m.NormalBytes != nil && *m.NormalBytes >= largest.Bytes:
		return fmt.Sprintf("Of %s, %s is the collector's room for new objects, which is normal.", whole, Size(*m.NormalBytes))
	case largest.Name == analyze.PartLive:
		return fmt.Sprintf("Of %s, %s is live objects: %s shows whose.", whole, Size(largest.Bytes), Command("top", file))
	default:
		return fmt.Sprintf("Of %s, the largest part is %s: %s.", whole, Part(largest.Name), Size(largest.Bytes))
	}
}
