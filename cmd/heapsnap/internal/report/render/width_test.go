package render

import (
	"strings"
	"testing"
)

const (
	accented = "e\u0301"         // a letter and a combining mark: one column
	family   = "👨\u200d👩\u200d👧" // three emoji joined into one: two columns
)

func textOf(describe func(Page)) string {
	var text strings.Builder
	describe(NewPage(Output{Writer: &text, Format: Text}))
	return text.String()
}

func TestColumnsLineUpByDisplayWidth(t *testing.T) {
	table := NewTable(TextColumn("Type"), FigureColumn("Count"))
	table.Add("Buffer", "1")
	table.Add("缓冲区池", "二")
	table.Add("Caf"+accented, "3")
	table.Add(family+"🇯🇵", "4")
	got := textOf(func(p Page) {
		p.Table(table)
		p.Fields(Field{"名前", "wide"}, Field{accented, "narrow"})
	})
	want := "  TYPE      COUNT\n" +
		"  Buffer        1\n" +
		"  缓冲区池     二\n" +
		"  Caf" + accented + "          3\n" +
		"  " + family + "🇯🇵          4\n" +
		"\n" +
		"  名前  wide\n" +
		"  " + accented + "     narrow\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestLinesWrapByDisplayWidth(t *testing.T) {
	// Each word takes 8 columns, so 9 of them and their spaces fill a line of 80.
	for _, word := range []string{"abcdefgh", "缓冲区池", strings.Repeat(accented, 8), strings.Repeat(family, 4)} {
		got := textOf(func(p Page) { p.Paragraph(strings.Repeat(word+" ", 10)) })
		if want := strings.Repeat(word+" ", 8) + word + "\n" + word + "\n"; got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestCutKeepsCharactersWhole(t *testing.T) {
	for _, test := range []struct {
		text    string
		columns int
		want    string
	}{
		{"abcd", 4, "abcd"},
		{"abcde", 4, "abcd"},
		{"缓冲区", 6, "缓冲区"},
		{"缓冲区", 5, "缓冲"},
		{accented + accented + accented, 2, accented + accented},
		{"a" + family + "b", 3, "a" + family},
		{"a" + family + "b", 2, "a"},
		{"a\r\n\x00\x00", 4, "a\r\n\x00"},
		{"", 0, ""},
	} {
		if got, cut := Cut(test.text, test.columns); got != test.want || cut != (test.want != test.text) {
			t.Errorf("Cut(%q, %d) = %q, %t; want %q", test.text, test.columns, got, cut, test.want)
		}
	}
}
