package sim

import (
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/internal/words"
)

// A Scenario is a built-in workload.
type Scenario struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Collector is the one that it runs on by default. It runs on the others too.
	Collector Collector `json:"collector"`
	// Settings are its own. It also takes the HeapSettings.
	Settings []Setting `json:"settings"`

	// define declares the settings, and returns the workload that they describe.
	define func(*form) func(*Machine)
	growth int // if not the default
}

// Scenarios returns the built-in workloads.
func Scenarios() []Scenario {
	all := []Scenario{
		{Name: "socket-server", Summary: "A server whose reads stay pending, under four ways to pool their buffers", Collector: Regions, define: socketServer},
		{Name: "ffi-literals", Summary: "Foreign calls pin their arguments, and the literals among them never die", Collector: Sliding, define: ffiLiterals},
		{Name: "handle-leak", Summary: "One error path forgets to release its pin", Collector: Regions, define: handleLeak},
		{Name: "steady", Summary: "A healthy program, whose pins are brief", Collector: Regions, define: steady},
		{Name: "missing-pin", Summary: "A buffer is lent to a foreign call without a pin, and a collection comes", Collector: Regions, define: missingPin},
		{Name: "wild-write", Summary: "One foreign call among many damages the heap", Collector: Sliding, define: wildWrite},
		{Name: "large", Summary: "A heap for benchmarks: skewed types, hubs, long lists and cycles", Collector: Regions, define: large, growth: largeGrowth},
	}
	for i := range all {
		var f form
		all[i].define(&f)
		all[i].Settings = f.declared
	}
	return all
}

// HeapSettings returns the settings that every scenario takes. The collector has
// no Default, since each scenario has its own.
func HeapSettings() []Setting {
	var f form
	Scenario{}.defineHeap(&f, new(Run))
	return f.declared
}

func (s Scenario) defineHeap(f *form, run *Run) {
	growth := defaultGrowth
	if s.growth != 0 {
		growth = s.growth
	}
	run.Collector = Collector(f.choice("collector", string(s.Collector), "the collector",
		string(Sliding), string(Regions), string(Nursery)))
	run.Young = f.size("young", defaultYoung, minSpace, maxSpace, "size of the young space")
	run.Block = f.size("block", 0, 0, maxSpace, "size of a segment or region; 0 is 16MiB or 4MiB")
	run.Limit = f.size("limit", 0, 0, maxLimit, "most memory that the heap may reserve; 0 is no limit")
	run.Growth = f.count("growth", growth, 1, maxGrowth, "percent by which the heap grows between full collections")
	run.DemotePins = f.choice("pinned-regions", "promote", "young regions that hold pins", "promote", "demote") == "demote"
}

// NewRun returns the run of a scenario, with settings written as KEY=VALUE. The
// error for a wrong name, key or value lists the right ones.
func NewRun(scenario string, seed uint64, settings ...string) (*Run, error) {
	all := Scenarios()
	names := make([]string, len(all))
	for i, s := range all {
		names[i] = s.Name
	}
	i := slices.Index(names, scenario)
	if i < 0 {
		return nil, fmt.Errorf("no scenario is called %q; use %s", scenario, words.Or(names))
	}
	f := form{given: settings}
	run := &Run{Name: scenario, Seed: seed, Workload: all[i].define(&f)}
	run.settings = slices.Clone(f.changed)
	all[i].defineHeap(&f, run)
	if err := f.check(scenario); err != nil {
		return nil, err
	}
	if _, _, err := run.heapConfig(); err != nil {
		return nil, err
	}
	return run, nil
}

// inPhases runs step for each of so many steps, with evenly spaced pauses in
// which it collects and takes a snapshot. The last comes at the end.
func inPhases(m *Machine, steps, snapshots int, unit string, step func(i int)) {
	done := 0
	for phase := 1; phase <= snapshots; phase++ {
		for end := int(int64(steps) * int64(phase) / int64(snapshots)); done < end; done++ {
			step(done)
		}
		m.Collect()
		m.Snapshot(fmt.Sprintf("after %d %s", done, unit))
	}
}

// churn allocates about so many bytes of garbage, in pieces of mixed sizes.
func churn(m *Machine, t Type, bytes int) {
	for bytes > 0 {
		length := min(bytes, 64+m.Rand().IntN(2000))
		m.Garbage(t, 1, length)
		bytes -= length
	}
}

func pick[T any](m *Machine, from []T) T { return from[m.Rand().IntN(len(from))] }

// skewed returns a number below n, the low ones far more often.
func skewed(m *Machine, n int) int {
	return m.Rand().IntN(1 + m.Rand().IntN(1+m.Rand().IntN(n)))
}

// A cache is a static table whose entries are replaced at random. It gives a
// scenario old objects that die.
type cache struct {
	m           *Machine
	table       Object
	size        int
	entry, text Type
}

func newCache(m *Machine, static string, size int, text Type) *cache {
	c := &cache{m: m, size: size, entry: m.Type("CacheEntry", "key", "value"), text: text}
	m.In("Cache..ctor", func() {
		c.table = m.NewArray(m.Type("CacheEntry[]"), size)
		m.SetStatic(static, c.table)
		for slot := range size {
			c.fill(slot)
		}
	})
	return c
}

func (c *cache) replaceOne() { c.fill(c.m.Rand().IntN(c.size)) }

func (c *cache) fill(slot int) {
	m := c.m
	m.In("Cache.Put", func() {
		entry := m.New(c.entry)
		m.Set(entry, 0, m.NewBytes(c.text, 16+m.Rand().IntN(48)))
		m.Set(entry, 1, m.NewBytes(c.text, 100+m.Rand().IntN(900)))
		m.Set(c.table, slot, entry)
	})
}
