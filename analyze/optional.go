package analyze

import (
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// In a result, nil means "not recorded". These make such values.

// onlyIf returns a value, or nil if it is not known.
func onlyIf[T any](known bool, value T) *T {
	if !known {
		return nil
	}
	return &value
}

// optional returns nil for text that is not known.
func optional(text string) *string { return onlyIf(text != "", text) }

// timeOf returns a time, or nil if the stream has no clock.
func timeOf(origin snapshot.Origin, t time.Duration) *time.Duration {
	return onlyIf(origin.Traits.Has(snapshot.HasClock), t)
}
