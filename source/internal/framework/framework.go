// Package framework marks the types and frames of .NET and Mono: which belong to
// the runtime's own libraries, and what role a type has.
//
// The module that defines a name decides whose it is. Where a capture does not tell
// the module, the namespace does. Roles go by name, in families where possible, so
// that a new release of the framework seldom needs a new entry.
package framework

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Home says whose module defines a type or a method.
type Home uint8

// The homes.
const (
	Unknown     Home = iota // the name must tell
	Application             // the program, or a library that it chose
	Libraries               // the runtime's own
)

var (
	// families are the namespaces of the framework, and its assemblies too.
	families = []string{
		"System", "Microsoft.AspNetCore", "Microsoft.Extensions", "Microsoft.Win32", "Microsoft.CSharp",
		"Microsoft.VisualBasic", "Microsoft.Net.Http", "Microsoft.JSInterop", "mscorlib", "netstandard",
	}
	// privateFamilies hold the libraries' helpers. Mono names two classes by their keywords.
	privateFamilies = []string{"Interop.Sys", "Internal.Runtime", "Internal.Win32", "Mono", "object", "string"}

	sharedFolders = []string{
		"/shared/microsoft.netcore.app/", "/shared/microsoft.aspnetcore.app/", "/shared/microsoft.windowsdesktop.app/",
		"/lib/mono/",
	}
	// keyTokens stand for the keys with which the framework's assemblies are signed.
	keyTokens = []string{
		"7cec85d7bea7798e", "b03f5f7f11d50a3a", "cc7b13ffcd2ddd51", "b77a5c561934e089", "adb9793829ddae60", "31bf3856ad364e35",
	}
)

// OfModule tells whose a module is, from its path and the name of its assembly.
// Either may be empty. The framework's modules lie in its shared folder, unless
// the program carries them; then their names tell. A name in full, with its
// PublicKeyToken, also shows up a program that only borrows such a name.
func OfModule(path, assembly string) Home {
	path = strings.ReplaceAll(path, `\`, "/")
	lowerPath := strings.ToLower(path)
	if slices.ContainsFunc(sharedFolders, func(folder string) bool { return strings.Contains(lowerPath, folder) }) {
		return Libraries
	}
	name, _, _ := strings.Cut(assembly, ",")
	if name == "" {
		name = strings.TrimSuffix(path[strings.LastIndex(path, "/")+1:], ".dll")
	}
	_, token, hasToken := strings.Cut(assembly, "PublicKeyToken=")
	switch {
	case name == "":
		return Unknown
	case hasToken && !hasAnyPrefix(token, keyTokens...), strings.HasSuffix(name, ".exe"), !inAny(name, families):
		return Application
	}
	return Libraries
}

// Type returns a type's definition, without an ID. The name is that of .NET's
// events, of its metadata or of Mono.
func Type(name string, home Home) snapshot.Type {
	typ := snapshot.Type{Name: name}
	d := definitionOf(name)
	switch {
	case d.array:
		typ.Framework, typ.Role = true, snapshot.RoleContainer
		return typ
	case home == Unknown:
		typ.Framework = inFramework(d.name) || d.isKnownNested()
	default:
		typ.Framework = home == Libraries
	}
	if d.generated {
		typ.Role = snapshot.RoleContainer
	} else if typ.Framework {
		typ.Role = d.role()
	}
	return typ
}

// Frame returns the symbol of a method, or of a static field whose name starts with
// its type. It has no ID.
func Frame(name string, home Home) snapshot.Symbol {
	method, wrapped := name, strings.HasPrefix(name, "(wrapper ")
	if wrapped {
		_, method, _ = strings.Cut(name, ") ")
	}
	// The runtime makes these up, whichever module it puts them in.
	madeUp := hasAnyPrefix(name, "dynamicClass.", "(wrapper runtime-invoke) ")
	return snapshot.Symbol{
		Text:      name,
		Framework: madeUp || home == Libraries || home == Unknown && inFramework(method) && strings.Contains(method, "."),
		Plumbing:  wrapped || isPlumbing(method),
	}
}

// pinners are the types whose methods only pin on their caller's behalf.
var pinners = []string{
	"System.Runtime.InteropServices.GCHandle", "System.Runtime.InteropServices.PinnedGCHandle",
	"System.Threading.Overlapped", "System.Threading.OverlappedData", "System.Threading.PreAllocatedOverlapped",
	"System.Threading.ThreadPoolBoundHandle", "System.Threading.ThreadPoolBoundHandleOverlapped",
	"System.Threading.Win32ThreadPoolNativeOverlapped",
}

func isPlumbing(method string) bool {
	pinsMemory := hasAnyPrefix(method, "System.Memory`1", "System.ReadOnlyMemory`1") && strings.HasSuffix(method, ".Pin")
	return pinsMemory || inAny(method, pinners) || strings.HasPrefix(method, "dynamicClass.IL_STUB_")
}

func inFramework(name string) bool {
	// Many programs have a class called Interop, but few nest their imports in it.
	return inAny(name, families) || inAny(name, privateFamilies) || strings.HasPrefix(name, "Interop+")
}

// inAny reports whether a name is one of some namespaces or types, or lies within one.
func inAny(name string, scopes []string) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool {
		rest, found := strings.CutPrefix(name, scope)
		return found && (rest == "" || strings.ContainsAny(rest[:1], ".+`"))
	})
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
