package spur

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Values reads the inside of the object whose first byte is at an address.
func (c *Copy) Values(ctx context.Context, address snapshot.Address, limits snapshot.ValueLimits) (snapshot.Values, error) {
	m, p := *c.m, pointer(address)
	m.problems = m.problems.clone()
	img, err := checkedImage(ctx, &m)
	if err != nil {
		return snapshot.Values{}, err
	}
	if img.isPrefix(p) {
		p += unit
	}
	o := img.at(p)
	if o == none {
		return snapshot.Values{}, fmt.Errorf("the image has no readable object at %v", address)
	}
	values := snapshot.Values{Value: img.valueOf(o, limits.Text)}
	switch {
	case img.hasPointers(o), img.is(o, compiledCode):
		img.readSlots(o, &values, limits)
	case img.isString(o):
		values.Length, values.HasLength = uint64(img.stringLength(o)), true
	case values.Value.Text != "": // a number
	case img.is(o, bytes8):
		data := img.bytes(o)
		values.Length, values.HasLength, values.Bytes = uint64(len(data)), true, slices.Clone(data[:min(len(data), limits.Text)])
	default:
		img.readWords(o, &values, limits)
	}
	return values, nil
}

func (img *image) readSlots(o object, values *snapshot.Values, limits snapshot.ValueLimits) {
	var names []string
	if img.hasPointers(o) && !img.header(o).hidden() {
		names = img.fieldNames(o)
	}
	first, end := img.pointerSlots(o)
	if f := img.header(o).format(); f != noSlots && f != namedSlots && f != ephemeron {
		values.Length, values.HasLength = uint64(max(end-first-len(names), 0)), true
	}
	for slot := first; slot < end; slot++ {
		switch {
		case slot >= len(names) && img.ref(o, slot) == img.nilObject:
		case len(values.Fields) == limits.Fields:
			values.FieldsLeftOut++
		case slot < len(names):
			values.Fields = append(values.Fields, img.slotValue(o, slot, fieldName(names, slot)))
		default:
			values.Fields = append(values.Fields, img.slotValue(o, slot, elementName(slot-first-len(names))))
		}
	}
}

// elementName counts from 1, as Smalltalk does.
func elementName(index int) string { return "[" + strconv.Itoa(index+1) + "]" }

func (img *image) slotValue(o object, slot int, name string) snapshot.Field {
	field, p := snapshot.Field{Name: name}, img.word(o, slot)
	if img.isImmediate(p) {
		field.Value.Text = img.printElement(o, slot)
		return field
	}
	p, target := img.follow(p)
	switch {
	case target == none:
		field.Target = snapshot.Address(p)
	case img.isNilOrBoolean(target):
		field.Value = img.valueOf(target, 0)
	default:
		field.Target, field.Value = img.start(target), img.valueOf(target, limit.PreviewRunes)
	}
	return field
}

// valueOf returns the value of a string, a number, nil or a boolean.
func (img *image) valueOf(o object, maxRunes int) snapshot.Value {
	switch {
	case o == img.nilObject:
		return snapshot.Value{Text: "nil"}
	case img.isNilOrBoolean(o):
		return snapshot.Value{Text: strconv.FormatBool(o == img.trueObject)}
	case img.isString(o):
		return snapshot.Value{Text: img.text(o, maxRunes), IsString: true, Cut: img.stringLength(o) > maxRunes}
	}
	number, _ := img.printNumber(o)
	return snapshot.Value{Text: number}
}

func (img *image) stringLength(o object) int {
	if img.is(o, words32) {
		return len(img.bytes(o)) / 4
	}
	return len(img.bytes(o))
}

// readWords gives the elements of 16, 32 or 64 bits as unsigned numbers, since only
// their class knows what else they may mean.
func (img *image) readWords(o object, values *snapshot.Values, limits snapshot.ValueLimits) {
	f := img.header(o).format()
	size := map[format]int{words16: 2, words32: 4, words64: 8}[f.family()]
	if size == 0 {
		return
	}
	data := img.data[int(o)+unit:][:img.slotCount(o)*img.wordSize]
	length := max(len(data)/size-int(f-f.family()), 0)
	shown := min(length, limits.Fields)
	values.Length, values.HasLength, values.FieldsLeftOut = uint64(length), true, uint64(length-shown)
	for i := range shown {
		var word uint64
		for _, b := range slices.Backward(data[i*size:][:size]) {
			word = word<<8 | uint64(b)
		}
		values.Fields = append(values.Fields, snapshot.Field{Name: elementName(i), Value: snapshot.Value{Text: strconv.FormatUint(word, 10)}})
	}
}
