package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf16"
)

// schemaVersion rises only if a key changes its meaning.
const schemaVersion = 1

// writeJSON writes a struct as one object, with the schema's version first. Long
// lists go out row by row: with a name in each, their text can dwarf the heap.
func writeJSON[T any](w io.Writer, result T) error {
	rest := reflect.New(reflect.Indirect(reflect.ValueOf(result)).Type()).Elem()
	rest.Set(reflect.Indirect(reflect.ValueOf(result)))
	lists := takeLongLists(rest)
	body, err := indentedJSON(rest, "")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "{\n  \"schema\": %d,", schemaVersion)
	for line := range bytes.Lines(body[1:]) {
		start, end, isEmpty := bytes.Cut(line, []byte(": []"))
		if rows, taken := lists[string(start)]; !isEmpty || !taken {
			writeInertJSON(out, line)
		} else if err := writeRows(out, start, rows, end); err != nil {
			return err
		}
	}
	return out.Flush()
}

const longList = 100

// takeLongLists empties a struct's own long lists, and returns them by the start
// of their line.
func takeLongLists(result reflect.Value) map[string]reflect.Value {
	lists := make(map[string]reflect.Value)
	for _, field := range reflect.VisibleFields(result.Type()) {
		key := field.Tag.Get("json")
		if field.Type.Kind() != reflect.Slice || field.Type.Name() != "" || key == "" || strings.Contains(key, ",") || !holdsDirectly(result.Type(), field) {
			continue
		}
		if list := result.FieldByIndex(field.Index); list.Len() >= longList && list.CanSet() {
			lists[`  "`+key+`"`] = list.Slice(0, list.Len())
			list.SetLen(0)
		}
	}
	return lists
}

// holdsDirectly reports whether a copy of a struct has its own copy of a field.
func holdsDirectly(t reflect.Type, field reflect.StructField) bool {
	for depth := 1; depth < len(field.Index); depth++ {
		if outer := t.FieldByIndex(field.Index[:depth]); outer.Type.Kind() != reflect.Struct || outer.Tag != "" {
			return false
		}
	}
	return true
}

func writeRows(out *bufio.Writer, start []byte, rows reflect.Value, end []byte) error {
	const indent = "    "
	separator := string(start) + ": [\n"
	for i := range rows.Len() {
		row, err := indentedJSON(rows.Index(i), indent)
		if err != nil {
			return err
		}
		if _, err := out.WriteString(separator + indent); err != nil {
			return err
		}
		writeInertJSON(out, bytes.TrimSuffix(row, []byte("\n")))
		separator = ",\n"
	}
	_, err := fmt.Fprintf(out, "\n  ]%s", end)
	return err
}

func indentedJSON(value reflect.Value, prefix string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	err := encoder.Encode(value.Addr().Interface())
	return text.Bytes(), err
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
