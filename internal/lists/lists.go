// Package lists has what the standard package slices lacks.
package lists

// Map returns the result of convert for each item. A nil list stays nil, since JSON
// tells a list that was not recorded (null) from one that is empty.
func Map[T, U any](items []T, convert func(T) U) []U {
	if items == nil {
		return nil
	}
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Grow is slices.Grow for a list that may reach millions of items. It doubles the room,
// where append adds a quarter and so copies each item about five times.
func Grow[List ~[]T, T any](items List, more int) List {
	if len(items)+more <= cap(items) {
		return items
	}
	grown := make(List, len(items), max(len(items)+more, 2*len(items)))
	copy(grown, items)
	return grown
}
