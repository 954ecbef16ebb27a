package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"unicode/utf16"
	"unicode/utf8"
)

// SchemaVersion is the first member of every JSON report. It rises only if a key
// changes its meaning.
const SchemaVersion = 1

const (
	memberIndent = "  "
	rowIndent    = "    "
)

// WriteJSON writes a struct as encoding/json would, after the schema's version.
//
// It encodes one member at a time, and a list one row at a time, because
// encoding/json holds all its output in memory. With a name in each row, the text
// of a list can be far larger than the heap that it describes.
func WriteJSON[T any](w io.Writer, result T) error {
	members, err := membersOf(reflect.Indirect(reflect.ValueOf(&result).Elem()))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // it keeps the first error, for Flush to return
	fmt.Fprintf(out, "{\n%s\"schema\": %d", memberIndent, SchemaVersion)
	for _, m := range members {
		fmt.Fprintf(out, ",\n%s%q: ", memberIndent, m.key)
		if hasRows(m.value) {
			err = writeRows(out, m.value)
		} else {
			err = writeValue(out, m.value, memberIndent)
		}
		if err != nil {
			return err
		}
	}
	fmt.Fprint(out, "\n}\n")
	return out.Flush()
}

// hasRows reports whether a value is a plain list that is not empty. A named type
// may have an encoding of its own, and bytes are encoded as one string.
func hasRows(value reflect.Value) bool {
	t := value.Type()
	return t.Kind() == reflect.Slice && t.Name() == "" && t.Elem().Kind() != reflect.Uint8 && value.Len() > 0
}

func writeRows(out io.Writer, rows reflect.Value) error {
	separator := "[\n"
	for i := range rows.Len() {
		if _, err := io.WriteString(out, separator+rowIndent); err != nil {
			return err
		}
		if err := writeValue(out, rows.Index(i), rowIndent); err != nil {
			return err
		}
		separator = ",\n"
	}
	_, err := io.WriteString(out, "\n"+memberIndent+"]")
	return err
}

// writeValue writes a value whose lines, after the first, start with indent.
func writeValue(out io.Writer, value reflect.Value, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "  ")
	if err := encoder.Encode(value.Addr().Interface()); err != nil {
		return err
	}
	text.Truncate(text.Len() - 1) // Encode ends each value with a newline
	_, err := out.Write(inertJSON(text.Bytes()))
	return err
}

// inertJSON escapes the control characters that encoding/json lets through, since
// JSON is read on terminals too, and the commands of CI runners.
func inertJSON(text []byte) []byte {
	if bytes.Contains(text, []byte("##")) {
		text = []byte(DisarmCommands(string(text), `\u0023`))
	}
	letThrough := func(r rune) bool { return r > '~' && IsControl(r) }
	if !bytes.ContainsFunc(text, letThrough) {
		return text
	}
	var inert []byte
	for _, r := range string(text) {
		if !letThrough(r) {
			inert = utf8.AppendRune(inert, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			inert = fmt.Appendf(inert, `\u%04x`, unit)
		}
	}
	return inert
}
