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
