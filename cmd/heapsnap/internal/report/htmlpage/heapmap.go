package htmlpage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	// A map is drawn at the finest detail whose data fits.
	finestDetail   = 1 << 16
	coarsestDetail = 1 << 8
	mapSpaces      = 8
)

type heapMap struct {
	ID, Title string
	Spaces    []mapSpace
	Note      string
	Data      template.JS
}

type mapSpace struct{ Name, Summary, Trapped string }

// mapData is what assets/map.js reads. Its lists are flat, to keep it small.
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
func (p *page) addMap(heap *analyze.Heap, title string, rows map[snapshot.Address]string, bytes int) {
	for detail := finestDetail; ; detail /= 4 {
		spaces, leftOut := costliestSpaces(heap.MapSpaces(detail))
		if len(spaces) == 0 {
			p.MapNote = title + ": there is none, as it takes a complete snapshot that lists its blocks."
			return
		}
		// Numbers and strings always encode, and "<" is escaped, so no name can end the script.
		data, _ := json.Marshal(newMapData(spaces, rows, bytes/2))
		if len(data) <= bytes || detail <= coarsestDetail {
			m := heapMap{
				fmt.Sprint("map", len(p.Maps)),
				title,
				lists.Map(spaces, describeSpace),
				mapNote(spaces, leftOut),
				template.JS(data),
			}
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

func describeSpace(s analyze.SpaceMap) mapSpace {
	space := mapSpace{Name: s.Name, Summary: phrase.Size(s.FootprintBytes) + " in " + phrase.Plural(s.Blocks, "block")}
	if s.TrappedBytes > 0 {
		space.Trapped = phrase.Size(s.TrappedBytes) + " trapped"
	}
	return space
}

func mapNote(spaces []analyze.SpaceMap, leftOut int) string {
	grain := slices.Max(lists.Map(spaces, func(s analyze.SpaceMap) uint64 { return s.Grain }))
	note := fmt.Sprintf("Neighbours under %s may be drawn together, as proportions, with the costliest of their pins.", phrase.Size(grain))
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
				data.Regions = append(data.Regions, [6]uint64{
					r.LiveBytes,
					r.PinnedBytes,
					r.TrappedBytes,
					r.GarbageBytes,
					r.FreeBytes,
					number,
				})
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
			age = phrase.Age(o.Age.Round(time.Microsecond), o.AgeAtLeast)
		}
		d.Pins[numbers[o.Address]-1] = [9]int{
			d.text(o.Address.String()), d.name(phrase.Value(o.Type, o.Value)), d.text(phrase.Size(o.Size)),
			d.text(phrase.Size(*o.TrappedBytes)),
			d.text(strings.Join(o.Kinds, ", ")), d.name(phrase.ListSome(lists.Map(o.Sites, spelling.Method), 1)), d.name(phrase.Keeper(*o)),
			d.text(age), d.text(rows[o.Address]),
		}
	}
	return d
}

// text returns the index of a text in Texts, and adds it if it is new.
func (d *mapData) text(text string) int {
	index, seen := d.textIndex[text]
	if !seen {
		index = len(d.Texts)
		d.textIndex[text] = index
		d.Texts = append(d.Texts, text)
	}
	return index
}

// name is like text, for a name from the file, which may be long. Once the room
// for names is used up, it returns the index of "(left out)".
func (d *mapData) name(name string) int {
	const leftOut = 1
	name = clipped(name)
	if _, seen := d.textIndex[name]; !seen {
		encoded, _ := json.Marshal(name) // a string always encodes
		d.textRoom -= len(encoded)
		if d.textRoom < 0 {
			return leftOut
		}
	}
	return d.text(name)
}
