// Package recent has two maps that keep their latest entry at hand.
//
// Neighbouring pins are mostly alike, and most pins end before the next one begins.
// Over millions of them, comparing with the latest key costs a fraction of hashing it.
// The benchmarks show both that case and the worst one.
package recent

import (
	"iter"
	"maps"
)

// A Table gives each key one value that stays in place, such as a counter. The zero
// Table is empty.
type Table[K comparable, V any] struct {
	values map[K]*V
	key    K
	latest *V
}

// At returns a key's value, and adds a zero one if the key is new.
func (t *Table[K, V]) At(key K) (value *V, isNew bool) {
	if t.latest != nil && key == t.key {
		return t.latest, false
	}
	value = t.values[key]
	if value == nil {
		if t.values == nil {
			t.values = make(map[K]*V)
		}
		value, isNew = new(V), true
		t.values[key] = value
	}
	t.key, t.latest = key, value
	return value, isNew
}

// Get returns a key's value, or the zero value. Unlike At it changes nothing, so any
// number of goroutines may call it.
func (t *Table[K, V]) Get(key K) (value V) {
	if found := t.values[key]; found != nil {
		return *found
	}
	return value
}

// Len returns the number of keys.
func (t *Table[K, V]) Len() int { return len(t.values) }

// All yields the entries in no set order.
func (t *Table[K, V]) All() iter.Seq2[K, *V] { return maps.All(t.values) }

// A Map is for entries that come and go. One that is taken out before the next is set
// never enters the hash table. The zero Map is empty.
type Map[K comparable, V any] struct {
	older     map[K]V // never has the newest key
	key       K
	newest    V
	hasNewest bool
}

// Set gives a key a value.
func (m *Map[K, V]) Set(key K, value V) {
	if m.hasNewest && key != m.key {
		if m.older == nil {
			m.older = make(map[K]V)
		}
		m.older[m.key] = m.newest
	}
	if len(m.older) > 0 {
		delete(m.older, key)
	}
	m.key, m.newest, m.hasNewest = key, value, true
}

// Has reports whether a key has a value.
func (m *Map[K, V]) Has(key K) bool {
	if m.hasNewest && key == m.key {
		return true
	}
	_, found := m.older[key]
	return found
}

// Take removes a key, and returns the value that it had.
func (m *Map[K, V]) Take(key K) (value V, found bool) {
	if m.hasNewest && key == m.key {
		m.hasNewest = false
		return m.newest, true
	}
	if value, found = m.older[key]; found {
		delete(m.older, key)
	}
	return value, found
}

// Empty reports whether there are no entries.
func (m *Map[K, V]) Empty() bool { return !m.hasNewest && len(m.older) == 0 }

// All yields the entries in no set order.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if !m.hasNewest || yield(m.key, m.newest) {
			maps.All(m.older)(yield)
		}
	}
}
