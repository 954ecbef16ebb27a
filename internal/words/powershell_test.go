package words

import "testing"

func TestQuotingForWindows(t *testing.T) {
	for word, want := range map[string]string{
		`C:\dumps\app.dmp@2`:      `C:\dumps\app.dmp@2`,
		`--unpin`:                 `--unpin`,
		`site=App.Open`:           `site=App.Open`,
		`20`:                      `20`,
		`0x7f00`:                  `"0x7f00"`,
		`-http=:`:                 `"-http=:"`,
		``:                        `""`,
		`C:\My Dumps\it's.dmp`:    `"C:\My Dumps\it's.dmp"`,
		`C:\My Dumps\`:            `"C:\My Dumps\\"`,
		`size>4KiB and a,b;c&d|e`: `"size>4KiB and a,b;c&d|e"`,
		`site=Program.<Main>$`:    `"site=Program.<Main>$"`,
		"type=List`1[Byte]":       "\"type=List``1[Byte]\"",
		"owner=VB$Closure$$1":     "\"owner=VB`$Closure`$`$1\"",
		`value="a and b"`:         `"value=""a and b"""`,
	} {
		if got := windowsShell(word); got != want {
			t.Errorf("%s is quoted as %s, want %s", word, got, want)
		}
	}
	if got := windowsUnescape("List``1[VB`$Closure] and Map`2"); got != "List`1[VB$Closure] and Map`2" {
		t.Error(got)
	}
}
