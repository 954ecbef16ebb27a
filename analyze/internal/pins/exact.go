package pins

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A suggested command must choose a finding's pins and no others. Exactly builds its
// selector from the terms that a person would try, and tests each against all the pins.
// If those are not enough, it names the pins' groups by their ids.

// A groupKey is all that findings tell pins apart by.
type groupKey struct {
	source                     *Source
	literal, orphan, inNursery bool
	finalizer                  string
}

func (p *Pin) groupKey() groupKey {
	return groupKey{p.Source, p.On.Literal(), p.On.Orphan(), p.On.InNursery(), p.Finalizer}
}

// groupID is the same in every run of heapsnap on one snapshot. A pin that is in no
// source has none.
func (p *Pin) groupID() string {
	if p.Source == nil {
		return ""
	}
	key, hash := p.groupKey(), fnv.New64a()
	fmt.Fprint(hash, key.source.identity, key.literal, key.orphan, key.inNursery, key.finalizer)
	return fmt.Sprintf("%010x", hash.Sum64()>>24)
}

// A classKey is the same for pins that no term of Exactly can tell apart, so that one
// can stand for them all.
type classKey struct {
	groupKey
	call    *Call
	custody *retain.Custody
	size    uint64 // of an orphan, which may have little else
	typ     snapshot.TypeID
	space   string
}

type classTable struct {
	// examples has the first pin of each class, and sizes how many pins it stands for.
	examples List
	sizes    []int
	ofPin    []int // by the pin's index
}

func (p *Pin) classKey() classKey {
	key := classKey{groupKey: p.groupKey(), call: p.Call, custody: p.On.Custody, typ: p.On.TypeID(), space: p.On.Space()}
	if key.orphan {
		key.size = p.On.Size()
	}
	return key
}

func (t *Table) findClasses() classTable {
	classes := classTable{ofPin: make([]int, len(t.Pins))}
	var byKey recent.Table[classKey, int]
	for i, p := range t.Pins {
		class, isNew := byKey.At(p.classKey())
		if isNew {
			*class = len(classes.examples)
			classes.examples, classes.sizes = append(classes.examples, p), append(classes.sizes, 0)
		}
		classes.ofPin[i] = *class
		classes.sizes[*class]++
	}
	return classes
}

// mostClasses is the most classes that terms are tested against. With more, the work
// for all findings together would be quadratic.
const mostClasses = 2000

// A Choice is a selector in both spellings of its names.
type Choice struct{ Recorded, Written string }

// Exactly returns a selector that chooses some pins and no others, and begins with a
// leading term if there is one. If the pins are only a part of their groups, they are
// taken to be the part that within chooses.
func (t *Table) Exactly(list List, leading selector.Key, within selector.Selector) Choice {
	classes, isInside := t.classes(), make(map[int]bool)
	var inside List
	var inClasses int
	classOf := func(p *Pin) int { return classes.ofPin[p.Index] }
	for same := range group.Runs(list, classOf) {
		if class := classOf(same[0]); !isInside[class] {
			isInside[class], inside = true, append(inside, classes.examples[class])
			inClasses += classes.sizes[class]
		}
	}
	build := func(written bool) string {
		var terms []string
		exact := false
		if len(classes.examples) <= mostClasses {
			outside := classes.examples.Where(func(p *Pin) bool { return !isInside[classOf(p)] })
			terms, exact = narrow(inside, outside, candidateTerms(inside[0], leading, written))
		}
		if !exact {
			terms = []string{groupTerm(inside)}
		}
		if len(list) < inClasses && !within.ChoosesAll() {
			terms = append(terms, within.String())
		}
		return strings.Join(terms, " and ")
	}
	return Choice{build(false), build(true)}
}

// A candidate is a term to try. One that names the pins is kept even if it is not needed.
type candidate struct {
	text  string
	names bool
}

func candidateTerms(p *Pin, leading selector.Key, written bool) (terms []candidate) {
	add := func(names bool, key selector.Key, name string, spell func(string) string) {
		if written && spell != nil {
			name = spell(name)
		}
		if name != "" {
			terms = append(terms, candidate{selector.Equals(key, name), names})
		}
	}
	if leading != "" {
		terms = append(terms, candidate{string(leading), true})
	}
	source, owner := p.Source, p.On.stages.Names.Owner(p.On.Owner).Key()
	switch source.Key {
	case selector.Site:
		add(true, selector.Site, source.Name, spelling.Method)
		add(false, selector.Caller, source.Caller, spelling.Method)
	case selector.Holder:
		add(true, selector.Holder, source.Name, spelling.Type)
		add(false, selector.Holder, source.Within, spelling.Type)
	case selector.Owner:
		add(leading != selector.Literal, selector.Owner, owner, spelling.Field)
	case selector.Type:
		add(true, selector.Type, source.Name, spelling.Type)
	}
	for _, holder := range p.On.Holders[:min(len(p.On.Holders), namedKeepers)] {
		add(false, selector.Holder, p.On.stages.Names.Type(holder.Type), spelling.Type)
	}
	if p.On.OwnerTells {
		add(false, selector.Owner, owner, spelling.Field)
	}
	add(false, selector.Kind, p.Kind.String(), nil)
	terms = append(terms, candidate{text: "kind!=" + snapshot.PinStack.String()})
	add(false, selector.Type, p.On.Type(), spelling.Type)
	add(false, selector.Space, p.On.Space(), nil)
	return terms
}

// narrow keeps the terms that hold for all the pins inside and rule out some outside,
// and reports whether they rule out all of those.
func narrow(inside, outside List, candidates []candidate) (terms []string, exact bool) {
	for _, c := range candidates {
		term, err := selector.Parse(c.text)
		if err != nil || len(inside.Matching(term)) < len(inside) {
			continue
		}
		if left := outside.Matching(term); c.names || len(left) < len(outside) {
			terms, outside = append(terms, c.text), left
		}
	}
	// Sizes are part of a class only for orphans.
	hasSize := func(p *Pin) bool { return p.classKey().size != 0 }
	if len(outside) > 0 && len(inside.Where(hasSize)) == len(inside) && len(outside.Where(hasSize)) == len(outside) {
		sizeTerms := narrowBySize(inside, outside)
		return append(terms, sizeTerms...), len(sizeTerms) > 0
	}
	return terms, len(outside) == 0 && len(terms) > 0
}

// narrowBySize returns terms on size that tell two sets apart, if there are any.
func narrowBySize(inside, outside List) []string {
	sizeOf := func(p *Pin) uint64 { return p.On.Size() }
	ours, _ := group.By(inside, sizeOf)
	theirs, _ := group.By(outside, sizeOf)
	least, most := slices.Min(ours), slices.Max(ours)
	apart := !slices.ContainsFunc(theirs, func(size uint64) bool { return size >= least && size <= most })
	switch {
	case apart && least == most:
		return []string{fmt.Sprintf("size=%d", least)}
	case apart:
		return []string{fmt.Sprintf("size>=%d", least), fmt.Sprintf("size<=%d", most)}
	case len(theirs) == 1 && !slices.Contains(ours, theirs[0]):
		return []string{fmt.Sprintf("size!=%d", theirs[0])}
	}
	return nil
}

func groupTerm(list List) string {
	ids := lists.Map(list, (*Pin).groupID)
	slices.Sort(ids)
	return selector.Equals(selector.Group, strings.Join(slices.Compact(ids), ","))
}
