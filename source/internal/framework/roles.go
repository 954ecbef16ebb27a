package framework

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A definition is what a type's name says apart from its generic arguments.
type definition struct {
	name string // such as System.Collections.Generic.List`1
	own  string // such as List

	array     bool
	generated bool // by a compiler: a closure, a state machine, an anonymous type
	// bare means that there is no namespace. .NET's events name nested types so.
	bare bool
	// inGeneric means that it has generic arguments, but only those of an enclosing type.
	inGeneric bool
}

func definitionOf(name string) definition {
	d := definition{name: name, array: strings.HasSuffix(name, "[]") || strings.HasSuffix(name, ",]") || strings.HasSuffix(name, "[*]")}
	if cut := strings.IndexAny(name, "[<"); cut >= 0 {
		d.name = name[:cut]
		// C# starts the names that it generates with a bracket.
		d.generated = name[cut] == '<' && (cut == 0 || strings.ContainsAny(name[cut-1:cut], ".+")) && !isFileLocal(name[cut:])
	}
	d.generated = d.generated || strings.ContainsAny(d.name, "@$") // as F# and Visual Basic mark theirs
	own, _, hasArity := strings.Cut(d.name[strings.LastIndexAny(d.name, ".+")+1:], "`")
	d.own, d.bare, d.inGeneric = own, !strings.ContainsAny(d.name, ".+"), !hasArity && d.name != name
	return d
}

// isFileLocal recognises <File>F0123ABC__Name, a type that the programmer did write.
func isFileLocal(name string) bool {
	_, rest, _ := strings.Cut(name, ">")
	return strings.HasPrefix(rest, "F") && !strings.ContainsAny(rest, "<>")
}

var (
	// The endings of names, within the framework.
	poolEndings      = []string{"MemoryPool", "ArrayPool", "PinnableBufferCache"}
	pendingIOEndings = []string{
		"Overlapped", "OverlappedData", "OverlappedValueTaskSource", "OverlappedAsyncResult", "PipeValueTaskSource",
		"SocketAsyncEventArgs", "SocketAwaitableEventArgs", "SocketReceiver", "SocketSender", "SocketAsyncResult",
		"ReceiveOperation", "SendOperation", "AcceptOperation", "ConnectOperation", "IOSelectorJob", "FileStreamAsyncResult",
	}
	containerEndings = []string{
		"StateMachineBox", "AsyncLocalValueMap", "ContingentProperties", "DelayPromise", "DelayPromiseWithCancellation",
		"CallbackNode", "WorkStealingQueue",
	}

	// containerScopes hold containers only.
	containerScopes = []string{
		"System.Collections", "System.Threading.Tasks", "System.Threading.Channels", "System.Runtime.CompilerServices",
		"System.Tuple", "System.ValueTuple", "System.Nullable", "System.Lazy", "System.WeakReference",
		"System.Memory", "System.ReadOnlyMemory", "System.ArraySegment", "System.Buffers.MemoryHandle",
		"System.Buffers.ReadOnlySequence", "System.Buffers.SharedArrayPoolPartitions", "System.Runtime.InteropServices.GCHandle",
		"System.Action", "System.Func", "System.Predicate", "System.EventHandler", "System.Threading.ThreadStart",
		"System.Threading.ParameterizedThreadStart", "System.Threading.ExecutionContext", "System.Threading.AsyncLocal",
		"System.Threading.ThreadLocal", "System.Buffers.MemoryPoolBlock", "Microsoft.AspNetCore.MemoryPoolBlock",
	}
	delegateEndings = []string{"Callback", "Delegate", "EventHandler"}
	// insides are nested in the generic collections, and in the pools of arrays.
	insides = []string{
		"Entry", "Node", "VolatileNode", "Tables", "Slot", "Bucket", "Container", "LinkedSlot", "Partition", "Partitions",
		"LockedStack", "PerCoreLockedStacks",
	}
	// otherNested lie on many paths in a service, though they have no role.
	otherNested = []string{"Registrations", "DefaultPipeReader", "DefaultPipeWriter", "ServiceAccessor", "RuntimeTypeCache"}
)

// role is that of a framework's type.
func (d definition) role() snapshot.Role {
	switch {
	case d.endsInAny(poolEndings):
		return snapshot.RolePool
	case d.endsInAny(pendingIOEndings):
		return snapshot.RolePendingIO
	case inAny(d.name, containerScopes), d.endsInAny(containerEndings), d.endsInAny(delegateEndings),
		slices.Contains(insides, d.own):
		return snapshot.RoleContainer
	}
	return snapshot.RoleNone
}

// isKnownNested recognises the framework's nested types where only a bare name is
// given. A program may have a type of the same name, so common words count only
// inside a generic type.
func (d definition) isKnownNested() bool {
	if !d.bare {
		return false
	}
	return d.inGeneric && slices.Contains(insides, d.own) || slices.Contains(otherNested, d.own) || d.endsInAny(containerEndings) ||
		d.own == "AwaitableSocketAsyncEventArgs" || d.own == "OverlappedValueTaskSource" || d.isSocketOperation()
}

func (d definition) isSocketOperation() bool {
	return d.own == "AcceptOperation" || d.own == "ConnectOperation" || strings.HasPrefix(d.own, "Buffer") && d.endsInAny(pendingIOEndings)
}

func (d definition) endsInAny(endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(d.own, ending) })
}
