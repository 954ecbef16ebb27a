// Package spelling turns the names that .NET and Mono give to types, methods and
// fields into those that the programmer wrote.
//
// It goes by a name's syntax alone, so it needs no word of the runtime. A name in
// any other syntax, such as Smalltalk's, comes back as it is. Several names may
// have one spelling: two lambdas of a method, or a generic method for two types.
package spelling

import "strings"

// Type spells a type. It keeps its own namespace, and its arguments lose theirs.
//
//	System.Collections.Generic.List`1[Chat.Connection]  System.Collections.Generic.List<Connection>
//	Shop.Cache+Entry                                    Shop.Cache.Entry
//	Shop.Cart+<PayAsync>d__3                            state machine of Shop.Cart.PayAsync
func Type(name string) string {
	parsed, ok := parse(name)
	if !ok {
		return name
	}
	return bounded(name, spellType(parsed))
}

// BareType spells a type without its namespace, for a narrow column.
func BareType(name string) string {
	parsed, ok := parse(name)
	if !ok {
		return name
	}
	if machine, ok := boxedStateMachine(parsed); ok {
		parsed.parts = machine.parts
	}
	return bounded(name, spellArgument(parsed))
}

// IsStateMachine reports whether a type is that of an async call in progress.
func IsStateMachine(name string) bool {
	parsed, ok := parse(name)
	if !ok {
		return false
	}
	_, boxed := boxedStateMachine(parsed)
	return boxed || last(parsed.parts).isStateMachine()
}

// IsClosure reports whether a type holds the variables that a lambda has captured.
func IsClosure(name string) bool {
	parsed, ok := parse(name)
	return ok && last(parsed.parts).isClosure()
}

// Method spells a method. A generic type is shown as it was declared.
//
//	Shop.Uploader`1+<SendAsync>d__0[System.__Canon].MoveNext  Shop.Uploader<T>.SendAsync
//	Program+<>c.<Main>b__0_0                                  lambda in Program.Main
//	Acme.PinnedBuffer..ctor                                   Acme.PinnedBuffer constructor
func Method(name string) string {
	m, ok := parseMethod(name)
	if !ok {
		return name
	}
	return bounded(name, m.String())
}

// DeclaringType spells the type in which the programmer wrote a method, as [Method]
// shows it. It also understands Smalltalk's Class>>selector. It returns "" if the
// name holds no type.
func DeclaringType(method string) string {
	if m, ok := parseMethod(method); ok {
		return bounded(method, m.declaringType())
	}
	class, _, found := strings.Cut(strings.TrimPrefix(method, "[] in "), ">>")
	if !found || strings.Contains(class, "<") {
		return ""
	}
	return strings.TrimSpace(class)
}

// Field spells a field, which may follow its type or the struct fields that hold it.
//
//	<Buffer>k__BackingField  Buffer
//	<chunk>5__2              chunk
//	<>4__this                this
func Field(name string) string {
	parsed, ok := parse(strings.ReplaceAll(name, "CS$<", "<"))
	if !ok {
		return name
	}
	return bounded(name, spellField(parsed))
}

// bounded refuses a spelling that has swollen, as only that of a hostile name does.
func bounded(name, spelled string) string {
	if len(spelled) > 2*len(name)+200 {
		return name
	}
	return spelled
}
