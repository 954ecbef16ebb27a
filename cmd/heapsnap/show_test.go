package main

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/spurtest"
)

// These types spell out the JSON keys of show, so that renaming one fails a test.
type (
	shown struct {
		Object struct {
			Address, Type, Value, Bytes string
			Size, Length                uint64
			Cut                         bool
		}
		Fields    []shownField
		Referrers []shownReferrer
	}
	shownField    struct{ Name, Value, Target string }
	shownReferrer struct{ Address, Type, Via string }
)

func addressOf(o *spurtest.Object) string { return snapshot.Address(o.Address).String() }

func TestShowEqualsTheImageBuilder(t *testing.T) {
	for _, bits := range []int{32, 64} {
		b := spurtest.New(spurtest.Pharo, bits)
		class := b.Class("Session", b.Kernel("Object"), "id", "user", "initial", "open", "next", "load", "buffer")
		user, load := b.String("Zoë \x1b[2J"), b.Float(0.25)
		buffer := b.ByteArray(append([]byte{0xca, 0xfe}, make([]byte, 4094)...)).Pin()
		session := b.New(class, spurtest.Int(-42), user, spurtest.Char('Z'), b.True, nil, load, buffer)
		long := b.String(strings.Repeat("世", 1500))
		all := b.Array(nil, session, spurtest.Int(7), long, session)
		b.Global("Sessions", all)
		file := b.File()
		image := saveImage(t, file)

		got := runJSON[shown](t, exitDone, "show", image, addressOf(session))
		sameAs(t, "object", fmt.Sprint(got.Object.Address, got.Object.Type, got.Object.Size), fmt.Sprint(addressOf(session), "Session", session.Size))
		sameAs(t, "fields", got.Fields, []shownField{
			{"id", "-42", ""}, {"user", "Zoë \x1b[2J", addressOf(user)}, {"initial", "$Z", ""}, {"open", "true", ""}, {"next", "nil", ""},
			{"load", "0.25", addressOf(load)}, {"buffer", "", addressOf(buffer)},
		})
		sameAs(t, "referrers", got.Referrers, []shownReferrer{{addressOf(all), "Array", "[2]"}, {addressOf(all), "Array", "[5]"}})
		sameAs(t, "elements", runJSON[shown](t, exitDone, "show", image, addressOf(all)).Fields, []shownField{
			{"[2]", "", addressOf(session)}, {"[3]", "7", ""}, {"[4]", strings.Repeat("世", 200), addressOf(long)}, {"[5]", "", addressOf(session)},
		})

		inside := runJSON[shown](t, exitDone, "show", image, fmt.Sprintf("%X", buffer.Address+100)).Object
		sameAs(t, "buffer", fmt.Sprint(inside.Address, inside.Length, inside.Bytes[:6]), fmt.Sprint(addressOf(buffer), 4096, "cafe00"))
		start := runJSON[shown](t, exitDone, "show", image, addressOf(long)).Object
		sameAs(t, "a long string is cut", start.Cut && start.Value == strings.Repeat("世", 1000) && start.Length == 1500, true)
		whole := runJSON[shown](t, exitDone, "show", image, addressOf(long), "--top", "0").Object
		sameAs(t, "the whole string", !whole.Cut && whole.Value == strings.Repeat("世", 1500), true)

		text := wantText(t, []string{"show", image, addressOf(session)}, `ByteString "Zoë \x1b[2J"`, "global Sessions")
		sameAs(t, "through a pipe", heapsnapWithInput(file, "show", "-", addressOf(session)).stdout, text)
		sameAs(t, "without values", runJSON[shown](t, exitDone, "show", image, addressOf(session), "--no-values").Fields, []shownField{
			{"user", "", addressOf(user)}, {"open", "", addressOf(b.True)}, {"load", "", addressOf(load)}, {"buffer", "", addressOf(buffer)},
		})
	}
}

func TestShowSaysWhatItCannot(t *testing.T) {
	trace := heaptest.Repo(t, "testdata", "dotnet", "launch-net10.nettrace.zst")
	pin := runJSON[imagePins](t, exitDone, "pins", "--list", trace).Objects[0]
	wantText(t, []string{"show", trace, pin.Address}, "This capture has no values")
	for address, want := range map[string]string{"0x10": "no object is at 0x10", "banana": `"banana" is no address`} {
		if got := heapsnap("show", trace, address); got.code != exitUsage || !strings.Contains(got.stderr, want) {
			t.Errorf("show %s: exit code %d, and %s", address, got.code, got.stderr)
		}
	}
}

func TestShowEqualsTheLedgerOfADump(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Runtime{Version: 8}, dotnettest.Runtime{Version: 10}), func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartDumped(t, nil, "shapes", "primitives")
		ledger := p.Do("ledger")
		dump := r.Dump(t, p.PID, "--withheap")
		asAddress := func(decimal string) string {
			n, _ := strconv.ParseUint(decimal, 10, 64)
			return snapshot.Address(n).String()
		}
		// Each call reads the whole dump, so only the objects of the workload's own types and
		// a few of the others are shown. The ledger numbers no structs, and names an enum's field.
		chosen, unnumbered := regexp.MustCompile(`^(Dumped\.(Prim|Derived|Placed|Pair(\[\])?$)|System\.(Int32|Int64\[\])$)`), regexp.MustCompile(`^\[\d+\]\.|\[\d+\](\.)`)
		unread := make(map[string][]string)
		for _, line := range ledger {
			switch w := strings.Split(line, "\t"); {
			case w[0] == "object" && chosen.MatchString(w[2]):
				unread[asAddress(w[1])] = factsShown(t, dump, asAddress(w[1]), unnumbered)
			case w[0] == "field" && (w[2] == "_text" || w[2] == "_bytes"):
				unread[asAddress(w[3])] = factsShown(t, dump, asAddress(w[3]), unnumbered)
			}
		}
		checked := 0
		for _, line := range ledger {
			w := strings.Split(line, "\t")
			if w[0] != "field" && w[0] != "value" || unread[asAddress(w[1])] == nil {
				continue
			}
			fact := strings.TrimSuffix(w[2], ".value__") + " = " + w[3]
			if w[0] == "field" {
				fact = w[2] + " -> " + asAddress(w[3])
			}
			facts := unread[asAddress(w[1])]
			if i := slices.Index(facts, fact); i >= 0 {
				facts[i] = ""
				checked++
			} else {
				t.Errorf("show %s lacks %q; it has %q", asAddress(w[1]), fact, facts)
			}
		}
		for address, facts := range unread {
			if i := slices.IndexFunc(facts, func(fact string) bool { return strings.Contains(fact, " -> ") }); i >= 0 {
				t.Errorf("show %s has %q, which the ledger lacks", address, facts[i])
			}
		}
		if checked < 80 {
			t.Errorf("only %d lines of the ledger were checked", checked)
		}
	})
}

// factsShown writes what show gives as the ledger would.
func factsShown(t *testing.T, dump, address string, unnumbered *regexp.Regexp) (facts []string) {
	got := runJSON[shown](t, exitDone, "show", dump, address)
	switch o := got.Object; o.Type {
	case "System.String":
		facts = append(facts, " = "+strings.ToUpper(hex.EncodeToString([]byte(o.Value))))
	case "System.Byte[]":
		facts = append(facts, " = "+strings.ToUpper(o.Bytes))
	case "System.Int32":
		facts = append(facts, "m_value = "+o.Value)
	}
	for _, field := range got.Fields {
		name := unnumbered.ReplaceAllString(field.Name, "$1")
		if field.Target != "" {
			facts = append(facts, name+" -> "+field.Target)
		} else if number, boxed := strings.CutSuffix(name, "_optional.value"); boxed {
			facts = append(facts, number+"_optional.value.m_value = "+field.Value)
		} else {
			facts = append(facts, name+" = "+field.Value)
		}
	}
	return facts
}

func TestDropIsWhatAProcessFrees(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Runtime{Version: 8}, dotnettest.Runtime{Version: 10}), func(t *testing.T, r dotnettest.Runtime) {
		for owners := 1; owners <= 2; owners++ {
			p := r.StartDumped(t, nil, fmt.Sprint("visits:60000:", owners), "compact")
			captures := map[string]string{"dump": r.Dump(t, p.PID, "--withheap"), "recording": recordSteps(t, p, "compact")}
			var freed float64
			args := []string{"top"}
			for _, static := range []string{"byId", "onExpiry"}[:owners] {
				more, _ := strconv.ParseFloat(p.Do("clear:" + static)[0], 64)
				freed, args = freed+more, append(args, "--drop", "owner="+static)
				for kind, file := range captures {
					got := runJSON[struct {
						Drop struct{ Freed struct{ Bytes float64 } }
					}](t, exitDone, append(args, file)...).Drop.Freed.Bytes
					t.Logf("%d owners, %s, %v: predicted %.0f, freed %.0f", owners, kind, args[1:], got, freed)
					if math.Abs(got-freed) > freed/100 {
						t.Errorf("that is more than 1%% apart")
					}
				}
			}
		}
	})
}

func TestWhatTwoGlobalsShare(t *testing.T) {
	b := spurtest.New(spurtest.Pharo, 64)
	class := b.Class("Session", b.Kernel("Object"), "state")
	method := b.LooseMethod(class, "DoIt")
	var sessions, blocks []spurtest.Value
	for range 200 {
		session := b.New(class, b.ByteArray(make([]byte, 10000)))
		sessions, blocks = append(sessions, session), append(blocks, b.New(b.Kernel("BlockClosure"), b.Context(nil, method, session)))
	}
	b.Global("Sessions", b.Array(sessions...))
	b.Global("OnExpiry", b.Array(blocks...))
	image := saveImage(t, b.File())

	where := []string{image, "--all", "--where", "type=Session"}
	wantText(t, append([]string{"paths"}, where...), "by other owners too", "Also held by global OnExpiry.")
	wantText(t, append([]string{"paths", "--every-owner"}, where...), "200 objects are kept alive by 2 paths from 2 owners.",
		"global Sessions -> value: Array -> []: Session", "Context (Session>>DoIt) -> receiver: Session")
	if text := wantText(t, []string{"top", image}, "400 ByteArray shared by global OnExpiry and global Sessions"); strings.Contains(text, "global Smalltalk >") {
		t.Errorf("the table of globals is listed for what they share:\n%s", text)
	}
	wantText(t, []string{"top", image, "--drop", "owner=Sessions"}, "would free 1.62 kB", "2.01 MB more would stay", "ByteArray global OnExpiry")
	wantText(t, []string{"top", image, "--drop", "owner=Sessions", "--drop", "owner=OnExpiry"}, "would free 2.03 MB")
	wantText(t, []string{"top", image, "--where", "type=Session"}, "200 live objects match: 3.2 kB", "Together they retain 2.01 MB.")
}
