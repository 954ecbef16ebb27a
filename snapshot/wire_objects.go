package snapshot

import (
	"errors"
	"math"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// The fields of the Objects message.
const (
	unitField protowire.Number = 1 + iota
	addressGapsField
	sizesField
	typesField
	flagsField
	edgeCountsField
	continuedField
	targetDeltasField
	targetBasesField
	edgeKindsField
	labelDeltasField
	farTargetsField
)

const maxUnit = 1 << 12

// An objectCodec converts Objects to and from their encoding, in buffers that
// it reuses.
type objectCodec struct {
	targets targetCodec
	scratch []uint64
	decoded Objects
}

// edgeOwner returns the address and type that the edges of a row count from, and
// how many it has. Row -1 stands for the continued edges.
func (o *Objects) edgeOwner(row int) (Address, TypeID, int) {
	if row < 0 {
		return 0, 0, int(o.Continued)
	}
	return o.Addresses[row], o.Types[row], int(o.EdgeCounts[row])
}

// unitShift finds the largest power of two that divides every address and size.
func (o *Objects) unitShift() int {
	all := uint64(maxUnit)
	for i, address := range o.Addresses {
		all |= uint64(address) | o.Sizes[i]
	}
	for _, target := range o.Targets {
		all |= uint64(target)
	}
	return bits.TrailingZeros64(all)
}

func unitsBetween(from, to Address, shift int) uint64 {
	return protowire.EncodeZigZag(int64(to-from) >> shift)
}

func (c *objectCodec) encode(w *columnWriter, o *Objects) {
	shift := o.unitShift()
	w.number(unitField, 1<<shift)
	c.scratch = resize(c.scratch, len(o.Addresses))
	var end Address
	for i, address := range o.Addresses {
		c.scratch[i] = unitsBetween(end, address, shift)
		end = address + Address(o.Sizes[i])
	}
	writeColumn(w, addressGapsField, c.scratch)
	for i, size := range o.Sizes {
		c.scratch[i] = size >> shift
	}
	writeColumn(w, sizesField, c.scratch)
	writeColumn(w, typesField, o.Types)
	writeColumn(w, flagsField, o.Flags)
	writeColumn(w, edgeCountsField, o.EdgeCounts)
	w.number(continuedField, uint64(o.Continued))
	c.targets.encode(w, o, shift)
	c.scratch = resize(c.scratch, len(o.Kinds))
	for i, kind := range o.Kinds {
		c.scratch[i] = kindToWire[uint64](kind)
	}
	writeColumn(w, edgeKindsField, c.scratch)
	c.encodeLabels(w, o)
}

func (c *objectCodec) encodeLabels(w *columnWriter, o *Objects) {
	c.scratch = resize(c.scratch, len(o.Labels))
	for row, edge := -1, 0; edge < len(o.Labels); row++ {
		_, _, count := o.edgeOwner(row)
		var before Label
		for _, label := range o.Labels[edge : edge+count] {
			c.scratch[edge], before = zigzag(uint64(label)-uint64(before)), label
			edge++
		}
	}
	writeColumn(w, labelDeltasField, c.scratch)
}

// decode returns a batch that has passed its check, and that is valid until the
// next call.
func (c *objectCodec) decode(fields *columnFields) (Objects, error) {
	o := &c.decoded
	unit := max(fields[unitField].value, 1)
	if unit > 1<<32-1 || fields[continuedField].value > limit.BatchEdges {
		return Objects{}, errors.New("a batch of objects has a unit or a count that is out of range")
	}
	o.Continued = uint32(fields[continuedField].value)
	if err := c.readColumns(fields); err != nil {
		return Objects{}, err
	}
	if err := o.checkShape(); err != nil {
		return Objects{}, err
	}
	if err := firstError(o.decodePlaces(unit), largest(o.Types).check()); err != nil {
		return Objects{}, err
	}
	return *o, firstError(c.decodeLabels(), c.targets.decode(o, fields, unit))
}

// decodePlaces turns the gaps in Addresses and the units in Sizes into bytes.
func (o *Objects) decodePlaces(unit uint64) error {
	addresses, sizes, mostUnits := o.Addresses, o.Sizes[:len(o.Addresses)], limit.ObjectBytes/unit
	var end Address
	for i, gap := range addresses {
		if sizes[i] > mostUnits {
			overflow, size := bits.Mul64(sizes[i], unit)
			if overflow != 0 {
				size = math.MaxUint64
			}
			return checkObjectSize(size)
		}
		address, size := end+Address(unzigzag(uint64(gap))*unit), sizes[i]*unit
		addresses[i], sizes[i], end = address, size, address+Address(size)
	}
	return nil
}

// readColumns leaves differences in Addresses and Targets, units in Sizes, and
// the labels' differences in scratch.
func (c *objectCodec) readColumns(fields *columnFields) error {
	o := &c.decoded
	var errs [8]error
	o.Addresses, errs[0] = readColumn(o.Addresses, fields[addressGapsField], limit.BatchRows)
	o.Sizes, errs[1] = readColumn(o.Sizes, fields[sizesField], limit.BatchRows)
	o.Types, errs[2] = readColumn(o.Types, fields[typesField], limit.BatchRows)
	o.EdgeCounts, errs[3] = readColumn(o.EdgeCounts, fields[edgeCountsField], limit.BatchRows)
	o.Targets, errs[4] = readColumn(o.Targets, fields[targetDeltasField], limit.BatchEdges)

	c.scratch, errs[5] = readColumn(c.scratch, fields[flagsField], limit.BatchRows)
	o.Flags = resize(o.Flags, len(c.scratch))
	for i, flags := range c.scratch {
		o.Flags[i] = Flags(flags)
	}
	c.scratch, errs[6] = readColumn(c.scratch, fields[edgeKindsField], limit.BatchEdges)
	o.Kinds = resize(o.Kinds, len(c.scratch))
	for i, kind := range c.scratch {
		o.Kinds[i] = kindFromWire[EdgeKind](kind)
	}
	c.scratch, errs[7] = readColumn(c.scratch, fields[labelDeltasField], limit.BatchEdges)
	o.Labels = resize(o.Labels, len(c.scratch))
	return firstError(errs[:]...)
}

// decodeLabels adds up the differences in scratch, which start afresh with each object.
func (c *objectCodec) decodeLabels() error {
	o := &c.decoded
	labels, differences := o.Labels, c.scratch[:len(o.Labels)]
	var all Label
	for row, edge := -1, 0; edge < len(labels); row++ {
		_, _, count := o.edgeOwner(row)
		var label Label
		for end := edge + count; edge < end; edge++ {
			label += Label(unzigzag(differences[edge]))
			labels[edge] = label
			all |= label
		}
	}
	if all>>labelTagBits <= limit.Symbols { // so none can name too high a symbol
		return nil
	}
	return checkLabels(labels)
}

// split calls write with parts of the batch that are within the format's limits.
func (o Objects) split(write func(*Objects) error) error {
	for len(o.Addresses) > limit.BatchRows || len(o.Targets) > limit.BatchEdges {
		rows, edges := 0, int(o.Continued)
		for rows < min(len(o.Addresses), limit.BatchRows) && edges < limit.BatchEdges {
			edges += int(o.EdgeCounts[rows])
			rows++
		}
		excess := uint32(max(edges-limit.BatchEdges, 0))
		edges -= int(excess)
		part := Objects{
			Addresses: take(&o.Addresses, rows), Sizes: take(&o.Sizes, rows), Types: take(&o.Types, rows),
			Flags: take(&o.Flags, rows), EdgeCounts: append([]uint32(nil), take(&o.EdgeCounts, rows)...),
			Targets: take(&o.Targets, edges), Kinds: take(&o.Kinds, edges), Labels: take(&o.Labels, edges),
			Continued: o.Continued,
		}
		if o.Continued = excess; rows == 0 {
			part.Continued -= excess
		} else {
			part.EdgeCounts[rows-1] -= excess
		}
		if err := write(&part); err != nil {
			return err
		}
	}
	return write(&o)
}

// take cuts rows from the front of a column, which may be an absent one.
func take[T any](column *[]T, rows int) []T {
	rows = min(rows, len(*column))
	front := (*column)[:rows]
	*column = (*column)[rows:]
	return front
}
