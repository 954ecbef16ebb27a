package analyze

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// PinGroups is the application's pins in groups, the costliest first. An object
// whose pins differ in a key counts in each of their groups.
type PinGroups struct {
	Subject
	By     []Key      `json:"by"`
	Totals *PinCounts `json:"totals"`
	Groups []PinGroup `json:"groups"`
	Notes  []string   `json:"notes"`
}

// A PinGroup is the pins that agree in some keys.
type PinGroup struct {
	Keys KeyValues `json:"keys"`
	Tally
}

// KeyValues is what a group's pins have in common. In JSON it is one object.
type KeyValues []KeyValue

// A KeyValue is one property of a group.
type KeyValue struct {
	Key   Key
	Known bool
	Text  string
	// Number is the size in bytes, or the start in nanoseconds of a band of ages
	// that ends at ten times that. The first band is 0 to 1 ms.
	Number uint64
	// AtLeast marks the ages of pins that are older than the recording.
	AtLeast bool
	// PinnedHeap says why the value is unknown: the whole group was allocated
	// pinned, and so has no site, thread or age.
	PinnedHeap bool
	// None says why the value is unknown: the pins have no holder, or no caller.
	None bool
}

// MarshalJSON writes an object that maps each key to its value, or to null.
func (values KeyValues) MarshalJSON() ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	b.WriteByte('{')
	for i, v := range values {
		if i > 0 {
			b.WriteByte(',')
		}
		fmt.Fprintf(&b, "%q:", v.Key)
		switch {
		case !v.Known:
			b.WriteString("null")
		case v.Key == KeyAge:
			fmt.Fprintf(&b, `%d,"age_at_least":%t`, v.Number, v.AtLeast)
		case selector.Key(v.Key).Numeric():
			fmt.Fprint(&b, v.Number)
		default:
			if err := encoder.Encode(v.Text); err != nil {
				return nil, err
			}
		}
	}
	b.WriteByte('}')
	return b.Bytes(), nil
}

// ParseKeys reads a list of keys such as "type,site".
func ParseKeys(list string) ([]Key, error) {
	var keys []Key
	for name := range strings.SplitSeq(list, ",") {
		key := Key(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(Keys(), key) {
			return nil, fmt.Errorf("pins cannot be grouped by %q; use %s", name, selector.List(selector.GroupKeys()))
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Groups sums up the pins that a selector chooses, by some keys. With none it
// uses the kind, the type, and the site and caller, or else the holder and owner.
func (h *Heap) Groups(where Selector, by ...Key) PinGroups {
	result := PinGroups{Subject: h.Subject(), By: by}
	list := h.selected(where, &result.Status)
	if len(by) == 0 {
		result.By = tellingKeys(list)
	}
	result.Totals, result.Notes = h.pinCounts(list), h.pinNotes(list)
	if slices.Contains(by, KeySite) && list.Any(func(p *pins.Pin) bool { return p.Kind == snapshot.PinFlag && !p.HasSite() }) {
		result.Notes = append(result.Notes, notesOn(h.summary, snapshot.TopicSites)...)
	}
	if h.snapshot.Exists() {
		result.Groups = h.pinGroups(list, result.By)
	}
	return result
}

// tellingKeys are the kind and the type, with the best names that the pins have.
func tellingKeys(list pins.List) []Key {
	keys := []Key{KeyKind, KeyType}
	sited, others := list.Lasting().Split((*pins.Pin).HasSite)
	if len(sited) > 0 {
		keys = append(keys, KeySite)
	}
	if sited.Any(func(p *pins.Pin) bool { return p.Call.Forked }) {
		keys = append(keys, KeyCaller)
	}
	if others.Any(func(p *pins.Pin) bool { return p.Source.Key == selector.Holder }) {
		keys = append(keys, KeyHolder)
	}
	if len(sited) == 0 {
		keys = append(keys, KeyOwner)
	}
	return keys
}

func (h *Heap) pinGroups(list pins.List, by []Key) []PinGroup {
	var id []byte
	ids, parts := group.By(list, func(p *pins.Pin) string {
		id = id[:0]
		for _, key := range by {
			v := keyValueOf(p, key)
			id = append(strconv.AppendBool(strconv.AppendUint(append(id, v.Text...), v.Number, 10), v.AtLeast), 0xFF)
			id = strconv.AppendBool(strconv.AppendBool(id, v.Known), v.None)
		}
		return string(id)
	})
	groups := make([]PinGroup, len(ids))
	for i, part := range parts {
		groups[i].Tally = h.tally(part)
		pinnedHeap := !part.Any(func(p *pins.Pin) bool { return p.Kind != snapshot.PinHeap })
		for _, key := range by {
			v := keyValueOf(part[0], key)
			v.PinnedHeap = pinnedHeap && !v.Known && (key == KeySite || key == KeyCaller || key == KeyThread || key == KeyAge)
			groups[i].Keys = append(groups[i].Keys, v)
		}
	}
	slices.SortFunc(groups, func(a, b PinGroup) int {
		return cmp.Or(costlier(a.Tally, b.Tally), slices.CompareFunc(a.Keys, b.Keys, func(a, b KeyValue) int {
			return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Number, b.Number))
		}))
	})
	return groups
}

func keyValueOf(p *pins.Pin, key Key) KeyValue {
	got := p.Property(selector.Key(key))
	if none := got.Known && got.Text == "" && (key == KeyHolder || key == KeyCaller); none || !got.Known {
		return KeyValue{Key: key, None: none}
	}
	value := KeyValue{Key: key, Known: true, Text: got.Text, Number: got.Number}
	if key == KeyAge {
		value.Number, value.AtLeast = ageBand(got.Number), p.Timing == snapshot.StartBefore
	}
	return value
}

func ageBand(age uint64) (start uint64) {
	for next := uint64(time.Millisecond); next <= age; next *= 10 {
		start = next
	}
	return start
}
