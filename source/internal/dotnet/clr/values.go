package clr

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/memory"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// The kinds of primitive, as ECMA-335 numbers them.
const (
	kindBoolean metadata.ElementType = 2 + iota
	kindChar
	kindInt8
	kindUint8
	kindInt16
	kindUint16
	kindInt32
	kindUint32
	kindInt64
	kindUint64
	kindFloat32
	kindFloat64
)

// A place is where an object, or each element of an array, keeps one primitive or one
// reference. Structs are taken apart into their places.
type place struct {
	name   string
	offset uint64
	kind   metadata.ElementType // ValueType for a struct that could not be taken apart
}

// Values reads the inside of an object. It needs LoadTypes.
func (c *Cursor) Values(o Object, limits snapshot.ValueLimits) (snapshot.Values, error) {
	v := valueReader{reader: c.runtime.reader(), cursor: c, limits: limits}
	v.Length, v.HasLength = o.Length, o.Type.ElementSize != 0
	switch {
	case o.Type.IsString():
		v.Value = v.text(o.Address+textOffset, o.Length, limits.Text)
	case o.Type.IsArray():
		v.readArray(o)
	default:
		v.readObject(o)
	}
	return v.Values, v.err
}

type valueReader struct {
	*reader
	snapshot.Values
	cursor *Cursor
	limits snapshot.ValueLimits
}

func (v *valueReader) readObject(o Object) {
	places := v.placesOf(o.Type, wordBytes, 0)
	if len(places) == 1 && places[0].name == "" { // a boxed number
		v.Value = v.field(o.Address, places[0]).Value
		return
	}
	for _, p := range withOtherSlots(places, o.Type, 0) {
		v.add(o.Address, p)
	}
}

func (v *valueReader) readArray(o Object) {
	t, data := o.Type, o.Address+o.Type.DataOffset()
	if t.HoldsReferences() {
		for slot := range v.cursor.References(o) {
			v.add(o.Address, place{fmt.Sprintf("[%d]", slot.Element), slot.Offset, metadata.Class})
		}
		return
	}
	places := []place{{kind: metadata.Pointer}}
	if element := v.word(t.Address + tableArguments); !isDescriptor(element) {
		places = withOtherSlots(v.placesOf(v.typeAt(element), 0, 0), t, t.DataOffset())
	}
	switch {
	case slices.Equal(places, []place{{kind: kindUint8}}):
		v.Bytes = slices.Clone(v.bytes(data, min(o.Length, uint64(v.limits.Text))))
	case slices.Equal(places, []place{{kind: kindChar}}):
		v.Value = v.text(data, o.Length, v.limits.Text)
	case len(places) > 0:
		i := uint64(0)
		for ; i < o.Length && len(v.Fields) < v.limits.Fields && v.ok(); i++ {
			for _, p := range places {
				p.name = joinNames(fmt.Sprintf("[%d]", i), p.name)
				v.add(data+i*t.ElementSize, p)
			}
		}
		v.FieldsLeftOut += (o.Length - i) * uint64(len(places))
	}
}

// placesOf lists the places of a type whose fields start at an offset, the inherited ones first.
func (v *valueReader) placesOf(t *Type, start uint64, depth int) (places []place) {
	v.require(depth < maxDepth, "a type contains itself")
	if !v.ok() {
		return nil
	}
	if t.parent != 0 && !t.isValue() {
		places = v.placesOf(v.typeAt(t.parent), start, depth+1)
	}
	for _, f := range v.fieldsOf(t) {
		v.spend(1)
		if f.static || !v.ok() {
			break
		}
		places = append(places, v.placesOfField(t, f, start+f.Offset, depth)...)
	}
	return places
}

func (v *valueReader) placesOfField(t *Type, f Field, offset uint64, depth int) []place {
	name := cmp.Or(f.Name(), fmt.Sprintf("+%d", offset))
	if v.wrapsNumber(t, f) {
		name = ""
	}
	inner, size := []place{{offset: offset, kind: f.Kind}}, uint64(wordBytes)
	if f.Kind == metadata.ValueType && t.module.metadata != nil {
		if held := v.structOf(f); held != nil {
			inner, size = v.placesOf(held, offset, depth+1), held.BaseSize-objectHeaderBytes
		}
	}
	// An inline array repeats its one field. Sizes are exact only where there are references.
	repeats := uint64(1)
	if v.u32(t.class+v.layout.classFlags)&inlineArrayFlag != 0 && t.HasReferences() && size > 0 {
		repeats = (t.BaseSize - objectHeaderBytes) / size
	}
	var places []place
	for i := uint64(0); i < repeats && v.ok(); i++ {
		v.spend(uint64(len(inner)) + 1)
		prefix := name
		if repeats > 1 {
			prefix = fmt.Sprintf("%s[%d]", name, i)
		}
		for _, p := range inner {
			places = append(places, place{joinNames(prefix, p.name), p.offset + i*size, p.kind})
		}
	}
	return places
}

// wrapsNumber reports whether a field is the whole of a primitive or an enum, and so needs no name.
func (v *valueReader) wrapsNumber(t *Type, f Field) bool {
	if !t.isValue() || f.Kind == metadata.Class || f.Kind == metadata.ValueType {
		return false
	}
	if count, _ := v.fieldCounts(t); count != 1 {
		return false
	}
	return f.Name() == "" || f.Name() == "value__" || t.Name() == "System."+primitiveNames[f.Kind]
}

func joinNames(outer, inner string) string {
	if outer == "" || inner == "" {
		return outer + inner
	}
	return outer + "." + inner
}

// withOtherSlots adds the references that lie in structs of unknown layout. The offsets
// of the places count from a start in the type's objects.
func withOtherSlots(places []place, t *Type, start uint64) []place {
	known := make(map[uint64]bool)
	for _, p := range places {
		known[p.offset] = known[p.offset] || p.kind == metadata.Class
	}
	for slot := range t.slotOffsets() {
		if offset := slot - start; !known[offset] {
			places = append(places, place{fmt.Sprintf("+%d", offset), offset, metadata.Class})
		}
	}
	return places
}

func (v *valueReader) add(base uint64, p place) {
	if len(v.Fields) == v.limits.Fields {
		v.FieldsLeftOut++
		return
	}
	v.Fields = append(v.Fields, v.field(base, p))
}

func (v *valueReader) field(base uint64, p place) snapshot.Field {
	field, address := snapshot.Field{Name: p.name}, base+p.offset
	if p.kind != metadata.Class {
		field.Value.Text = v.primitive(address, p.kind)
		return field
	}
	target := v.word(address)
	if target == 0 {
		field.Value.Text = "null"
		return field
	}
	field.Target = snapshot.Address(target)
	switch o, err := v.cursor.Object(target); {
	case err != nil: // it dangles, which the graph shows
	case o.Type.IsString():
		field.Value = v.text(target+textOffset, o.Length, limit.PreviewRunes)
	case o.Type.isValue():
		if boxed := v.placesOf(o.Type, wordBytes, 0); len(boxed) == 1 && boxed[0].name == "" {
			field.Value.Text = v.primitive(target+wordBytes, boxed[0].kind)
		}
	}
	return field
}

func (v *valueReader) primitive(address uint64, kind metadata.ElementType) string {
	switch kind {
	case kindBoolean:
		return strconv.FormatBool(v.u8(address) != 0)
	case kindChar:
		return strconv.QuoteRune(rune(v.u16(address)))
	case kindInt8:
		return fmt.Sprint(int8(v.u8(address)))
	case kindUint8:
		return fmt.Sprint(v.u8(address))
	case kindInt16:
		return fmt.Sprint(int16(v.u16(address)))
	case kindUint16:
		return fmt.Sprint(v.u16(address))
	case kindInt32:
		return fmt.Sprint(v.i32(address))
	case kindUint32:
		return fmt.Sprint(v.u32(address))
	case kindInt64:
		return fmt.Sprint(int64(v.word(address)))
	case kindUint64:
		return fmt.Sprint(v.word(address))
	case kindFloat32:
		return fmt.Sprint(math.Float32frombits(uint32(v.u32(address))))
	case kindFloat64:
		return fmt.Sprint(math.Float64frombits(v.word(address)))
	case metadata.ValueType:
		return "(a struct of unknown layout)"
	}
	// Pointers and native integers are mostly addresses.
	return fmt.Sprintf("%#x", v.word(address))
}

func (v *valueReader) bytes(address, length uint64) []byte {
	data, ok := memory.Read(v.cursor.window.memory, address, length)
	if !ok {
		v.fail(absentError(address))
	}
	return data
}

// text reads at most so many of a string's UTF-16 units, and never half a pair.
func (v *valueReader) text(address, length uint64, most int) snapshot.Value {
	data := v.bytes(address, 2*min(length, uint64(most)))
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = le.Uint16(data[2*i:])
	}
	cut := uint64(len(units)) < length
	if last := len(units) - 1; cut && last >= 0 && units[last]&0xfc00 == 0xd800 {
		units = units[:last]
	}
	return snapshot.Value{Text: string(utf16.Decode(units)), IsString: true, Cut: cut}
}
