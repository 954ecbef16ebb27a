package selector

import "github.com/heapsnap/heapsnap/internal/words"

// A Key is a property to select or group by.
type Key string

// The keys that have a value.
const (
	Type    Key = "type"
	Kind    Key = "kind"
	Site    Key = "site"
	Owner   Key = "owner"
	Space   Key = "space"
	Size    Key = "size"
	Age     Key = "age"
	Thread  Key = "thread"
	Address Key = "address"
	Value   Key = "value"
	Holder  Key = "holder"
	Caller  Key = "caller"
	Stack   Key = "stack"
	// Group is an id of pins that findings always treat alike. A suggested command
	// uses it where no other terms choose exactly its pins.
	Group Key = "group"
)

// The keys that are a term by themselves.
const (
	All     Key = "all"
	Literal Key = "literal"
	Orphan  Key = "orphan"
)

// GroupKeys returns the keys that pins can be grouped by.
func GroupKeys() []Key {
	return []Key{Type, Kind, Site, Owner, Space, Size, Age, Thread, Holder, Caller}
}

// Numeric reports whether a key's value is a number.
func (k Key) Numeric() bool { return k == Size || k == Age || k == Address }

func (k Key) bare() bool { return k == All || k == Literal || k == Orphan }

// List names some keys as "a, b or c".
func List(keys []Key) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = string(key)
	}
	return words.Or(texts)
}
