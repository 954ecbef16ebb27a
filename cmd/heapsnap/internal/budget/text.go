package budget

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// maxBytes stops a capture that was given as the budget from being read whole.
const maxBytes = 1 << 20

var errNotText = errors.New("is not a budget, which is a small TOML text file")

// readText returns UTF-8 with Unix line ends, however an editor or a shell saved it.
func readText(file io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	text, err := encodingOf(data).NewDecoder().Bytes(data)
	if err != nil || len(data) > maxBytes || bytes.IndexByte(text, 0) >= 0 {
		return nil, errNotText
	}
	// Files that were joined have a byte-order mark in the middle, and DOS ends one with ^Z.
	tidy := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "", "\x1a", "")
	return []byte(tidy.Replace(string(text))), nil
}

func encodingOf(data []byte) encoding.Encoding {
	switch {
	case len(data) < 2:
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case !utf8.Valid(data):
		return charmap.Windows1252
	}
	return encoding.Nop
}

// checkSyntax also finds what the syntax tree lets through, such as a repeated key.
func (r *reader) checkSyntax(text []byte) error {
	var document any
	err := toml.Unmarshal(text, &document)
	var located *toml.DecodeError
	r.line = 1
	if !errors.As(err, &located) {
		return err
	}
	r.line, _ = located.Position()
	lines := strings.Split(string(text), "\n")
	return explainSyntax(strings.TrimPrefix(located.Error(), "toml: "), lines[min(max(r.line, 1), len(lines))-1])
}

var unquotedValue = regexp.MustCompile(`^\s*(\w+)\s*=\s*([^\s"'\[{#][^"#]*?)\s*(#.*)?$`)

// explainSyntax names the usual slips, which a parser's message does not.
func explainSyntax(message, line string) error {
	switch parts := unquotedValue.FindStringSubmatch(line); {
	case strings.Contains(message, "already"):
		return fmt.Errorf(`%s; give a metric two limits as a list, like [500, "+10%%"], and start each ignore with [[ignore]]`, message)
	case strings.ContainsAny(line, "“”„‘’«»"):
		return errors.New(`this line has curly quotes; TOML needs straight ones (")`)
	case strings.ContainsAny(line, "\u00a0\u202f\u200b\u3000"):
		return errors.New("this line has a no-break or invisible space; replace it with a plain one")
	case parts != nil:
		return fmt.Errorf("the value needs quotes; write %s = %q", parts[1], parts[2])
	}
	return fmt.Errorf("this is not TOML (%s); a limit is written like %s", message, exampleLimit)
}
