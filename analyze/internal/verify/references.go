package verify

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

func (c *snapshotChecker) checkReferences() {
	dangling := c.Graph.Dangling()
	for _, d := range dangling.First {
		predicate := "points at %s"
		if c.Graph.Kind(d.Edge) == snapshot.ClassEdge {
			predicate = "has its class at %s"
		}
		c.report(danglingReference, c.aboutEdge(d.From, d.Edge, d.Target), predicate, c.nowhere(d.Target))
	}
	rest := uint64(dangling.Count - len(dangling.First))
	c.result.Errors += rest
	c.faults.addUnlisted(danglingReference, rest)
	for _, link := range c.Graph.StrayLinks() {
		fault := statement(link.From, "a reference to "+link.To.String()+" is held by "+c.nowhere(link.From))
		fault.Target, fault.HasTarget, fault.Label = link.To, true, link.Label
		c.report(danglingReference, fault, "")
	}
}

func (c *snapshotChecker) checkRemembered() {
	young, hasYoung := c.Graph.NewSet(), false
	for _, b := range c.blocks {
		if c.spaceOf(&b).Young {
			hasYoung = true
			for o := b.First; o < b.End; o++ {
				young.Add(o)
			}
		}
	}
	if !c.End.HasRemembered {
		if hasYoung {
			c.result.skipped |= withoutRemembered
		}
		return
	}
	remembered := c.Graph.NewSet()
	for _, address := range c.Remembered {
		if o := c.Graph.At(address); o != graph.None {
			remembered.Add(o)
		} else {
			c.report(strayRemembered, statement(address, "the remembered set holds "+c.nowhere(address)), "")
		}
	}
	if !hasYoung || c.result.skipped&withoutSpaces != 0 {
		return
	}
	for o := range c.Graph.Objects() {
		if !young.Has(o) && !remembered.Has(o) {
			c.checkOld(o, young)
		}
	}
}

// checkOld reports an object's first reference to a young one. A collector may
// find the weak ones in other ways.
func (c *snapshotChecker) checkOld(o graph.Object, young graph.Set) {
	for e, end := c.Graph.Edges(o); e < end; e++ {
		if to := c.Graph.Target(e); to != graph.None && young.Has(to) && c.Graph.Kind(e) != snapshot.Weak {
			fault := c.aboutEdge(o, e, c.Graph.Address(to))
			c.report(notRemembered, fault, "points at the young object at %s, but its holder is not in the remembered set", fault.Target)
			return
		}
	}
}

func (c *snapshotChecker) checkRoots() {
	for _, root := range c.Roots {
		if c.RootTarget(root) == graph.None {
			by := names.RootOwner(root)
			fault := Fault{faultKey: faultKey{Address: root.Object, Target: root.Object, Root: by}, HasTarget: true}
			unsure := root.Conservative || root.Interior && c.mayBeStale(root.Object)
			c.report(danglingRoot.warningIf(unsure), fault, "points at %s", c.nowhere(root.Object))
		}
	}
	for _, pin := range c.Pins {
		if c.PinTarget(pin) == graph.None {
			fault := statement(pin.Object, "a "+pin.Kind.String()+" pin holds "+c.nowhere(pin.Object))
			fault.Target, fault.HasTarget, fault.PinStack = pin.Object, true, pin.Stack
			c.report(danglingPin.warningIf(pin.Kind == snapshot.PinStack && c.mayBeStale(pin.Object)), fault, "")
		}
	}
}

// firstLosses is how many losses mayBeStale looks at. It runs for each bad root, and a file
// may have thousands of both.
const firstLosses = 5

// mayBeStale reports whether a sound heap could have an interior pointer to no
// object: just past the end of one, or a stack word that only looks like a
// pointer. A loss may have taken the trait that says so.
func (c *snapshotChecker) mayBeStale(address snapshot.Address) bool {
	return c.Graph.Containing(address-1) != graph.None || c.summary.Origin.Traits.Has(snapshot.ConservativeStacks) ||
		slices.ContainsFunc(c.summary.Losses[:min(len(c.summary.Losses), firstLosses)], func(l snapshot.Loss) bool { return l.InContainer })
}
