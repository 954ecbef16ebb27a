package analyze

import (
	"fmt"
	"strings"
	"testing"
)

func showFinding(f Finding) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Severity, f.Kind, strings.Join(each(f.Sources, func(s Source) string { return s.Name }), ",")))
}

func TestFindings(t *testing.T) {
	const within = "block slides-within-block\n"
	held := func(name, size, site string) string {
		return fmt.Sprintf("%s Bytes %s\nroot static S %[1]s\npin handle %[1]s site=%[3]s\n", name, size, site)
	}
	const bigAndLive = "block never-moves\nbig Bytes 100MB\nroot static Big big\n"
	for name, test := range map[string]struct {
		sketch, verdict string
		want            []string
	}{
		"a healthy heap":          {held("b", "4096", "A"), "healthy", nil},
		"a little trapped":        {within + "free 100kB\n" + held("b", "16", "A"), "healthy", []string{"info scattered-pins A"}},
		"much trapped":            {within + "free 2MB\n" + held("b", "16", "A"), "scattered-pins", []string{"error scattered-pins A"}},
		"much, but of a big heap": {bigAndLive + within + "free 2MB\n" + held("b", "16", "A"), "scattered-pins", []string{"warning scattered-pins A"}},
		"small sites add up": {within + "free 700kB\n" + held("a", "16", "A") + "free 600kB\n" + held("b", "16", "B"),
			"scattered-pins", []string{"error scattered-pins A,B"}},
		"a pool that sits together": {within + "free 2MB\n" + repeated(100, held("b$i", "4096", "Pool")), "healthy", []string{"info scattered-pins Pool"}},
		"a stack pin":               {within + "free 9MB\nb Bytes 16 literal\npin stack b", "healthy", nil},
		"a harmless literal":        {"s String 16 literal permanent\npin handle s site=A", "pinned-literal", []string{"warning pinned-literal A"}},
		"a costly literal": {"m Method 16 method=A>>b literal->s\nfree 2MB\ns String 16\nroot runtime r m\npin flag s",
			"pinned-literal", []string{"error pinned-literal A>>b"}},
		"an orphan":                  {"b Bytes 16\npin handle b", "orphan-pin", []string{"warning orphan-pin Bytes"}},
		"no orphan while in use":     {"b Bytes 16\npin handle b\npin stack b", "healthy", nil},
		"a collectable pin":          {"s String 16 literal\npin flag s", "healthy", nil},
		"holes that are not by pins": {"block never-moves\nfree 30MB\nb Bytes 90kB\npin handle b site=A", "not-pins", []string{"warning not-pins", "warning orphan-pin A"}},
		"a crowded nursery": {"block copies reserve=4MiB\n" + repeated(256, "free 1KiB\n"+held("b$i", "8KiB", "A")),
			"nursery-pressure", []string{"warning nursery-pressure A"}},
		"an empty nursery is no waste": {"block copies reserve=4MiB\nfree 3MiB\n" + held("b", "16", "A"), "healthy", nil},
	} {
		d := loadSketch(t, test.sketch).Diagnose()
		expect(t, name, append([]string{d.Verdict}, each(d.Findings, showFinding)...), append([]string{test.verdict}, test.want...))
	}
}

func TestFindingSelectorsChooseTheirPins(t *testing.T) {
	heap := loadSketch(t, strings.ReplaceAll(mixedPins, "free 3000", "free 9MB"))
	findings := heap.Findings(Selector{}).Findings
	if len(findings) != 4 {
		t.Fatalf("got %v", each(findings, showFinding))
	}
	for _, f := range findings {
		expect(t, f.Selector, heap.Pins(selectorOf(t, f.Selector)).Totals.Tally, f.Tally)
	}
}

func TestFindingPredictsItsOwnGain(t *testing.T) {
	gains := each(loadSketch(t, twoAtTheTop).Findings(Selector{}).Findings[:2], func(f Finding) string {
		return fmt.Sprint(*f.Site, " ", f.Trapped(), " ", *f.RecoveredBytes)
	})
	expect(t, "blame and gain", gains, []string{"A 5000000 0", "C 2000000 2000000"})
}

func TestNurseryFactor(t *testing.T) {
	d := loadSketch(t, "block copies reserve=4MiB\n"+repeated(768, "free 256\nb$i Bytes 3840\npin handle b$i")).Diagnose()
	nursery := d.Finding(NurseryPressure).Nursery
	expect(t, "taken and factor", []float64{float64(nursery.TakenBytes), *nursery.CollectionFactor}, []float64{3 << 20, 4})

	d = loadSketch(t, "block copies reserve=4MiB\n"+repeated(2048, "free 2000\nb$i Bytes 48\npin handle b$i")).Diagnose()
	if f := d.Finding(NurseryPressure); f == nil || f.Severity != SeverityWarning || f.Nursery.CollectionFactor != nil {
		t.Errorf("a nursery with no usable gap: %+v", f)
	}
}

func TestNotPinsSaysWhatExplainsIt(t *testing.T) {
	d := loadSketch(t, `
		block never-moves
		free 5MB
		block slides-within-block
		free 2MB
		own Object 24
		junk Bytes 4MB
		free 3MB
		pin handle own runtime`).Diagnose()
	got := each(d.Finding(NotPins).Unexplained.Causes, func(c Cause) string { return fmt.Sprint(c.Kind, " ", c.Bytes) })
	expect(t, "causes", got, []string{"swept-holes 5000000", "garbage 4000000", "not-compacted 3000000", "runtime-pins 2000000"})
}

func TestGrowth(t *testing.T) {
	// Each snapshot pins the buffers from one index up to another.
	for name, test := range map[string]struct {
		pinned   [][2]int
		severity Severity
	}{
		"a steady, substantial leak": {[][2]int{{0, 10}, {0, 70}, {0, 130}}, SeverityError},
		"a steady, small leak":       {[][2]int{{0, 10}, {0, 20}, {0, 30}}, SeverityWarning},
		"a leak in bursts":           {[][2]int{{0, 5}, {0, 65}, {0, 65}, {0, 125}, {0, 125}}, SeverityWarning},
		"a leak among busy pins":     {[][2]int{{0, 10}, {2, 20}, {4, 30}, {6, 40}}, SeverityWarning},
		"a few more":                 {[][2]int{{0, 16}, {0, 17}, {0, 17}, {0, 17}, {0, 18}}, ""},
		"a few more of many":         {[][2]int{{0, 170}, {0, 178}, {0, 186}}, ""},
		"two snapshots":              {[][2]int{{0, 10}, {0, 40}}, ""},
		"a pool that fills once":     {[][2]int{{0, 0}, {0, 40}, {0, 40}, {0, 40}}, ""},
		"a pool that fills slowly":   {[][2]int{{0, 10}, {0, 25}, {0, 40}, {0, 40}, {0, 40}}, ""},
		"a pool with a straggler":    {[][2]int{{0, 0}, {0, 40}, {0, 41}}, ""},
		"a busy queue":               {[][2]int{{0, 40}, {40, 90}, {90, 150}}, ""},
		"pins that were released":    {[][2]int{{0, 10}, {0, 20}, {0, 30}, {28, 30}}, ""},
	} {
		for pin, size := range map[string]string{"pin handle b%d site=Grow\n": "16", "pin handle b%d\n": "16", "pin pinned-heap b%d\n": "8760"} {
			var sketch string
			for _, pinned := range test.pinned {
				sketch += repeated(200, "b$i Bytes "+size+"\nroot static Grow b$i")
				for i := pinned[0]; i < pinned[1]; i++ {
					sketch += fmt.Sprintf(pin, i)
				}
				sketch += "snapshot\n"
			}
			want, rise := []string{}, test.pinned[len(test.pinned)-1][1]-test.pinned[0][1]
			// Thirty buffers of a pinned heap are too few bytes to matter.
			if test.severity != "" && (size == "16" || rise > 30) {
				want = []string{string(test.severity) + " growing-pins Grow"}
			}
			expect(t, name+": "+pin, each(loadSketch(t, sketch).Diagnose().Findings, showFinding), want)
		}
	}
}
