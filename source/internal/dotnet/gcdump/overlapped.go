package gcdump

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// withBuffers follows the handles of overlapped operations. Before .NET 8 such a handle
// leads to an OverlappedData, and pins the buffers of that object. CoreCLR lets the object
// itself move. .NET Framework, which only the walker reads, does not.
func (s *sender) withBuffers(pins []pinEdge) []pinEdge {
	isOperation := func(pin pinEdge) bool {
		return pin.kind == snapshot.PinHandle && s.typeOf(pin.target).name == "System.Threading.OverlappedData"
	}
	if !slices.ContainsFunc(pins, isOperation) {
		return pins
	}
	seen := make(map[node]bool) // the walker may list a buffer too
	for _, pin := range pins {
		seen[pin.target] = !isOperation(pin)
	}
	var all []pinEdge
	for _, pin := range pins {
		if !isOperation(pin) || s.walked {
			all = append(all, pin)
		} else {
			s.out.Root(snapshot.Root{Object: s.address(pin.target), Kind: snapshot.OwnerHandle, Name: s.out.Symbol("overlapped I/O")})
		}
		if isOperation(pin) && !seen[pin.target] {
			seen[pin.target] = true
			all = s.appendBuffers(all, pin.target, seen)
		}
	}
	return all
}

// appendBuffers pins the arrays that an operation refers to, directly or through an Object[].
func (s *sender) appendBuffers(pins []pinEdge, operation node, seen map[node]bool) []pinEdge {
	for target := range s.targets(operation) {
		if seen[target] || !strings.HasSuffix(s.typeOf(target).name, "[]") {
			continue
		}
		buffers := []node{target}
		if s.typeOf(target).name == "System.Object[]" {
			seen[target], buffers = true, slices.Collect(s.targets(target))
		}
		for _, buffer := range buffers {
			if !seen[buffer] && s.kind(buffer) == object {
				seen[buffer], pins = true, append(pins, pinEdge{buffer, snapshot.PinHandle})
			}
		}
	}
	return pins
}
