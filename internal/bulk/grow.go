package bulk

// Grow makes room for n more values in a stack or a queue that nothing else refers to. It
// releases the array that was outgrown, where append would leave several times the final
// size for Go's collector.
func Grow[T any](values []T, n int) []T {
	if n > cap(values)-len(values) {
		return moved(values, n)
	}
	return values
}

func moved[T any](values []T, n int) []T {
	larger := Make[T](max(len(values)+n, cap(values)+cap(values)/2, 16))[:len(values)]
	copy(larger, values)
	Release(values[:cap(values)])
	return larger
}
