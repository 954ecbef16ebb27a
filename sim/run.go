package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/sim/internal/gc"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Collector names a simulated collector.
type Collector string

// The collectors.
const (
	// Sliding is like Spur: a young space, and old segments that are compacted
	// as one. A pin is a bit in the object, and does not keep it alive.
	Sliding Collector = "sliding"
	// Regions is like .NET: three generations in regions, and large, pinned and
	// frozen heaps. A pin is a handle, and a root.
	Regions Collector = "regions"
	// Nursery is like Mono's SGen: a copying nursery that allocates between its
	// pins, blocks of size classes, and large objects. A pin is a handle, and a root.
	Nursery Collector = "nursery"
)

const (
	defaultYoung  = 4 << 20
	defaultGrowth = 33
	minSpace      = 16 << 10
	maxSpace      = 4 << 30
	maxLimit      = 1 << 40
	maxGrowth     = 10_000
)

// A Run is a workload on a collector. It can be sent any number of times. Only
// Workload must be set.
type Run struct {
	// Name says in the recording what was run.
	Name     string
	Workload func(*Machine)
	// Collector is Regions by default.
	Collector Collector
	Seed      uint64

	// Young is the size of the young space, in bytes: 4 MiB by default.
	Young uint64
	// Block is the size of a segment or region: 16 MiB for Sliding and 4 MiB for
	// Regions by default. Nursery ignores it.
	Block uint64
	// Limit bounds the memory that blocks reserve; 0 is no limit. A request that
	// cannot be met is recorded, with a last snapshot, and ends the run without
	// an error.
	Limit uint64
	// Growth is the percentage by which the heap grows between full collections:
	// 33 by default.
	Growth int
	// DemotePins has Regions keep every young region that holds pins in generation
	// 0 and allocate between them, as .NET 10 was seen to. Otherwise one that is
	// at least a hundredth full is promoted with its holes, as on .NET 8.
	DemotePins bool

	settings []string // of a scenario, as KEY=VALUE
}

// Send runs the workload, and writes its records to a sink.
func (r *Run) Send(ctx context.Context, to snapshot.Sink) error { return r.run(ctx, to, nil) }

// Record is Send that also returns the truth, which costs memory for every
// object of every snapshot.
func (r *Run) Record(ctx context.Context, to snapshot.Sink) (*Truth, error) {
	truth := new(Truth)
	if err := r.run(ctx, to, truth); err != nil {
		return nil, err
	}
	return truth, nil
}

func (r *Run) run(ctx context.Context, to snapshot.Sink, truth *Truth) error {
	if r.Workload == nil {
		return errors.New("sim: the run has no Workload")
	}
	model, config, err := r.heapConfig()
	if err != nil {
		return fmt.Errorf("sim: %w", err)
	}
	recorder := snapshot.NewRecorder(to)
	recorder.Describe(snapshot.Origin{
		Runtime: "sim",
		Details: r.details(config),
		Traits: snapshot.HasClock | snapshot.FromStart | snapshot.HasPinEvents | snapshot.HasMoveEvents |
			snapshot.HasReclaimEvents | snapshot.HasBlockEvents | snapshot.HasCollectionEvents | snapshot.HasCallEvents |
			snapshot.MarksFramework,
	})
	m := newMachine(ctx, model, config, recorder, r.Seed)
	m.truth = truth
	err = m.execute(r.Workload)
	return cmp.Or(err, recorder.Flush())
}

func (r *Run) collector() Collector { return cmp.Or(r.Collector, Regions) }

func (r *Run) heapConfig() (gc.Model, gc.Config, error) {
	config := gc.Config{
		Young: cmp.Or(r.Young, defaultYoung), Block: r.Block, Limit: r.Limit,
		Growth: uint64(cmp.Or(r.Growth, defaultGrowth)), DemotePins: r.DemotePins,
	}
	model, known := map[Collector]gc.Model{Sliding: gc.Sliding, Regions: gc.Regions, Nursery: gc.Nursery}[r.collector()]
	var err error
	switch {
	case !known:
		err = fmt.Errorf("no collector is called %q; use %s, %s or %s", r.Collector, Sliding, Regions, Nursery)
	case config.Young < minSpace || config.Young > maxSpace:
		err = fmt.Errorf("young is %s; use 16KiB to 4GiB", sizeText(config.Young))
	case config.Block%minSpace != 0 || config.Block > maxSpace:
		err = fmt.Errorf("block is %s; use a multiple of 16KiB, up to 4GiB", sizeText(config.Block))
	case config.Limit != 0 && config.Limit < 2*config.Young:
		err = fmt.Errorf("limit is %s; use at least %s, which is twice young", sizeText(config.Limit), sizeText(2*config.Young))
	case config.Growth > maxGrowth:
		err = fmt.Errorf("growth is %d; use 1 to %d", r.Growth, maxGrowth)
	}
	return model, config, err
}

// details names all that it takes to repeat the run.
func (r *Run) details(config gc.Config) string {
	settings := append([]string(nil), r.settings...)
	add := func(differs bool, setting string) {
		if differs {
			settings = append(settings, setting)
		}
	}
	add(config.Young != defaultYoung, "young="+sizeText(config.Young))
	add(config.Block != 0, "block="+sizeText(config.Block))
	add(config.Limit != 0, "limit="+sizeText(config.Limit))
	add(config.Growth != defaultGrowth, fmt.Sprint("growth=", config.Growth))
	add(config.DemotePins, "pinned-regions=demote")
	details := fmt.Sprintf("%s on the %s collector, seed %d", cmp.Or(r.Name, "a workload"), r.collector(), r.Seed)
	if len(settings) > 0 {
		details += ", " + strings.Join(settings, " ")
	}
	return details
}
