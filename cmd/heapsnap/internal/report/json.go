package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
)

// schemaVersion rises only if a key changes its meaning.
const schemaVersion = 1

// writeJSON writes a struct as one object, with the schema's version first.
func writeJSON[T any](w io.Writer, result T) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(result); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "{\n  \"schema\": %d,", schemaVersion)
	writeInertJSON(out, body.Bytes()[1:])
	return out.Flush()
}

// writeInertJSON escapes the control characters that encoding/json lets through,
// since JSON is read on terminals too.
func writeInertJSON(w io.Writer, text []byte) {
	for len(text) > 0 {
		at := bytes.IndexFunc(text, func(r rune) bool { return r > '~' && isControl(r) })
		if at < 0 {
			at = len(text)
		}
		_, _ = w.Write(text[:at]) // the caller's writer keeps the error
		if text = text[at:]; len(text) > 0 {
			r := bytes.Runes(text[:min(len(text), 4)])[0]
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(w, `\u%04x`, unit)
			}
			text = text[len(string(r)):]
		}
	}
}
