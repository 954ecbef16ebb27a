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

// readFar turns what writeFar wrote into addresses.
func (c *targetCodec) readFar(planes []byte, unit uint64) {
	n := len(planes) / 8
	far := resize(c.far, n)
	plane := func(place int) []byte { return planes[place*n:][:n] }
	p0, p1, p2, p3, p4, p5, p6, p7 := plane(0), plane(1), plane(2), plane(3), plane(4), plane(5), plane(6), plane(7)
	for i := range far {
		far[i] = unit * (uint64(p0[i]) | uint64(p1[i])<<8 | uint64(p2[i])<<16 | uint64(p3[i])<<24 |
			uint64(p4[i])<<32 | uint64(p5[i])<<40 | uint64(p6[i])<<48 | uint64(p7[i])<<56)
	}
	c.far = far
}

// decode turns the distances in o.Targets into addresses.
func (c *targetCodec) decode(o *Objects, fields *columnFields, unit uint64) (err error) {
	if c.bases, err = readColumn(c.bases, fields[targetBasesField], limit.BatchEdges); err != nil {
		return err
	}
	planes := fields[farTargetsField].bytes
	if len(planes)%8 != 0 || len(planes)/8 > len(o.Targets) || !optionalColumn(len(c.bases), len(o.Targets)) {
		return errColumnLengths
	}
	if len(c.bases) == 0 {
		c.bases = resize(c.bases, len(o.Targets))
		clear(c.bases)
	}
	c.readFar(planes, unit)
	clear(c.slots[:])
	targets, bases, far := o.Targets, c.bases[:len(o.Targets)], 0
	for row, edge := -1, 0; edge < len(targets); row++ {
		source, typ, count := o.edgeOwner(row)
		for position := range count {
			base, slot := source, c.slot(typ, position)
			switch which := bases[edge]; {
			case which == baseSource:
			case which == baseSlot:
				base = *slot
			case which == baseFar:
				if far == len(c.far) {
					return errColumnLengths
				}
				base = Address(c.far[far])
				far++
			case which-baseEarlier < uint32(edge):
				base = targets[edge-1-int(which-baseEarlier)]
			default:
				return errors.New("an edge counts from one before its batch")
			}
			target := base + Address(unzigzag(uint64(targets[edge]))*unit)
			*slot, targets[edge] = target, target
			edge++
		}
	}
	if far < len(c.far) {
		return errColumnLengths
	}
	return nil
}
