package snapshot

import (
	"errors"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// Edges' targets are most of a file. Each is stored as a small distance from a
// base that the reader knows too. These are the values of Objects.target_bases.
const (
	baseSource  = iota // the edge's own object
	baseSlot           // where this field of this type pointed last
	baseFar            // the next of far_targets, which keeps noise out of the other columns
	baseEarlier        // the target of the edge before; each value above, of one more before
)

const (
	oneByte  = 1 << 7 // varints below these take so many bytes
	twoBytes = 1 << 14
)

// A targetCodec converts the targets of a batch, in buffers that it reuses.
type targetCodec struct {
	slots       [4096]Address
	lastInPage  [1024]int32 // an edge, by a hash of its target's page
	deltas, far []uint64
	bases       []uint32
}

func (c *targetCodec) slot(typ TypeID, position int) *Address {
	return &c.slots[(8*uint(typ)+uint(min(position, 7)))%uint(len(c.slots))]
}

func (c *targetCodec) encode(w *columnWriter, o *Objects, shift int) {
	clear(c.slots[:])
	clear(c.lastInPage[:])
	c.deltas, c.bases, c.far = resize(c.deltas, len(o.Targets)), resize(c.bases, len(o.Targets)), c.far[:0]
	for row, edge := -1, 0; edge < len(o.Targets); row++ {
		source, typ, count := o.edgeOwner(row)
		for position := range count {
			target, slot := o.Targets[edge], c.slot(typ, position)
			delta, base := unitsBetween(source, target, shift), baseSource
			if fromSlot := unitsBetween(*slot, target, shift); fromSlot < delta {
				delta, base = fromSlot, baseSlot
			}
			// Allocators fill several blocks side by side, such as one for each size.
			neighbour := &c.lastInPage[int(target>>12)&(len(c.lastInPage)-1)]
			if back := edge - int(*neighbour); delta >= oneByte && back > 0 && baseEarlier+back <= oneByte {
				if fromEarlier := unitsBetween(o.Targets[*neighbour], target, shift); fromEarlier < min(delta, oneByte) {
					delta, base = fromEarlier, baseEarlier+back-1
				}
			}
			if delta >= twoBytes {
				delta, base, c.far = 0, baseFar, append(c.far, uint64(target)>>shift)
			}
			c.deltas[edge], c.bases[edge] = delta, uint32(base)
			*slot, *neighbour = target, int32(edge)
			edge++
		}
	}
	writeColumn(w, targetDeltasField, c.deltas)
	writeOptionalColumn(w, targetBasesField, c.bases)
	c.writeFar(w)
}

// writeFar groups the addresses' bytes by their place. The high ones then
// compress, and the low ones cost no more than they hold.
func (c *targetCodec) writeFar(w *columnWriter) {
	w.packed = resize(w.packed, 8*len(c.far))
	for i, units := range c.far {
		for place := range 8 {
			w.packed[place*len(c.far)+i] = byte(units >> (8 * place))
		}
	}
	w.writePacked(farTargetsField)
}

func (c *targetCodec) readFar(planes []byte) {
	c.far = resize(c.far, len(planes)/8)
	clear(c.far)
	for place := range 8 {
		for i, b := range planes[place*len(c.far):][:len(c.far)] {
			c.far[i] |= uint64(b) << (8 * place)
		}
	}
}

// decode turns the distances in o.Targets into addresses.
func (c *targetCodec) decode(o *Objects, fields *columnFields, unit uint64) error {
	var err error
	c.bases, err = readColumn(c.bases, fields[targetBasesField], limit.BatchEdges)
	if err := firstError(err, c.checkBases(len(o.Targets), len(fields[farTargetsField].bytes))); err != nil {
		return err
	}
	c.readFar(fields[farTargetsField].bytes)
	clear(c.slots[:])
	targets, bases, far := o.Targets, c.bases, c.far
	for row, edge := -1, 0; edge < len(targets); row++ {
		source, typ, count := o.edgeOwner(row)
		for position := range count {
			base, slot := source, c.slot(typ, position)
			switch {
			case edge >= len(bases) || bases[edge] == baseSource:
			case bases[edge] == baseSlot:
				base = *slot
			case bases[edge] == baseFar:
				base, far = Address(far[0]*unit), far[1:]
			default:
				base = targets[edge-1-int(bases[edge]-baseEarlier)]
			}
			*slot = base + Address(unzigzag(uint64(targets[edge]))*unit)
			targets[edge] = *slot
			edge++
		}
	}
	return nil
}

func (c *targetCodec) checkBases(edges, farBytes int) error {
	far := 0
	for edge, base := range c.bases {
		if base == baseFar {
			far++
		}
		if base >= baseEarlier+uint32(edge) {
			return errors.New("an edge counts from one before its batch")
		}
	}
	if 8*far != farBytes || !optionalColumn(len(c.bases), edges) {
		return errColumnLengths
	}
	return nil
}
