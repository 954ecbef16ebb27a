package phrase

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// AnyOwner names an owner of any objects, where Owner names that of a pinned one.
func AnyOwner(owner analyze.Owner) string {
	switch {
	case owner.Kind == analyze.OwnerNone:
		return "their own pinned handles"
	case owner.Kind == analyze.OwnerMethod:
		return owner.Label()
	case owner.Name != "":
		return Owner(&owner)
	case owner.Kind == analyze.OwnerHandle:
		return "strong handles"
	case owner.Kind == analyze.OwnerFinalizer:
		return "the finalizer queue"
	case owner.Kind == analyze.OwnerRuntime:
		return "the runtime"
	}
	return "an unnamed " + string(owner.Kind)
}

// HeldBy names the nearest two holders and the owner, as far as they tell anything:
// "Shop.Session (field _buffer) of Shop.Cache in static Program.cache".
func HeldBy(held analyze.HeldBy) string {
	if len(held.Holders) == 0 && held.Owner == nil {
		return "the framework"
	}
	if len(held.Holders) == 0 {
		return AnyOwner(*held.Owner)
	}
	text := HolderField(held.Holders[0])
	if len(held.Holders) > 1 {
		text += " of " + HolderField(held.Holders[1])
	}
	if held.Owner != nil {
		text += " in " + AnyOwner(*held.Owner)
	}
	return text
}

// keeperAdvice is for the places in the framework where an application's objects often
// pile up. Each is known by the start of its types' names.
var keeperAdvice = []struct{ prefix, advice string }{
	{"System.Threading.TimerQueue", "A timer keeps its callback's object alive for as long as it runs. " +
		"Dispose each Timer when it is done with."},
	{"System.Threading.CancellationTokenSource", "A token keeps all that is registered with it alive until it is cancelled. " +
		"Dispose each registration and linked source, and end each wait on a token that outlives the work."},
	{"Microsoft.Extensions.Caching.Memory.", "A MemoryCache has no limit by default. " +
		"Unless it is still filling, give its entries an expiration, or give it a SizeLimit."},
	{"Microsoft.Extensions.DependencyInjection.ServiceLookup.ServiceProviderEngineScope", "A service provider keeps each disposable " +
		"service that it made, until it is disposed itself. Resolve such services from a scope, and dispose that."},
}

func adviseOnGrowth(g *analyze.HeapGrowth) string {
	holders := g.HeldBy.Holders
	if g.KeptBy != nil {
		holders = g.KeptBy.Holders
	}
	for _, known := range keeperAdvice {
		if len(holders) > 0 && strings.HasPrefix(holders[0].Type, known.prefix) {
			return known.advice
		}
	}
	return "These objects stay alive because something still refers to them. Unless this is a cache that is still filling, " +
		"remove them when they are done with, or give what holds them a limit."
}

func summarizeHeapGrowth(g *analyze.HeapGrowth) string {
	last := len(g.Bytes) - 1
	text := fmt.Sprintf("%s objects grew steadily from %s to %s over %s, held by %s.",
		spelling.Type(g.Type), Size(g.Bytes[0]), Size(g.Bytes[last]), Plural(len(g.Bytes), "snapshot"), HeldBy(g.HeldBy))
	if k := g.KeptBy; k != nil {
		text += fmt.Sprintf(" Instances of %s pile up in %s.", spelling.Type(k.Type), HeldBy(k.HeldBy))
	}
	if len(g.Elsewhere) > 0 {
		text += " The type also grows under " + listSources(lists.Map(g.Elsewhere, HeldBy), NamedInBrief) + "."
	}
	return text + " Pins are not the cause."
}

func heapGrowthEvidence(g *analyze.HeapGrowth, most int) []string {
	lines := []string{
		"In each snapshot: " + series(g.Bytes, Size) + ".",
		fmt.Sprintf("Their number went from %s to %s.", Count(g.Objects[0]), Count(g.Objects[len(g.Objects)-1])),
	}
	if len(g.Along) > 0 {
		lines = append(lines, "Also growing there: "+ListSome(lists.Map(g.Along, spelling.Type), max(most, 3))+".")
	}
	return lines
}

// mainGrowth names the holding that has most of a diff's growth, or is "" if the
// objects grew by less than a tenth, or in no one place.
func mainGrowth(d *analyze.Difference) string {
	before, after := d.Before.Heap.Bytes, d.After.Heap.Bytes
	if len(d.Holders) == 0 || after <= before+before/10 {
		return ""
	}
	first := d.Holders[0]
	if rise := first.After.Bytes - first.Before.Bytes; rise >= (after-before)/3 {
		amount := Size(rise)
		if d.HoldersEstimated {
			amount = "about " + amount
		}
		return fmt.Sprintf("Objects grew from %s to %s; %s more is held by %s.", Size(before), Size(after), amount, HeldBy(first.HeldBy))
	}
	return ""
}

// GrowthHeading stands above a diff's holders.
func GrowthHeading(d *analyze.Difference) string {
	if d.HoldersEstimated {
		return "Who holds the growth (estimated from samples)"
	}
	return "Who holds the growth"
}
