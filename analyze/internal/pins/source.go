package pins

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Source is a group of pins that come from one place in the program. All its pins
// are of one kind.
type Source struct {
	SourceName
	// Forked means that other pins share the start of its name: the same site with
	// another caller, or the same holder within something else.
	Forked bool
	// Cause is the same for sources that differ only far from the pin, where one
	// mistake in the code may well be behind them all.
	Cause string

	identity string
	like     *Source
}

// A SourceName is the best name that the input has for a source: its site with the
// caller; failing that its holders; failing that its owner; failing that, its type.
type SourceName struct {
	Key  selector.Key
	Name string
	Kind snapshot.PinKind
	// Caller goes with a site, and Within, a holder further out, with a holder.
	Caller, Within string
	// Field is the variable, where the holder is a closure or a state machine.
	Field string
	// Owner is set where it is part of the name. Its kind is names.KindNone for orphans.
	Owner names.Owner
	// Finalizer is the type whose finalizer releases pins that have no other name.
	Finalizer string
	// Like is the site whose pins look just like these, which have none.
	Like string
	// OnMethod means that the pins are on the method that Name names, and not on its literals.
	OnMethod bool
}

// A sourceTable gives the pins of each source one *Source, so that it serves as a key.
type sourceTable map[Source]*Source

func (t sourceTable) share(source Source) *Source {
	if t[source] == nil {
		shared := source
		shared.identity += fmt.Sprint(source.SourceName)
		if source.like != nil {
			shared.Like, shared.identity = source.like.Name, shared.identity+source.like.identity
		}
		shared.Cause = fmt.Sprint(source.Kind, cmp.Or(source.Cause, shared.identity))
		t[source] = &shared
	}
	return t[source]
}

// namedBySite is false for a stack that has no frame of the application's, if a holder
// is the application's. A JIT may inline a whole handler into the framework's code.
func (p *Pin) namedBySite() bool {
	if !p.HasSite() {
		return false
	}
	onlyFramework := len(p.Call.Path) == 1 && p.Call.Path[0].Framework
	return !onlyFramework || !p.Lasting() || len(p.On.Holders) == 0 || p.On.ByFramework
}

// nameSites gives its Source to each pin that is named by its site.
func nameSites(all List) {
	sources := make(sourceTable)
	for _, p := range all {
		if !p.namedBySite() {
			continue
		}
		if p.Call.source == nil {
			p.Call.source = sources.share(siteSource(p))
		}
		p.Source = p.Call.source
	}
}

// nameOtherSources gives the other pins their Source.
func nameOtherSources(all List, table *names.Table) {
	// A clue is all that the name of a pin without a site depends on.
	type clue struct {
		custody   *retain.Custody
		like      *Source
		thread    snapshot.ThreadID
		typ       snapshot.TypeID
		kind      snapshot.PinKind
		literal   bool
		finalizer string
	}
	sources := make(sourceTable)
	var named recent.Table[clue, *Source]
	for _, p := range all {
		if p.namedBySite() {
			continue
		}
		source, isNew := named.At(clue{p.On.Custody, p.Like, p.Thread, p.On.TypeID(), p.Kind, p.On.Literal(), p.Finalizer})
		switch {
		case !isNew:
		case !p.Lasting() && table.Thread(p.Thread) != "":
			*source = sources.share(Source{SourceName: SourceName{Key: selector.Thread, Name: table.Thread(p.Thread), Kind: p.Kind}})
		case !namedByHolders(p.On.Custody, table):
			*source = sources.share(Source{SourceName: ownerOrType(p, table), like: p.Like})
		}
		p.Source = *source
	}
	splitByHolders(all.Where(func(p *Pin) bool { return p.Source == nil }), table, sources)
}

func siteSource(p *Pin) Source {
	site := p.Call.Path[0].Method
	return Source{
		SourceName: SourceName{Key: selector.Site, Name: site, Kind: p.Kind, Caller: p.Call.Caller},
		Forked:     p.Call.Forked, Cause: site + "\x00" + causeOf(p.Call),
	}
}

// causeOf returns the first frame outside the site's type if the stacks part ways only
// beyond it, and otherwise the caller.
func causeOf(call *Call) string {
	outsider := firstOutsider(call.Path)
	place := func(method string) int {
		return slices.IndexFunc(call.Path, func(f names.Frame) bool { return f.Method == method })
	}
	if call.Forked && outsider != "" && place(outsider) < place(call.Caller) {
		return outsider
	}
	return call.Caller
}

// namedByHolders is false for a method's literal, and for an object of the framework
// that a static of the application's holds. There the owner says more.
func namedByHolders(c *retain.Custody, table *names.Table) bool {
	switch {
	case len(c.Holders) == 0, c.Owner.Is(snapshot.OwnerMethod):
		return false
	case c.ByFramework && table.Role(c.Holders[0].Type) != snapshot.RolePool:
		return !namesTheProgram(c) || c.Owner.Is(snapshot.OwnerFinalizer)
	}
	return true
}

// namesTheProgram reports whether an owner is worth naming beside the holders.
func namesTheProgram(c *retain.Custody) bool {
	kinds := []snapshot.OwnerKind{snapshot.OwnerStatic, snapshot.OwnerGlobal, snapshot.OwnerClass, snapshot.OwnerFinalizer}
	return c.OwnerTells && slices.ContainsFunc(kinds, c.Owner.Is)
}

func ownerOrType(p *Pin, table *names.Table) SourceName {
	owner := table.Owner(p.On.Owner)
	if owner.Name != "" && p.On.OwnerTells {
		onMethod := p.On.Owner.Is(snapshot.OwnerMethod) && !p.On.Literal()
		return SourceName{Key: selector.Owner, Name: owner.Name, Kind: p.Kind, Owner: names.Owner{Kind: owner.Kind}, OnMethod: onMethod}
	}
	name := SourceName{Key: selector.Type, Name: p.On.Type(), Kind: p.Kind, Finalizer: p.Finalizer}
	if owner.Kind == names.KindNone {
		name.Owner.Kind = names.KindNone
	}
	return name
}
