package spur

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// containerClasses are the classes whose instances, and those of their subclasses,
// say nothing of what their contents are for. Small images lack the abstract ones.
var containerClasses = []string{
	"Collection", "Dictionary", "Set", "OrderedCollection", "SharedQueue", "ValueLink", "DoubleLink",
	"LookupKey", "Association", "BlockClosure", "Context", "MethodContext", "MessageSend", "WeakMessageSend",
	"AdditionalMethodState",
}

// role returns what the instances of a class do for the objects that they hold.
func (img *image) role(c *class) snapshot.Role {
	if c.format == compiledCode || c.format == ephemeron || c.named == 0 && c.format != noSlots {
		return snapshot.RoleContainer
	}
	for ancestor := range img.lineage(c.object) {
		if slices.Contains(containerClasses, img.name(img.field(ancestor, img.nameSlot))) {
			return snapshot.RoleContainer
		}
	}
	return snapshot.RoleNone
}

// caption names the method that a context is running, or that a closure was made in.
func (img *image) caption(o object) string {
	const outerContextSlot, closureCodeSlot, methodSlot, closureSlot = 0, 1, 3, 4
	isBlock, context := false, o
	if img.classOf(o).isClosure {
		if code := img.field(o, closureCodeSlot); img.is(code, compiledCode) {
			return "[] in " + img.methodName(code)
		}
		// An older closure has only a place in the method of its outer context.
		isBlock, context = true, img.field(o, outerContextSlot)
	}
	if img.header(context).classIndex() != contextIndex {
		return ""
	}
	code := img.field(context, methodSlot)
	switch {
	case !img.is(code, compiledCode):
		return ""
	case isBlock || img.field(context, closureSlot) != none:
		return "[] in " + img.methodName(code)
	}
	return img.methodName(code)
}
