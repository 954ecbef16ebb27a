package browsertest

import (
	"testing"
)

type pageTest struct {
	name string
	run  func(*tab)
}

var inEveryBrowser = []pageTest{
	{"pointer on the map", pointAtTheMap},
	{"keyboard on the map", keyThroughTheMap},
	{"kept tips", keepTips},
	{"pins that touch", tellTouchingPinsApart},
	{"one pin among many", showOnePinAmongMany},
	{"pin without its stack", getTheCommandForAStack},
	{"diff", readADiff},
	{"findings of a diff", readTheFindingsOfADiff},
	{"diff with a lossy side", readALossyDiff},
	{"keyboard on a table", keyThroughATable},
	{"filter", filterATable},
	{"long table", unfoldALongTable},
	{"selecting a name", selectAName},
	{"contents", readTheContents},
	{"unknown columns", seeNoUnknownColumn},
	{"pins in the events", readOfPinsInTheEvents},
	{"links", followLinksAndGoBack},
	{"search", searchForAddressesAndNames},
	{"copy", copyACommand},
	{"snapshots", chooseSnapshots},
	{"many snapshots", chooseAmongManySnapshots},
	{"window widths", fitEachWindow},
	{"nursery column", fitTheNurseryColumn},
	{"theme kept", keepTheTheme},
	{"print", printTheWholeMap},
	{"healthy page", seeNoWarningColor},
	{"leak without pins", seeNoBlameOnPins},
}

var inChromiumOnly = []pageTest{
	{"system theme", followTheSystemTheme},
	{"print style", printDarkOnLight},
	{"no script", readWithoutScript},
	{"policy", runIntoThePolicy},
}

// The browsers run one after the other, and each is started once.
func TestPages(t *testing.T) {
	files := newWorkspace(t)
	writeInputs(t, files)
	runIn := func(start func(*testing.T) browser, tests []pageTest) func(*testing.T) {
		return func(t *testing.T) {
			in := start(t)
			for _, test := range tests {
				t.Run(test.name, func(t *testing.T) { test.run(newTab(t, in, files)) })
			}
		}
	}
	t.Run("chromium", runIn(startChromium, append(inEveryBrowser, inChromiumOnly...)))
	t.Run("firefox", runIn(startFirefox, inEveryBrowser))
}
