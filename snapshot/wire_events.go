package snapshot

import (
	"errors"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// The fields of the Events message.
const (
	eventKindsField protowire.Number = 1 + iota
	eventTimesField
	eventThreadsField
	eventIDsField
	eventAddressesField
	eventTosField
	eventHandlesField
	eventSizesField
	eventStacksField
	eventNamesField
	eventSpacesField
	eventFlagsField
	eventPinKindsField
	eventGenerationsField
	eventFieldsEnd
)

// An eventCodec converts Events to and from their encoding, in buffers that it
// reuses.
type eventCodec struct {
	columns [eventFieldsEnd][]uint64
	decoded Events
}

func (k EventKind) hasPinKind() bool { return k == EventPin || k == EventUnpin }

func (c *eventCodec) encode(w *columnWriter, events Events) {
	columns := &c.columns
	for number := eventKindsField; number < eventFieldsEnd; number++ {
		columns[number] = resize(columns[number], len(events))
	}
	var lastOfKind [256]Event
	var lastTime time.Duration
	for i := range events {
		e := &events[i]
		last := &lastOfKind[e.Kind]
		columns[eventKindsField][i] = kindToWire[uint64](e.Kind)
		columns[eventTimesField][i] = zigzag(uint64(e.Time - lastTime))
		columns[eventThreadsField][i] = zigzag(uint64(e.Thread - last.Thread))
		columns[eventIDsField][i] = zigzag(e.ID - last.ID)
		columns[eventAddressesField][i] = zigzag(uint64(e.Address - last.Address))
		columns[eventTosField][i] = zigzag(uint64(e.To - last.To))
		columns[eventHandlesField][i] = zigzag(e.Handle - last.Handle)
		columns[eventSizesField][i] = e.Size
		columns[eventStacksField][i] = uint64(e.Stack)
		columns[eventNamesField][i] = uint64(e.Name)
		columns[eventSpacesField][i] = uint64(e.Space)
		columns[eventFlagsField][i] = uint64(e.Flags)
		columns[eventGenerationsField][i] = uint64(e.Generation)
		columns[eventPinKindsField][i] = 0
		if e.PinKind != 0 || e.Kind.hasPinKind() {
			columns[eventPinKindsField][i] = kindToWire[uint64](e.PinKind)
		}
		*last, lastTime = *e, e.Time
	}
	for number := eventKindsField; number < eventFieldsEnd; number++ {
		writeOptionalColumn(w, number, columns[number])
	}
}

// decode returns a batch that has passed its check, and that is valid until the
// next call.
func (c *eventCodec) decode(fields *columnFields) (Events, error) {
	if err := c.readColumns(fields); err != nil {
		return nil, err
	}
	columns := &c.columns
	c.decoded = resize(c.decoded, len(columns[eventKindsField]))
	var lastOfKind [256]Event
	var now time.Duration
	var ids uint64
	for i, wireKind := range columns[eventKindsField] {
		kind := kindFromWire[EventKind](wireKind)
		e := &lastOfKind[kind]
		now += time.Duration(unzigzag(columns[eventTimesField][i]))
		e.Kind, e.Time = kind, now
		e.Thread += ThreadID(unzigzag(columns[eventThreadsField][i]))
		e.ID += unzigzag(columns[eventIDsField][i])
		e.Address += Address(unzigzag(columns[eventAddressesField][i]))
		e.To += Address(unzigzag(columns[eventTosField][i]))
		e.Handle += unzigzag(columns[eventHandlesField][i])
		e.Size = columns[eventSizesField][i]
		stack, name, space := columns[eventStacksField][i], columns[eventNamesField][i], columns[eventSpacesField][i]
		e.Stack, e.Name, e.Space = StackID(stack), SymbolID(name), SpaceID(space)
		ids |= stack | name | space
		e.Flags = EventFlags(columns[eventFlagsField][i])
		e.Generation = enumFromWire[uint8](columns[eventGenerationsField][i])
		e.PinKind = 0
		if pinKind := columns[eventPinKindsField][i]; pinKind != 0 || kind.hasPinKind() {
			e.PinKind = kindFromWire[PinKind](pinKind)
		}
		c.decoded[i] = *e
	}
	if ids>>32 != 0 {
		return nil, errors.New("an event has an id that is out of range")
	}
	return c.decoded, c.decoded.check()
}

// readColumns fills the absent columns with zeros.
func (c *eventCodec) readColumns(fields *columnFields) error {
	for number := eventKindsField; number < eventFieldsEnd; number++ {
		column, err := readColumn(c.columns[number], fields[number], limit.BatchRows)
		if err != nil {
			return err
		}
		c.columns[number] = column
		rows := len(c.columns[eventKindsField])
		if !optionalColumn(len(column), rows) {
			return errColumnLengths
		}
		if len(column) == 0 {
			c.columns[number] = resize(column, rows)
			clear(c.columns[number])
		}
	}
	return nil
}
