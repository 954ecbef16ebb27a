package render

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A member is one key of a JSON object, and its value.
type member struct {
	key   string
	value reflect.Value
}

// membersOf lists the members that encoding/json would write for a struct, in
// the same order. The fields of an embedded struct count as the outer one's, and
// of two fields with one key, the outer hides the inner. That is how a report
// replaces a result's list of findings with one that has sentences.
//
// Where encoding/json would silently drop two fields that have the same key at
// the same depth, membersOf fails.
func membersOf(object reflect.Value) ([]member, error) {
	fields := jsonFieldsOf(object.Type(), nil)
	outermost := make(map[string]int) // the least depth at which each key is found
	for _, f := range fields {
		if depth, seen := outermost[f.key]; !seen || f.depth() < depth {
			outermost[f.key] = f.depth()
		}
	}
	var members []member
	taken := make(map[string]bool)
	for _, f := range fields {
		switch {
		case f.depth() > outermost[f.key]:
			continue
		case taken[f.key]:
			return nil, fmt.Errorf("cannot write %s as JSON: two fields have the key %q", object.Type(), f.key)
		case f.option != "" && f.option != "omitempty":
			return nil, fmt.Errorf("cannot write %s as JSON: the option %q of %q is not supported", object.Type(), f.option, f.key)
		}
		taken[f.key] = true
		value, err := object.FieldByIndexErr(f.index)
		present := err == nil // or else it lies in an embedded struct that is nil
		if present && (f.option == "" || !isEmpty(value)) {
			members = append(members, member{f.key, value})
		}
	}
	return members, nil
}

// A jsonField is a struct's field that has a key in JSON.
type jsonField struct {
	key    string
	option string // what follows the comma in its tag
	index  []int  // the way to it through embedded structs
}

func (f jsonField) depth() int { return len(f.index) }

// jsonFieldsOf lists the fields of a struct and of those that it embeds. Outer
// is the way to the struct itself.
func jsonFieldsOf(t reflect.Type, outer []int) []jsonField {
	var fields []jsonField
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		key, option, _ := strings.Cut(tag, ",")
		index := slices.Concat(outer, field.Index)
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case field.Anonymous && key == "" && inner.Kind() == reflect.Struct:
			fields = append(fields, jsonFieldsOf(inner, index)...)
		case field.IsExported():
			fields = append(fields, jsonField{cmp.Or(key, field.Name), option, index})
		}
	}
	return fields
}

// isEmpty reports whether the option omitempty leaves a value out.
func isEmpty(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Array, reflect.Map, reflect.Slice:
		return value.Len() == 0
	case reflect.Struct:
		return false
	}
	return value.IsZero()
}
