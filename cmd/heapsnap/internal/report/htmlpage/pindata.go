package htmlpage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// mostPins bounds the pinned objects that a heapPart tells of one by one.
const mostPins = 50_000

// pinData is a heap's pinned objects one by one, for the map, the search and the
// panel of a pin. Many pins are alike, so they share texts and profiles.
type pinData struct {
	Addresses []snapshot.Address `json:"addresses"`
	Rows      []pinRow           `json:"rows"`
	Profiles  []pinProfile       `json:"profiles"`
	Texts     []string           `json:"texts"`
	// LeftOut says that the heap has more pinned objects.
	LeftOut bool `json:"leftOut"`
}

// A pinRow has an object's size, its trapped bytes or -1 if those are unknown, the
// indexes in Texts of its name and its age, and the index of its profile.
type pinRow [5]int64

// A pinProfile has the index of an object's space or -1, and 1 if a diff counts it
// as changed. Then come the indexes in Texts of its kinds, site, holder, owner, path
// and stacks, and of the numbers of its rows in the table of pins.
type pinProfile [9]int

// A pinEncoder adds pins to the data, and counts the bytes that they take.
type pinEncoder struct {
	pinData
	textIndex    map[string]int
	profileIndex map[pinProfile]int
	room         int
	// Paths and stacks may take only so much of the room, or they would crowd out the pins.
	pathRoom, stackRoom int

	spaces  []analyze.SpaceMap
	changed map[snapshot.Address]bool
	groups  map[snapshot.Address][]int // indexes in dossiers
	// The table has a row for each of the first rows dossiers.
	dossiers []analyze.Dossier
	rows     int
	paths    map[pathKey]int // to the index in Texts
}

type pathKey struct{ dossier, number int }

// newPinData describes as many pins as fit in some bytes, and returns the number of each, from 1.
func newPinData(s heapSource, spaces []analyze.SpaceMap, bytes int) (pinData, map[snapshot.Address]uint64) {
	e := &pinEncoder{
		pinData:   pinData{Addresses: []snapshot.Address{}, Rows: []pinRow{}, Profiles: []pinProfile{}, Texts: []string{""}},
		textIndex: map[string]int{"": 0}, profileIndex: make(map[pinProfile]int), room: bytes, pathRoom: bytes / 3, stackRoom: bytes / 8,
		spaces: spaces, changed: make(map[snapshot.Address]bool), groups: make(map[snapshot.Address][]int), paths: make(map[pathKey]int),
	}
	for _, address := range s.changed {
		e.changed[address] = true
	}
	if s.groups != nil {
		e.dossiers, e.rows = s.groups.dossiers, len(s.groups.shown())
	} else {
		e.dossiers, _ = s.heap.BriefDossiers(analyze.Selector{}, mostRows, 0)
	}
	for i, d := range e.dossiers {
		for _, address := range d.Addresses {
			e.groups[address] = append(e.groups[address], i)
		}
	}

	costliest := s.heap.CostliestPins(analyze.Selector{}, mostPins+1)
	numbers := make(map[snapshot.Address]uint64)
	for _, o := range e.inOrderOfNeed(costliest) {
		if numbers[o.Address] != 0 {
			continue
		}
		e.add(o)
		if e.LeftOut {
			break
		}
		numbers[o.Address] = uint64(len(e.Rows))
	}
	return e.pinData, numbers
}

// inOrderOfNeed puts first the pins that the page would miss most, if not all fit: a
// few of the costliest, of a diff's changed pins and of each row's, then those that the
// map names, and then the rest. A pin may come twice.
func (e *pinEncoder) inOrderOfNeed(costliest []analyze.PinnedObject) []*analyze.PinnedObject {
	const few, fewOfRow = 1000, 2
	var first, named, rest []*analyze.PinnedObject
	changed, ofRow := 0, make([]int, len(e.dossiers))
	for i := range costliest {
		o := &costliest[i]
		needed := i < few
		if e.changed[o.Address] {
			changed++
			needed = needed || changed <= few
		}
		for _, row := range e.groups[o.Address] {
			ofRow[row]++
			needed = needed || row < e.rows && ofRow[row] <= fewOfRow
		}
		if needed {
			first = append(first, o)
		} else {
			rest = append(rest, o)
		}
	}
	for _, space := range e.spaces {
		for _, stretch := range space.Stretches {
			for _, r := range stretch.Regions {
				if r.Pin != nil {
					named = append(named, r.Pin)
				}
			}
		}
	}
	slices.SortStableFunc(named, func(a, b *analyze.PinnedObject) int { return cmp.Compare(*b.TrappedBytes, *a.TrappedBytes) })
	return slices.Concat(first, named, rest)
}

// add adds a pin, or sets LeftOut if it does not fit. No other may be added after that.
func (e *pinEncoder) add(o *analyze.PinnedObject) {
	texts, profiles := len(e.Texts), len(e.Profiles)
	trapped, age := int64(-1), ""
	if o.TrappedBytes != nil {
		trapped = int64(*o.TrappedBytes)
	}
	if o.Age != nil {
		age = phrase.Age(o.Age.Round(time.Microsecond), o.AgeAtLeast)
	}
	row := pinRow{int64(o.Size), trapped, int64(e.name(phrase.Value(o.Type, o.Value))), int64(e.name(age)), int64(e.profile(o))}
	e.room -= len(toJSON(row)) + len(toJSON(o.Address)) + len(",,")
	if e.room < 0 || len(e.Rows) == mostPins {
		e.Texts, e.Profiles, e.LeftOut = e.Texts[:texts], e.Profiles[:profiles], true
		return
	}
	e.Addresses, e.Rows = append(e.Addresses, o.Address), append(e.Rows, row)
}

func (e *pinEncoder) profile(o *analyze.PinnedObject) int {
	space := slices.IndexFunc(e.spaces, func(s analyze.SpaceMap) bool { return o.Space != nil && s.Name == *o.Space })
	changed, holder, owner := 0, "", ""
	if e.changed[o.Address] {
		changed = 1
	}
	if o.Holder != nil {
		holder = phrase.HolderField(*o.Holder)
	}
	if o.Owner != nil || o.Literal {
		owner = phrase.Keeper(*o)
	}
	rows := slices.DeleteFunc(slices.Clone(e.groups[o.Address]), func(row int) bool { return row >= e.rows })
	profile := pinProfile{
		space, changed, e.name(strings.Join(o.Kinds, ", ")), e.name(phrase.ListSome(lists.Map(o.Sites, spelling.Method), 1)),
		e.name(holder), e.name(owner), e.path(o.Address), e.stacks(o.Stacks), e.text(joinNumbers(rows)),
	}
	index, seen := e.profileIndex[profile]
	if !seen {
		index = len(e.Profiles)
		e.profileIndex[profile] = index
		e.Profiles = append(e.Profiles, profile)
		e.room -= len(toJSON(profile)) + len(",")
	}
	return index
}

// path returns the index of an object's path, or of "" if the page lacks it.
func (e *pinEncoder) path(address snapshot.Address) int {
	for _, i := range e.groups[address] {
		d := &e.dossiers[i]
		number, traced := d.PathOf[address]
		if !traced {
			continue
		}
		key := pathKey{i, number}
		if _, seen := e.paths[key]; !seen && e.pathRoom > 0 {
			e.paths[key] = e.listings(&e.pathRoom, linesOfPath(d.Path(number)))
		}
		return e.paths[key]
	}
	return 0
}

// stacks returns the index of some stacks, or of "" if the page has no room for them.
func (e *pinEncoder) stacks(stacks []analyze.Stack) int {
	return e.listings(&e.stackRoom, lists.Map(stacks[:min(len(stacks), groupListings)], func(s analyze.Stack) []string { return linesOfStack(s.Frames) })...)
}

// listings adds some listings and takes their bytes from room. It returns their index, or
// that of "" if there is no room left.
// Many paths differ in only a few lines, so the text has only the index of each line,
// with dots between lines and spaces between listings.
func (e *pinEncoder) listings(room *int, listings ...[]string) int {
	before := e.room
	var texts []string
	for _, lines := range listings {
		var indexes []int
		for _, line := range lists.Map(lines, clipped) {
			if _, seen := e.textIndex[line]; !seen && *room <= 0 {
				return 0
			}
			indexes = append(indexes, e.text(line))
		}
		texts = append(texts, joinNumbers(indexes))
	}
	text := strings.Join(texts, " ")
	if _, seen := e.textIndex[text]; !seen && *room <= 0 {
		return 0
	}
	index := e.text(text)
	*room -= before - e.room
	return index
}

// name is like text, for a name from the file.
func (e *pinEncoder) name(name string) int { return e.text(clipped(name)) }

// text returns the index of a text in Texts, and adds it if it is new.
func (e *pinEncoder) text(text string) int {
	index, seen := e.textIndex[text]
	if !seen {
		index = len(e.Texts)
		e.textIndex[text] = index
		e.Texts = append(e.Texts, text)
		e.room -= len(toJSON(text)) + len(",")
	}
	return index
}
