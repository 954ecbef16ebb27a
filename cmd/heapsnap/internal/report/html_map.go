package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	// A map is drawn at the finest detail whose data fits.
	finestDetail   = 1 << 16
	coarsestDetail = 1 << 8
	mapSpaces      = 8
)

type htmlMap struct {
	ID, Title string
	Spaces    []htmlSpace
	Note      string
	Data      template.JS
}

type htmlSpace struct{ Name, Summary, Trapped string }

// mapData is what html/map.js reads. Its lists are flat, to keep it small.
type mapData struct {
	Spaces []spaceData `json:"spaces"`
	// Pins has a row of indexes in Texts for each: address, object, size, trapped
	// bytes, kinds, site, owner, age, and the id of its group's row.
	Pins  [][9]int `json:"pins"`
	Texts []string `json:"texts"`

	textIndex map[string]int
	textRoom  int // in bytes
}

type spaceData struct {
	Addresses []snapshot.Address `json:"addresses"` // of the stretches
	// Stretches has the number of blocks, and of regions, in each.
	Stretches [][2]int `json:"stretches"`
	// Regions has live, pinned, trapped, garbage and free bytes, and a pin's index from 1.
	Regions [][6]uint64 `json:"regions"`
}

// addMap adds a heap's map, in at most some bytes. Rows gives the id of each
// pinned object's group.
func (p *htmlPage) addMap(heap *analyze.Heap, title string, rows map[snapshot.Address]string, bytes int) {
	for detail := finestDetail; ; detail /= 4 {
		spaces, leftOut := costliestSpaces(heap.MapSpaces(detail))
		if len(spaces) == 0 {
			p.MapNote = title + ": there is none, as it takes a complete snapshot that lists its blocks."
			return
		}
		// Numbers and strings always encode, and "<" is escaped, so no name can end the script.
		data, _ := json.Marshal(newMapData(spaces, rows, bytes/2))
		if len(data) <= bytes || detail <= coarsestDetail {
			m := htmlMap{fmt.Sprint("map", len(p.Maps)), title, mapped(spaces, describeSpace), mapNote(spaces, leftOut), template.JS(data)}
			p.Maps = append(p.Maps, m)
			return
		}
	}
}

func costliestSpaces(spaces []analyze.SpaceMap) (_ []analyze.SpaceMap, leftOut int) {
	slices.SortStableFunc(spaces, func(a, b analyze.SpaceMap) int {
		return cmp.Or(cmp.Compare(b.TrappedBytes, a.TrappedBytes), cmp.Compare(b.FootprintBytes, a.FootprintBytes))
	})
	return spaces[:min(len(spaces), mapSpaces)], max(len(spaces)-mapSpaces, 0)
}

func describeSpace(s analyze.SpaceMap) htmlSpace {
	space := htmlSpace{Name: s.Name, Summary: size(s.FootprintBytes) + " in " + plural(s.Blocks, "block")}
	if s.TrappedBytes > 0 {
		space.Trapped = size(s.TrappedBytes) + " trapped"
	}
	return space
}

func mapNote(spaces []analyze.SpaceMap, leftOut int) string {
	grain := slices.Max(mapped(spaces, func(s analyze.SpaceMap) uint64 { return s.Grain }))
	note := fmt.Sprintf("Neighbours under %s may be drawn together, as proportions, with the costliest of their pins.", size(grain))
	return strings.TrimSpace(note + " " + leftOutNote(leftOut, "space", "frag"))
}

func newMapData(spaces []analyze.SpaceMap, rows map[snapshot.Address]string, textRoom int) *mapData {
	d := &mapData{Texts: []string{"", "(left out)"}, textIndex: map[string]int{"": 0}, textRoom: textRoom}
	var pins []*analyze.PinnedObject
	numbers := make(map[snapshot.Address]uint64)
	for _, space := range spaces {
		var data spaceData
		for _, s := range space.Stretches {
			data.Addresses, data.Stretches = append(data.Addresses, s.Address), append(data.Stretches, [2]int{s.Blocks, len(s.Regions)})
			for _, r := range s.Regions {
				var number uint64
				if r.Pin != nil {
					if numbers[r.Pin.Address] == 0 {
						pins = append(pins, r.Pin)
						numbers[r.Pin.Address] = uint64(len(pins))
					}
					number = numbers[r.Pin.Address]
				}
				data.Regions = append(data.Regions, [6]uint64{r.LiveBytes, r.PinnedBytes, r.TrappedBytes, r.GarbageBytes, r.FreeBytes, number})
			}
		}
		d.Spaces = append(d.Spaces, data)
	}
	// If there is no room for every name, the costliest pins get theirs.
	d.Pins = make([][9]int, len(pins))
	slices.SortStableFunc(pins, func(a, b *analyze.PinnedObject) int { return cmp.Compare(*b.TrappedBytes, *a.TrappedBytes) })
	for _, o := range pins {
		age := ""
		if o.Age != nil {
			age = describeAge(o.Age.Round(time.Microsecond), o.AgeAtLeast)
		}
		d.Pins[numbers[o.Address]-1] = [9]int{
			d.text(o.Address.String()), d.name(describeValue(o.Type, o.Value)), d.text(size(o.Size)), d.text(size(*o.TrappedBytes)),
			d.text(strings.Join(o.Kinds, ", ")), d.name(listSome(o.Sites, 1)), d.name(describeHolder(*o)), d.text(age), d.text(rows[o.Address]),
		}
	}
	return d
}

func (d *mapData) text(text string) int {
	index, seen := d.textIndex[text]
	if !seen {
		index, d.textIndex[text], d.Texts = len(d.Texts), len(d.Texts), append(d.Texts, text)
	}
	return index
}

// name is text for what comes from the file, and so may be long.
func (d *mapData) name(name string) int {
	const leftOut = 1
	name = clipped(name)
	if _, seen := d.textIndex[name]; !seen {
		encoded, _ := json.Marshal(name) // a string always encodes
		if d.textRoom -= len(encoded); d.textRoom < 0 {
			return leftOut
		}
	}
	return d.text(name)
}
