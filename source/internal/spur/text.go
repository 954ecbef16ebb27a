package spur

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// maxNameRunes cuts names, since many objects can share one.
const maxNameRunes = 256

func (img *image) isString(o object) bool {
	return (img.is(o, bytes8) || img.is(o, words32)) && !img.header(o).hidden() && img.classOf(o).isString
}

// name returns the text of an object that is expected to be a name.
func (m *memory) name(o object) string { return m.text(o, maxNameRunes) }

// text decodes the start of a string, whose elements are code points.
func (m *memory) text(o object, maxRunes int) string {
	data := m.bytes(o)
	var text strings.Builder
	if m.is(o, words32) {
		for i := range min(len(data)/4, maxRunes) {
			// Squeak keeps a language tag in the high bits.
			text.WriteRune(rune(wordAt(data, 4*i, 4) & (1<<22 - 1)))
		}
		return text.String()
	}
	data = data[:min(len(data), maxRunes)]
	text.Grow(len(data))
	for _, b := range data {
		text.WriteRune(rune(b))
	}
	return text.String()
}

// preview returns the text of a string, or a literal as source code shows it.
// Bytes and words are never shown: they may be a buffer.
func (img *image) preview(o object) (string, bool) {
	switch {
	case img.isString(o):
		return img.text(o, limit.PreviewRunes), true
	case !img.literals.has(o):
		return "", false
	case img.is(o, indexedSlots):
		return img.printArray(o), true
	}
	return img.printNumber(o)
}

func (img *image) printArray(array object) string {
	var text strings.Builder
	text.WriteString("#(")
	for slot := 0; slot < img.slotCount(array) && text.Len() < 4*limit.PreviewRunes; slot++ {
		if slot > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(img.printElement(array, slot))
	}
	return text.String() + ")"
}

func (img *image) printElement(array object, slot int) string {
	if value, ok := img.integer(array, slot); ok {
		return strconv.FormatInt(value, 10)
	}
	if p := img.word(array, slot); img.isImmediate(p) {
		return img.printImmediate(p)
	}
	o := img.ref(array, slot)
	switch {
	case o == img.nilObject:
		return "nil"
	case o == img.trueObject, o == img.falseObject:
		return strconv.FormatBool(o == img.trueObject)
	case img.isString(o) && img.classObject(o) == img.symbolClass:
		return "#" + img.text(o, limit.PreviewRunes)
	case img.isString(o):
		return "'" + strings.ReplaceAll(img.text(o, limit.PreviewRunes), "'", "''") + "'"
	case img.is(o, indexedSlots):
		return "#(…)"
	}
	if number, ok := img.printNumber(o); ok {
		return number
	}
	return "…"
}

// printImmediate prints a Character or a small float.
func (m *memory) printImmediate(p pointer) string {
	const characterTag, exponentOffset = 2, 896 << 53
	value := uint64(p) >> bits.TrailingZeros(uint(m.wordSize))
	if p&pointer(m.wordSize-1) == characterTag {
		return "$" + string(rune(value&(1<<22-1)))
	}
	if value > 1 {
		value += exponentOffset
	}
	return printFloat(bits.RotateLeft64(value, -1))
}

func (m *memory) printNumber(o object) (string, bool) {
	const maxIntegerBytes = 80 // about as many digits as a preview holds
	data, index := m.bytes(o), m.header(o).classIndex()
	switch {
	case index == floatIndex && len(data) == 8:
		value := wordAt(data, 0, 8)
		if m.flags&littleEndianFloats == 0 {
			value = bits.RotateLeft64(value, 32)
		}
		return printFloat(value), true
	case (index == largePositiveIndex || index == largeNegativeIndex) && len(data) <= maxIntegerBytes:
		digits := slices.Clone(data)
		slices.Reverse(digits)
		value := new(big.Int).SetBytes(digits)
		if index == largeNegativeIndex {
			value.Neg(value)
		}
		return value.String(), true
	}
	return "", false
}

func printFloat(value uint64) string {
	text := strconv.FormatFloat(math.Float64frombits(value), 'g', -1, 64)
	if strings.Trim(text, "-0123456789") == "" {
		text += ".0"
	}
	return text
}
