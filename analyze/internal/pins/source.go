package pins

import (
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Source is the best name that the input has for where some pins come from:
// their site; failing that their owner; failing that, their type.
type Source struct {
	Key  selector.Key
	Name string
	// OwnerKind is set if Key is selector.Owner, and is names.KindNone for orphans.
	OwnerKind string
}

// A SourceRef is what is kept of a pin to name its Source once all names have come.
type SourceRef struct {
	Stack snapshot.StackID
	Owner names.OwnerRef
	Type  snapshot.TypeID
}

// Source looks up the names.
func (r SourceRef) Source(table *names.Table) Source {
	if site := table.Site(r.Stack); site != "" {
		return Source{Key: selector.Site, Name: site}
	}
	if owner := table.Owner(r.Owner); owner.Name != "" {
		return Source{selector.Owner, owner.Name, owner.Kind}
	}
	source := Source{Key: selector.Type, Name: table.Type(r.Type)}
	if r.Owner.Kind == names.KindNone {
		source.OwnerKind = names.KindNone
	}
	return source
}

// nameSources gives the pins of each source one *Source, so that it serves as a key.
func nameSources(all List) {
	shared := make(map[Source]*Source)
	for _, p := range all {
		table := p.On.stages.Names
		source := SourceRef{p.Stack, p.On.Owner, p.On.TypeID()}.Source(table)
		if thread := table.Thread(p.Thread); !p.Lasting() && thread != "" && !p.HasSite() {
			source = Source{Key: selector.Thread, Name: thread}
		}
		if shared[source] == nil {
			shared[source] = new(source)
		}
		p.Source = shared[source]
	}
}
