package analyze

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/snapshot"
)

// InspectOptions say how much to tell of an object.
type InspectOptions struct {
	// Values, if it is set, gives the object's numbers and text. A source.Input is one.
	Values snapshot.ValueReader
	// Rows is the most fields, and the most referrers; 0 means 1,000. Text is the most
	// characters of a string or bytes of a buffer; 0 means 1,000 too.
	Rows, Text int
}

// An Inspection is all that is known of one object.
type Inspection struct {
	Subject
	Object ObjectFacts `json:"object"`
	// Offset is how far above the object's address the one that was asked for lies.
	Offset int64 `json:"offset"`
	// HasValues means that the fields were read from the heap's memory. Otherwise they
	// are only the references that are not null.
	HasValues     bool    `json:"has_values"`
	Fields        []Field `json:"fields"`
	FieldsLeftOut uint64  `json:"fields_left_out"`
	// Roots refer to the object from outside the heap, and Referrers from inside, the
	// live and strong ones first.
	Roots            []Owner    `json:"roots"`
	Referrers        []Referrer `json:"referrers"`
	ReferrersLeftOut uint64     `json:"referrers_left_out"`
	// Path is nil for garbage, and in a partial snapshot.
	Path *Path `json:"path"`
}

// ObjectFacts describe one object.
type ObjectFacts struct {
	Address snapshot.Address `json:"address"`
	Type    string           `json:"type"`
	Size    uint64           `json:"size"`
	// Name and Uninstalled are as in a [Step].
	Name        string `json:"name"`
	Uninstalled bool   `json:"uninstalled"`
	// Class is the object that is its class, where classes are objects.
	Class *snapshot.Address `json:"class"`
	Space *string           `json:"space"`
	Live  *bool             `json:"live"`
	// Retained is nil for garbage.
	Retained *Totals `json:"retained"`
	// Pins has the kind of each pin, the runtime's too. Pinned has the rest of what is
	// known of the application's pins on a live object.
	Pins   []string      `json:"pins"`
	Pinned *PinnedObject `json:"pinned"`
	Value
	// Length counts elements or characters, and Bytes is the start of a buffer, in hexadecimal.
	Length *uint64 `json:"length"`
	Bytes  *string `json:"bytes"`
}

// A Value is a number or a constant as its language writes it, or the start of a string.
type Value struct {
	Value    *string `json:"value"`
	IsString bool    `json:"is_string"`
	Cut      bool    `json:"cut"` // the string goes on
}

func newValue(v snapshot.Value) Value {
	return Value{onlyIf(v.IsString || v.Text != "", v.Text), v.IsString, v.Cut}
}

// A Field is a field or an element. If it refers to a string or a number, it has both
// a Target and that one's Value.
type Field struct {
	Name string `json:"name"` // as a Reference's Via
	Value
	Target *snapshot.Address `json:"target"`
	// Type is the target's, and nil if no object is there. TargetName is as a Step's Name.
	Type       *string `json:"type"`
	TargetName string  `json:"target_name"`
	Weak       bool    `json:"weak"`
}

// A Referrer is an object that refers to another.
type Referrer struct {
	Address snapshot.Address `json:"address"`
	Type    string           `json:"type"`
	Name    string           `json:"name"` // as a Step's
	Via     string           `json:"via"`
	Weak    bool             `json:"weak"`
	Live    *bool            `json:"live"`
}

// Inspect describes the object that an address points at or into. It fails if there is
// none. It takes a few searches of the graph.
func (h *Heap) Inspect(ctx context.Context, address snapshot.Address, options InspectOptions) (Inspection, error) {
	const usual = 1000
	limits := snapshot.ValueLimits{Fields: cmp.Or(max(options.Rows, 0), usual), Text: cmp.Or(max(options.Text, 0), usual)}
	o, found := h.Object(address)
	if !found {
		return Inspection{}, h.noObjectAt(address)
	}
	// These look at the whole graph and need no stage, so they go beside those.
	var referrers []graph.Object
	var retained *Totals
	var beside sync.WaitGroup
	defer beside.Wait()
	beside.Go(func() { retained = h.retainedBy(o.id) })
	beside.Go(func() { referrers = retain.ReferrersOf(h.snapshot.Graph, o.id) })

	result := Inspection{Subject: h.Subject(), Object: h.factsOf(o), Offset: int64(address - o.Address()), Roots: h.rootsOn(o.id)}
	if options.Values != nil {
		values, err := options.Values.Values(ctx, h.snapshot.Graph.Start(o.id), limits)
		switch {
		case err == nil:
			h.takeValues(&result, o, values)
		case ctx.Err() != nil:
			return Inspection{}, ctx.Err()
		case !errors.Is(err, snapshot.ErrNoValues):
			result.warn("the object's values could not be read: %v", err)
		}
	}
	if !result.HasValues {
		result.Fields, result.FieldsLeftOut = h.referenceFields(o, limits.Fields)
	}
	if h.snapshot.Whole() && h.forest().Live(o.id) {
		targets := []graph.Object{o.id}
		totals := pathTotals{heap: h, pins: h.table().Pins, sharing: h.sharingOf(targets)}
		h.forest().MergePaths(h.names, targets, totals.arrive)
		result.Path = &totals.paths()[0]
	}
	beside.Wait()
	result.Object.Retained = retained
	result.Referrers, result.ReferrersLeftOut = h.describeReferrers(o.referencesFrom(referrers), limits.Fields)
	return result, nil
}

// retainedBy is nil for garbage, and in a partial snapshot.
func (h *Heap) retainedBy(o graph.Object) *Totals {
	if !h.snapshot.Whole() {
		return nil
	}
	frees := func(other graph.Object) bool { return other == o }
	if h.snapshot.Graph.HasEdges(o) {
		alive := retain.AliveWithout(h.snapshot, o)
		frees = func(other graph.Object) bool { return !alive.Has(other) }
	}
	return onlyIf(h.forest().Live(o), h.freed(frees))
}

// noObjectAt says where the nearest objects are, since the address may be a stale or a mistyped one.
func (h *Heap) noObjectAt(address snapshot.Address) error {
	g := h.snapshot.Graph
	switch next := g.Rank(address); {
	case !h.snapshot.Exists():
		return errors.New("the input has no heap snapshot, so it has no objects to show")
	case g.Len() == 0:
		return errors.New("the snapshot has no objects")
	case next == 0 || next == g.Objects():
		return fmt.Errorf("no object is at %v: those of snapshot %d lie from %v to %v. Objects move, so take the address from the same snapshot",
			address, h.snapshot.Number, g.Start(0), g.End(g.Objects()-1))
	default:
		return fmt.Errorf("no object is at %v: the nearest in snapshot %d are at %v and %v. Objects move, so take the address from the same snapshot",
			address, h.snapshot.Number, g.Address(next-1), g.Address(next))
	}
}

func (h *Heap) factsOf(o Object) ObjectFacts {
	title := h.snapshot.Title(o.id)
	facts := ObjectFacts{
		Address: o.Address(), Type: o.Type(), Size: o.Size(), Name: title.Text, Uninstalled: title.Uninstalled,
		Space: optional(h.table().Object(o.id).Space()), Live: h.survives(o.id), Pins: []string{},
	}
	for _, pin := range h.snapshot.Pins {
		if h.snapshot.PinTarget(pin) == o.id {
			facts.Pins = append(facts.Pins, pin.Kind.String())
		}
	}
	for r := range o.References() {
		if r.Kind == snapshot.ClassEdge && r.To != (Object{}) {
			facts.Class = new(r.To.Address())
		}
	}
	if list := h.table().Pins.Of(o.id); len(list) > 0 {
		facts.Pinned = new(h.describe(list))
	}
	if preview, ok := h.snapshot.Previews[o.id]; ok {
		facts.Value = Value{Value: &preview, IsString: true}
	}
	return facts
}

// survives is nil in a partial snapshot.
func (h *Heap) survives(o graph.Object) *bool {
	if !h.snapshot.Whole() {
		return nil
	}
	return new(h.forest().Survives(o))
}

func (h *Heap) rootsOn(o graph.Object) []Owner {
	owners, seen := []Owner{}, make(map[Owner]bool)
	for _, root := range h.snapshot.Roots {
		if h.snapshot.RootTarget(root) != o {
			continue
		}
		if owner := newOwner(h.names.Owner(names.RootOwner(root))); !seen[owner] {
			owners, seen[owner] = append(owners, owner), true
		}
	}
	return owners
}

// fieldTo returns a field that refers to an object, which may be the zero one.
func (h *Heap) fieldTo(name string, to Object, weak bool) Field {
	field := Field{Name: name, Weak: weak}
	if to != (Object{}) {
		field.Target, field.Type, field.TargetName = new(to.Address()), new(to.Type()), h.snapshot.Title(to.id).Text
	}
	return field
}

func (h *Heap) referenceFields(o Object, most int) (fields []Field, leftOut uint64) {
	fields = []Field{}
	for r := range o.References() {
		switch {
		case r.Kind == snapshot.ClassEdge:
		case len(fields) == most:
			leftOut++
		default:
			fields = append(fields, h.fieldTo(r.Via, r.To, r.Kind == snapshot.Weak))
		}
	}
	return fields, leftOut
}

// takeValues joins what was read from memory with what the graph knows of its targets.
func (h *Heap) takeValues(result *Inspection, o Object, values snapshot.Values) {
	facts := &result.Object
	facts.Length, facts.Bytes = onlyIf(values.HasLength, values.Length), onlyIf(values.Bytes != nil, hex.EncodeToString(values.Bytes))
	facts.Value = newValue(values.Value)
	result.HasValues, result.Fields, result.FieldsLeftOut = true, []Field{}, values.FieldsLeftOut

	weak := make(map[string]bool)
	var unplaced []Field // references that lie in no field, such as those of dependent handles
	for r := range o.References() {
		switch {
		case r.Kind == snapshot.ClassEdge:
		case r.Via == "":
			unplaced = append(unplaced, h.fieldTo(r.Via, r.To, r.Kind == snapshot.Weak))
		case r.Kind == snapshot.Weak:
			weak[r.Via] = true
		}
	}
	for _, read := range values.Fields {
		field := Field{Name: read.Name}
		if read.Target != 0 {
			field = h.fieldTo(read.Name, h.object(h.snapshot.Graph.At(read.Target)), weak[read.Name])
			field.Target = cmp.Or(field.Target, &read.Target)
		}
		field.Value = newValue(read.Value)
		result.Fields = append(result.Fields, field)
	}
	result.Fields = append(result.Fields, unplaced...)
}

func (h *Heap) describeReferrers(references iter.Seq[Reference], most int) (referrers []Referrer, leftOut uint64) {
	var holding, others []Referrer
	for r := range references {
		live, list := h.survives(r.From.id), &holding
		if r.Kind == snapshot.Weak || live != nil && !*live {
			list = &others
		}
		if len(*list) == most {
			leftOut++
			continue
		}
		*list = append(*list, Referrer{
			Address: r.From.Address(), Type: r.From.Type(), Name: h.snapshot.Title(r.From.id).Text, Via: r.Via, Weak: r.Kind == snapshot.Weak, Live: live,
		})
	}
	referrers = append([]Referrer{}, slices.Concat(holding, others)...)
	shown := min(len(referrers), most)
	return referrers[:shown], leftOut + uint64(len(referrers)-shown)
}
