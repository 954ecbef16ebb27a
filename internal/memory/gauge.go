// Package memory tells how much memory a process may use: the limit of its container,
// and for our own process every other limit too. It reads Linux's /proc and /sys, and
// knows of no limit elsewhere.
package memory

import (
	"math"
	"os"
	"strconv"
	"strings"
)

// A Gauge follows how much of the memory that was at hand this process has taken.
type Gauge struct{ limits []limit }

// A limit is the room that there was under it when the Gauge was made.
type limit struct {
	name string
	room uint64
	// column is the figure of /proc/self/statm that counts against it.
	column int
	start  uint64
}

const (
	addressSpaceColumn = 0
	residentColumn     = 1
	dataColumn         = 5

	// reserve is kept free under each limit, for what is allocated between two looks.
	reserve = 24 << 20
	// arena is the piece in which Go takes address space.
	arena = 64 << 20
)

// NewGauge reads the limits as they are now.
func NewGauge() *Gauge {
	g, used := new(Gauge), usage()
	if used == nil {
		return g
	}
	add := func(name string, most, taken uint64, column int) {
		if most > 0 {
			g.limits = append(g.limits, limit{name, most - min(taken+reserve, most), column, used[column]})
		}
	}
	container := ContainerOf("/", "/proc/self")
	add("the container's limit", container.Limit, container.Usage, residentColumn)
	add("ulimit -v", softLimit("Max address space"), used[addressSpaceColumn]+arena, addressSpaceColumn)
	add("ulimit -d", softLimit("Max data size"), used[dataColumn], dataColumn)
	add("the machine's free memory", (numberIn("/proc/meminfo", "MemAvailable:")+numberIn("/proc/meminfo", "SwapFree:"))<<10, 0, residentColumn)
	return g
}

// softLimit returns 0 for "unlimited".
func softLimit(name string) uint64 { return numberIn("/proc/self/limits", name) }

// usage returns the figures of statm in bytes, or nil.
func usage() (bytes []uint64) {
	statm, _ := os.ReadFile("/proc/self/statm")
	for field := range strings.FieldsSeq(string(statm)) {
		pages, _ := strconv.ParseUint(field, 10, 64)
		bytes = append(bytes, pages*uint64(os.Getpagesize()))
	}
	if len(bytes) <= dataColumn {
		return nil
	}
	return bytes
}

// AtHand returns the room that there was under the tightest limit, and that limit's
// name. The name is "" if no limit is known.
func (g *Gauge) AtHand() (bytes uint64, name string) {
	bytes = math.MaxUint64
	for _, l := range g.limits {
		if l.room < bytes {
			bytes, name = l.room, l.name
		}
	}
	return bytes, name
}

// Fits reports whether the process can take so many more bytes from the system.
func (g *Gauge) Fits(more uint64) bool {
	used := usage()
	for _, l := range g.limits {
		if used != nil && used[l.column]+more > l.start+l.room {
			return false
		}
	}
	return true
}

// Resident returns what a process occupies, or 0 if the system does not tell.
func Resident(pid int) uint64 { return numberIn("/proc/"+strconv.Itoa(pid)+"/status", "VmRSS:") << 10 }
