package mono

// unusedEvents has the fields, as buffer.skip spells them, of the events that say
// nothing about pins. An event has no length, so each must be stepped over.
var unusedEvents = [256]string{
	0x00: "nnn",      // allocation
	0x10: "nnnM",     // allocation, with a stack
	0x21: "n",        // heap resize
	0x81: "-",        // finalizer pass begins
	0x91: "-",        // finalizer pass ends
	0xa1: "n",        // finalizer begins
	0xb1: "n",        // finalizer ends
	0x13: "m",        // method leave
	0x23: "m",        // method enter
	0x33: "m",        // method leave by exception
	0x04: "n",        // throw
	0x84: "nM",       // throw, with a stack
	0x14: "bnmn",     // exception clause
	0x05: "bn",       // monitor
	0x85: "bnM",      // monitor, with a stack
	0x07: "nNM",      // sample
	0x17: "nnz",      // native symbol
	0x27: "nnnz",     // native binary
	0x1a: "z",        // AOT id
	0x09: "zzznnn",   // coverage of an assembly
	0x19: "zzzzznnn", // coverage of a method
	0x29: "nnnnn",    // coverage of a statement
	0x39: "zznnn",    // coverage of a class
}

const (
	tagCounterNames  = 0x37
	tagCounterValues = 0x47
	tagJITHelper     = 0x18

	namedCounterSection = 0x8000
	namedJITHelper      = 5

	counterDouble = 5
	counterString = 6
	counterLast   = 7
)

// skipEvent steps over an event's fields, and reports whether it knows the tag.
func (b *buffer) skipEvent(tag byte) bool {
	switch tag {
	case tagCounterNames:
		for range b.count() {
			if b.unsigned() == namedCounterSection {
				b.text()
			}
			b.skip("znnnn")
		}
	case tagCounterValues:
		for b.unsigned() != 0 {
			b.skipCounterValue()
		}
	case tagJITHelper:
		kind := b.byte()
		if b.skip("nn"); kind == namedJITHelper {
			b.text()
		}
	default:
		b.skip(unusedEvents[tag])
		return unusedEvents[tag] != ""
	}
	return true
}

func (b *buffer) skipCounterValue() {
	switch kind := b.unsigned(); {
	case kind == counterDouble:
		b.skip("bbbbbbbb")
	case kind == counterString:
		if b.byte() == 1 {
			b.text()
		}
	case kind <= counterLast:
		b.unsigned()
	default:
		b.fail()
	}
}
