package htmlpage

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	// A map is drawn at the finest detail whose data fits.
	finestDetail   = 1 << 16
	coarsestDetail = 1 << 8
	mapSpaces      = 8
	smallestObject = 8 // bytes
	// regionBytes is about what a step of detail takes in the data.
	regionBytes = 24
	// mapMarkupBytes is the most that a map takes beside its data.
	mapMarkupBytes = 4_000 + (2*mapSpaces+4)*longestText
)

// A heapSource is a heap to draw, and what its view knows of it.
type heapSource struct {
	part, title string
	heap        *analyze.Heap
	file        string  // the argument that names the heap
	groups      *groups // nil if the view has no table of its pins
	// In a diff, changed has the pins to mark, and change is "New" or "Released".
	changed        []snapshot.Address
	change, remark string
}

// A heapPart is a heap's map, and its pins one by one. A heap without a map has no Spaces.
type heapPart struct {
	ID, Title, Change string
	Spaces            []mapSpace
	Note              string
	Data              template.JS
}

type mapSpace struct{ Name, Summary, Trapped string }

// heapData is what assets/heap.js reads. Its lists are flat, to keep it small.
type heapData struct {
	Spaces []spaceData `json:"spaces"`
	pinData
	// An address completes each of these commands. They are empty if they are too long.
	ShowCommand  string `json:"showCommand"`
	PathsCommand string `json:"pathsCommand"`
	PinsCommand  string `json:"pinsCommand"`
}

type spaceData struct {
	Addresses []snapshot.Address `json:"addresses"` // of the stretches
	// A stretch is one block, or several small ones. Stretches has how many blocks and regions each has.
	Stretches [][2]int `json:"stretches"`
	// Regions has live, pinned, trapped, garbage and free bytes, and a pin's index from 1.
	Regions [][6]uint64 `json:"regions"`
}

// addHeaps shares what is left of the view's budget among some heaps, so it comes last.
func (v *view) addHeaps(sources ...heapSource) {
	bytes := (v.bytes-markupBytes("view", v))/len(sources) - mapMarkupBytes
	for _, source := range sources {
		v.Heaps = append(v.Heaps, v.newHeapPart(source, bytes))
	}
}

func (v *view) newHeapPart(s heapSource, bytes int) *heapPart {
	spaces, leftOut := fittingSpaces(s.heap, bytes/2)
	subject := s.heap.Subject()
	data := heapData{
		ShowCommand:  render.Inert(uncut(phrase.Command("show", s.file))),
		PathsCommand: render.Inert(commandOn(subject, "paths", s.file)),
		PinsCommand:  render.Inert(commandOn(subject, "pins", s.file, "--list")),
	}
	var numbers map[snapshot.Address]uint64
	data.pinData, numbers = newPinData(s, spaces, bytes-spacesBytes(spaces))
	data.Spaces = encodeSpaces(spaces, func(pin *analyze.PinnedObject) uint64 { return numbers[pin.Address] })

	part := &heapPart{ID: v.id(s.part), Title: s.title, Spaces: lists.Map(spaces, describeSpace), Data: template.JS(toJSON(data))}
	if len(s.changed) > 0 {
		part.Change = s.change
	}
	if len(spaces) == 0 {
		part.Note = s.title + ": not drawn. A map needs a complete snapshot, with its blocks and their spaces."
		return part
	}
	grain := slices.Max(lists.Map(spaces, func(s analyze.SpaceMap) uint64 { return s.Grain }))
	var notes []string
	if grain > smallestObject {
		notes = append(notes, fmt.Sprintf("Objects and holes under %s may be drawn together.", phrase.Size(grain)))
	}
	if leftOut > 0 {
		notes = append(notes, leftOutNote(leftOut, "space"))
	}
	if data.LeftOut {
		notes = append(notes, fmt.Sprintf("The page has room for the details of only %s.", phrase.Plural(len(data.Rows), "pinned object")))
	}
	part.Note = strings.TrimSpace(strings.Join(append(notes, s.remark), " "))
	return part
}

// fittingSpaces returns the costliest spaces, at the finest detail that fits in some bytes.
func fittingSpaces(heap *analyze.Heap, bytes int) (_ []analyze.SpaceMap, leftOut int) {
	for detail := min(finestDetail, bytes/regionBytes); ; detail /= 2 {
		all := heap.MapSpaces(max(detail, coarsestDetail))
		slices.SortStableFunc(all, func(a, b analyze.SpaceMap) int {
			return cmp.Or(cmp.Compare(b.TrappedBytes, a.TrappedBytes), cmp.Compare(b.FootprintBytes, a.FootprintBytes))
		})
		spaces := all[:min(len(all), mapSpaces)]
		for detail <= coarsestDetail && len(spaces) > 1 && spacesBytes(spaces) > bytes {
			spaces = spaces[:len(spaces)-1]
		}
		if detail <= coarsestDetail || spacesBytes(spaces) <= bytes {
			return spaces, len(all) - len(spaces)
		}
	}
}

// spacesBytes is no less than what some spaces take in the data, whichever pins it has.
func spacesBytes(spaces []analyze.SpaceMap) int {
	return len(toJSON(encodeSpaces(spaces, func(*analyze.PinnedObject) uint64 { return mostPins })))
}

func encodeSpaces(spaces []analyze.SpaceMap, numberOf func(*analyze.PinnedObject) uint64) []spaceData {
	all := make([]spaceData, len(spaces))
	for i, space := range spaces {
		data := &all[i]
		for _, s := range space.Stretches {
			data.Addresses, data.Stretches = append(data.Addresses, s.Address), append(data.Stretches, [2]int{s.Blocks, len(s.Regions)})
			for _, r := range s.Regions {
				var number uint64
				if r.Pin != nil {
					number = numberOf(r.Pin)
				}
				data.Regions = append(data.Regions, [6]uint64{r.LiveBytes, r.PinnedBytes, r.TrappedBytes, r.GarbageBytes, r.FreeBytes, number})
			}
		}
	}
	return all
}

func describeSpace(s analyze.SpaceMap) mapSpace {
	space := mapSpace{Name: s.Name, Summary: phrase.Size(s.FootprintBytes) + " in " + phrase.Plural(s.Blocks, "block")}
	if s.TrappedBytes > 0 {
		space.Trapped = phrase.Size(s.TrappedBytes) + " trapped"
	}
	return space
}
