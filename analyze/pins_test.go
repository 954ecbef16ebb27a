package analyze

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const mixedPins = `
	block slides-within-block
	own Object 24
	list List 16 ->a ->b ->text
	free 3000
	a Bytes 4096
	b Bytes 8192
	free 1000
	text String 32 literal value=black%20and%20white
	lost Bytes 64
	dead Bytes 64
	table Table 64 hidden
	block never-moves
	slab Bytes 100000
	root static Pool.list list
	root static Pool.slab slab
	pin handle own runtime
	pin handle a site=Net.Open age=5s
	pin handle a site=Net.Retry age=20ms
	pin stack a site=Net.Read
	pin handle b site=Net.Open age=9s
	pin handle text site=Ffi.Call age=1s
	pin handle lost site=Leak.Make
	pin flag dead
	pin pinned-heap slab`

func TestPinCountsSetRuntimeAndCollectableApart(t *testing.T) {
	d := loadSketch(t, mixedPins).Diagnose()
	expect(t, "heap", *d.Heap, Totals{8, 112488})
	expect(t, "pins", *d.Pins, PinCounts{
		Tally: Tally{Objects: 5, Pins: 7, Bytes: 112384, TrappedBytes: new(uint64(4000))},
		Kinds: []KindCount{{"handle", 5}, {"pinned-heap", 1}, {"stack", 1}}, RuntimeObjects: 1, CollectableObjects: 1,
	})
}

func TestSelectors(t *testing.T) {
	heap := loadSketch(t, mixedPins)
	for text, want := range map[string]string{
		"all":                                  "4096 32 100000 8192 64",
		"literal":                              "32",
		"orphan":                               "64",
		"owner=none":                           "64",
		"owner=Pool.slab":                      "100000",
		"type=Bytes and size>4KiB":             "100000 8192",
		"size >= 4KiB AND size<=8192":          "4096 8192",
		"site~Net":                             "4096 8192",
		"site!~Net":                            "32 64",
		"site=Net.Open and age>5s":             "8192",
		"kind!=handle":                         "4096 100000",
		"kind=stack and site=Net.Open":         "",
		"space=never-moves":                    "100000",
		"value=black and white":                "32",
		`value="black and white" and literal`:  "32",
		"address=0x100000BE0":                  "4096",
		"address=0x100000bf0":                  "4096", // its data
		"literal and type=String and age<=1 s": "32",
	} {
		got := each(heap.Pins(selectorOf(t, text)).Objects, func(o PinnedObject) string { return fmt.Sprint(o.Size) })
		expect(t, text, strings.Join(got, " "), want)
	}
}

func TestSelectorErrorsSayWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "write all, literal",
		"literals":         "write all, literal",
		"literal or all":   "write all, literal",
		"literal=yes":      "write all, literal",
		"tipe=Foo":         `no key "tipe"; use type, kind`,
		"type=":            "lacks its end",
		"type=Foo and":     "lacks its end",
		"type=A and sit=B": `no key "sit"`,
		"type>Foo":         "use =, !=, ~ or !~",
		"kind=handel":      "use handle, stack, flag or pinned-heap",
		"size>big":         "like 4096, 8MiB",
		"size>1,5MB":       "like 4096, 8MiB",
		"age>10":           "like 500ms, 10s",
		"address=1234":     "like 0x7f00a8",
	} {
		if _, err := ParseSelector(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q in it", text, err, want)
		}
	}
}

func TestSelectorOnWhatWasNotRecordedWarns(t *testing.T) {
	list := loadSketch(t, "b Bytes 16\npin handle b").Pins(selectorOf(t, "age>1s"))
	expect(t, "warnings", list.Warnings, []string{`no pin's age was recorded, so "age>1s" matches nothing`})
}

func TestGroups(t *testing.T) {
	heap := loadSketch(t, mixedPins)
	show := func(g PinGroup) string {
		keys, err := json.Marshal(g.Keys)
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf("%s %d/%d %d", keys, g.Objects, g.Pins, g.Trapped())
	}
	expect(t, "by site", each(heap.Groups(Selector{}, KeySite).Groups, show), []string{
		`{"site":"Net.Open"} 2/2 1000`, `{"site":"Net.Read"} 1/1 1000`, `{"site":"Net.Retry"} 1/1 1000`,
		`{"site":"Ffi.Call"} 1/1 1000`, `{"site":null} 1/1 0`, `{"site":"Leak.Make"} 1/1 0`,
	})
	expect(t, "by size and age", each(heap.Groups(selectorOf(t, "site~Net and kind=handle"), KeySize, KeyAge).Groups, show), []string{
		`{"size":4096,"age":10000000,"age_at_least":false} 1/1 1000`, `{"size":4096,"age":1000000000,"age_at_least":false} 1/1 1000`,
		`{"size":8192,"age":1000000000,"age_at_least":false} 1/1 0`,
	})
}

func TestLiteralOfNamesEveryLiveMethod(t *testing.T) {
	objects := loadSketch(t, `
		class Class 16 ->m1 ->m2 ->m3
		m1 Method 16 method=A>>one literal->symbol
		m2 Method 16 method=A>>two literal->array
		m3 Method 16 method=A>>global ->binding
		gone Method 16 method=A>>removed literal->symbol
		binding Binding 16 ->symbol
		array Array 16 literal->array literal->symbol
		symbol Symbol 16
		root runtime classes class
		pin flag symbol`).Pins(selectorOf(t, "literal")).Objects
	expect(t, "methods", objects[0].LiteralOf, []string{"A>>one", "A>>two"})
}
