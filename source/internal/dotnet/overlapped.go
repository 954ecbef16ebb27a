package dotnet

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Before .NET 8, an overlapped operation has an async-pinned handle to its
// OverlappedData. The handle keeps that object alive and lets it move. What it pins is
// the operation's buffer, or each buffer in an Object[]. The runtime tells of those in
// two ways:
//
//   - After the handle's own event comes one for the buffer, or one for the array and
//     one for each element. They give the OverlappedData in the place of a handle.
//   - A walk gives only the OverlappedData, as if it were pinned. The buffer or the
//     array is its last reference.

const overlappedDataType = "System.Threading.OverlappedData"

// An operation is the async-pinned handle that a thread has set last.
type operation struct {
	handle uint64
	data   snapshot.Address
	events int // that have followed
}

// bufferSet takes a handle event that follows an operation's own, and reports whether it was one.
func (t *Translator) bufferSet(data uint64, buffer snapshot.Address, stack []byte) bool {
	op := t.handles.operations[t.thread]
	if op == nil || uint64(op.data) != data {
		return false
	}
	op.events++
	if op.events == 2 { // so the first was the array, which is not pinned
		t.releaseBuffers(op.handle)
	}
	key := pinKey{op.handle, buffer}
	if _, open := t.handles.open[key]; buffer != 0 && !open {
		t.pin(key, snapshot.Pin{Object: buffer, Handle: op.handle, Timing: snapshot.StartExact, Since: t.now, Stack: t.stack(stack), Thread: t.thread}, 0)
	}
	return true
}

func (t *Translator) releaseBuffers(handle uint64) {
	for _, buffer := range t.handles.buffers[handle] {
		t.unpin(pinKey{handle, buffer}, 0)
	}
	delete(t.handles.buffers, handle)
}

// An operationGraph keeps what a walk needs to find the buffers at its end. Roots come
// last, and types are often named late, so it keeps whatever may turn out to be an
// OverlappedData or an Object[].
type operationGraph struct {
	referring []snapshot.Address // every object that has a reference
	kept      []keptObject
	targets   []snapshot.Address // of the kept objects, in turn
}

type keptObject struct {
	address snapshot.Address
	typ     *typeInfo
	end     int // of its targets
}

// consider reports whether the caller should add an object's targets.
func (g *operationGraph) consider(n *node, pointerSize int) bool {
	g.referring = append(g.referring, n.address)
	// Both have a word beside the header and the references: a length, or native data.
	if name := n.typ.name; name != "" && name != overlappedDataType && name != objectArrayType || n.size < (3+n.edges)*uint64(pointerSize) {
		return false
	}
	g.kept = append(g.kept, keptObject{n.address, n.typ, len(g.targets) + int(n.edges)})
	return true
}

// find returns the references of those wanted objects that have a type.
func (g *operationGraph) find(typeName string, wanted map[snapshot.Address]bool) map[snapshot.Address][]snapshot.Address {
	found, start := make(map[snapshot.Address][]snapshot.Address), 0
	for _, object := range g.kept {
		if object.typ.name == typeName && wanted[object.address] {
			found[object.address] = g.targets[start:object.end]
		}
		start = object.end
	}
	return found
}

// buffers returns what is pinned for each root that leads to an OverlappedData.
func (g *operationGraph) buffers(roots []handleRoot) map[snapshot.Address][]snapshot.Address {
	held, lastTargets := make(map[snapshot.Address]bool), make(map[snapshot.Address]bool)
	for _, root := range roots {
		held[root.object] = true
	}
	operations := g.find(overlappedDataType, held)
	if len(operations) == 0 {
		return nil
	}
	for _, targets := range operations {
		lastTargets[targets[len(targets)-1]] = true
	}
	arrays := g.find(objectArrayType, lastTargets)
	slices.Sort(g.referring)
	for data, targets := range operations {
		last := targets[len(targets)-1]
		// Only an object without references can be pinned. An operation that has no
		// buffer ends on its Overlapped, which refers back to it.
		if _, refers := slices.BinarySearch(g.referring, last); refers {
			operations[data] = slices.Compact(slices.Sorted(slices.Values(arrays[last])))
		} else {
			operations[data] = []snapshot.Address{last}
		}
	}
	return operations
}

// resolveOperations replaces each root that leads to an OverlappedData by the pins of
// its buffers, and a root that does not pin.
func (t *Translator) resolveOperations(w *walk) {
	operations := w.operations.buffers(w.roots.handlePins)
	w.operations = operationGraph{}
	if len(operations) == 0 {
		return
	}
	var pins []handleRoot
	for _, root := range w.roots.handlePins {
		buffers, isOperation := operations[root.object]
		if !isOperation {
			pins = append(pins, root)
			continue
		}
		t.out.Root(snapshot.Root{Object: root.object, Kind: snapshot.OwnerHandle, Name: t.out.Symbol("overlapped I/O")})
		for _, buffer := range buffers {
			pins = append(pins, handleRoot{pinKey{root.handle, buffer}, buffer})
		}
	}
	w.roots.handlePins = pins
}
