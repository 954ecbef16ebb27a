package snapshot

// Objects is a batch of a snapshot's objects and their edges, as columns.
// Objects may come in any order.
type Objects struct {
	// One value for each object. Flags is empty if no object has any.
	Addresses  []Address
	Sizes      []uint64 // header and padding included
	Types      []TypeID
	Flags      []Flags
	EdgeCounts []uint32

	// Continued is the number of leading edges that belong to the last object
	// of the batch before, whose edges did not fit there.
	Continued uint32

	// One value for each edge. Kinds is empty if all are Strong, and Labels if
	// none has a label. Null references are left out.
	Targets []Address
	Kinds   []EdgeKind
	Labels  []Label
}

// Flags describe an object.
type Flags uint8

// The flags.
const (
	// Literal is a constant of the program's code.
	Literal Flags = 1 << iota
	// Immutable cannot be written to.
	Immutable
	// Hidden is the runtime's own: not counted as an object, and never garbage.
	// With size 0 it stands in for a pinned object of which only the address is known.
	Hidden
	// Code is a method or a block.
	Code
	// Permanent is never collected. It may lie outside every block.
	Permanent
	// Prefixed has PrefixBytes of header before the address by which its runtime
	// knows it. Records give the address of its first byte, as for any object;
	// reports show the runtime's.
	Prefixed
)

// PrefixBytes is how far above its first byte a Prefixed object's runtime points.
const PrefixBytes = 8

// An EdgeKind says how a reference holds its target.
type EdgeKind uint8

// The kinds of edge.
const (
	// Strong is an ordinary reference.
	Strong EdgeKind = iota
	// Weak keeps nothing alive.
	Weak
	// Ephemeron keeps its target alive, but a path takes it only where no
	// ordinary reference leads: a key to its value, an ephemeron to its slots.
	Ephemeron
	// LiteralEdge leads from code to a literal, or from a literal to its parts.
	LiteralEdge
	// ClassEdge leads from an object to its class.
	ClassEdge
)

func (k EdgeKind) String() string {
	return enumName([]string{"strong", "weak", "ephemeron", "literal", "class"}, k)
}

// A Label says where in its object a reference sits. The zero Label says nothing.
type Label uint32

const (
	labelField = 1 + iota
	labelOffset
	labelIndex

	labelTagBits = 2
	labelTagMask = 1<<labelTagBits - 1
	labelMax     = 1<<(32-labelTagBits) - 1
)

// FieldLabel labels a reference with the name of its field.
func FieldLabel(name SymbolID) Label { return makeLabel(labelField, uint64(name)) }

// OffsetLabel labels a reference with its distance in bytes from the object's
// start. From 2^30 up there is no label.
func OffsetLabel(offset uint64) Label { return makeLabel(labelOffset, offset) }

// IndexLabel labels a reference with its index, counted as the runtime's
// language counts. From 2^30 up there is no label.
func IndexLabel(index uint64) Label { return makeLabel(labelIndex, index) }

func makeLabel(tag Label, value uint64) Label {
	if value > labelMax {
		return 0
	}
	return Label(value)<<labelTagBits | tag
}

// Field returns the field's name, if this is a field label.
func (l Label) Field() (SymbolID, bool) {
	return SymbolID(l >> labelTagBits), l&labelTagMask == labelField
}

// Offset returns the offset, if this is an offset label.
func (l Label) Offset() (uint64, bool) {
	return uint64(l >> labelTagBits), l&labelTagMask == labelOffset
}

// Index returns the index, if this is an index label.
func (l Label) Index() (uint64, bool) {
	return uint64(l >> labelTagBits), l&labelTagMask == labelIndex
}

// A Link is an edge that the producer learned of apart from its object.
type Link struct {
	From, To Address
	Kind     EdgeKind
	Label    Label
}

// Links is a batch of a snapshot's links.
type Links []Link

// An Annotation adds to what is known of an object. An object may have several.
type Annotation struct {
	Object Address
	Flags  Flags // added to the object's own
	// Name makes the object an owner of the given Kind for as long as it lives:
	// a method ("Class>>selector"), the binding of a global, a class, a process.
	Name string
	Kind OwnerKind
	// Uninstalled says that the named method, class or variable is no longer part of
	// the program. It keeps its name but owns nothing: a path goes on to whatever
	// holds it.
	Uninstalled bool
	// Caption tells the object from others of its type on a path, without making it
	// an owner: the method of a context or a closure. It is never the object's contents.
	Caption string
	// Preview is the start of the text of a pinned string or literal.
	Preview    string
	HasPreview bool
}

// Annotations is a batch of a snapshot's annotations.
type Annotations []Annotation
