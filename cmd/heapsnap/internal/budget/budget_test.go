package budget

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

const sample = `# Pins that this service may hold.
[max]
trapped_bytes = "8 MB"
pinned_objects = [1_000, "+10%"]
pinned_literals = +0

[[ignore]]
where = "site~Café"
reason = "Pinned for good."
`

func inUTF16(text string, bigEndian bool) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestBudgetsAreReadAsPeopleSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	for name, text := range map[string]string{
		"plain":             sample,
		"BOM and CRLF":      "\uFEFF" + crlf,
		"CR":                strings.ReplaceAll(sample, "\n", "\r"),
		"no last line end":  strings.TrimSpace(sample),
		"UTF-16":            inUTF16("\uFEFF"+crlf, false),
		"UTF-16 big-endian": inUTF16("\uFEFF"+crlf, true),
		"UTF-16 unmarked":   inUTF16(sample, false),
		"Windows-1252":      strings.ReplaceAll(crlf, "é", "\xe9"),
		"capitals":          strings.NewReplacer("[max]", "[Max]", "where", "Where", "trapped_bytes", "TRAPPED_BYTES").Replace(sample),
		"dotted and inline": `max.trapped_bytes = '8 MB'
max.pinned_objects = ["1_000", "+10%"]
max.pinned_literals = "+0"
ignore = [{where = "site~Café", reason = """Pinned
  for good."""}]`,
	} {
		b, err := Read("pins.toml", strings.NewReader(text))
		const want = "[trapped_bytes=8 MB pinned_objects=1_000 pinned_objects=+10% pinned_literals=+0] [{site~Café Pinned for good.}]"
		if got := fmt.Sprint(b.Limits, b.Ignores); err != nil || got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		} else if !b.Limits[3].Growth || b.Limits[1].Growth {
			t.Errorf("%s: only a plus sign makes a limit on growth: %+v", name, b.Limits)
		}
	}
}

func TestMistakesNameTheLineAndTheRightWords(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{"trapped_bytes", "traped_bytes", `:3: there is no metric "traped_bytes"; use pinned_objects, pinned_bytes, trapped_bytes,`},
		{`"8 MB"`, `"8 parsecs"`, `:3: trapped_bytes: "8 parsecs" is not a size`},
		{`"8 MB"`, `"1,5 MB"`, `:3: trapped_bytes: "1,5 MB" is not a size`},
		{`"8 MB"`, `8 MB # a guess`, `:3: the value needs quotes; write trapped_bytes = "8 MB"`},
		{`"8 MB"`, `“8 MB”`, `:3: this line has curly quotes`},
		{`"8 MB"`, `{at_most = 8}`, `:3: trapped_bytes: `},
		{`"+10%"`, `"10%"`, `:4: pinned_objects: "10%" is not a limit; a percentage bounds growth`},
		{"= +0", "= -1", `:5: pinned_literals: "-1" is not a count`},
		{"= +0", "= true", `:5: pinned_literals: "true" is not a count`},
		{"= +0", "= []", `:5: the list for pinned_literals is empty`},
		{"= +0", "\u00a0= 0", `:5: this line has a no-break`},
		{"pinned_literals", "trapped_bytes", `:5: key trapped_bytes is already defined; give a metric two limits as a list`},
		{"[max]", "[limits]", `:2: there is no table "limits"; use [max] or [[ignore]]`},
		{"[max]", "", `:3: trapped_bytes is outside any table`},
		{"[max]", "baseline = 'old'\n[max]", `:2: there is no key "baseline"`},
		{"where", "selector", `:8: an ignore has no key "selector"; use where and reason`},
		{"site~", "sight~", `:8: selector "sight~Café": there is no key "sight"; use type,`},
		{`"site~Café"`, `""`, `:8: selector ""`},
		{`"site~Café"`, `["all"]`, `:8: where must be one text`},
		{"where", "# where", `:7: this ignore does not say which pins`},
		{"Pinned for good.", " ", `:7: this ignore has no reason`},
		{"[[ignore]]", "[[ignore", `:7: this is not TOML`},
		{sample, "# nothing yet", `: has no limit and no ignore`},
		{sample, "\x28\xb5\x2f\xfd\x00\x00", `: is not a budget`},
		{sample, strings.Repeat("#\n", maxBytes), `: is not a budget`},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			text := strings.ReplaceAll(strings.Replace(sample, test.old, test.new, 1), "\n", lineEnd)
			if _, err := Read("pins.toml", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), "pins.toml"+test.want) {
				t.Errorf("with %.40q: got %v, want %s", test.new, err, test.want)
			}
		}
	}
}

func FuzzBudget(f *testing.F) {
	f.Add(sample)
	f.Add(`max = {pin_age = [["1s"]]}` + "\nignore = [{where = 'all', reason = 'x'}]")
	f.Fuzz(func(t *testing.T, text string) {
		b, err := Read("pins.toml", strings.NewReader(text))
		if err == nil && len(b.Limits)+len(b.Ignores) == 0 {
			t.Error("an empty budget was accepted")
		}
		for _, ignore := range b.Ignores {
			if ignore.Reason == "" {
				t.Error("an ignore without a reason was accepted")
			}
		}
	})
}
