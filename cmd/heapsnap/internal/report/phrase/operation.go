package phrase

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Operation is a table's cell on the I/O that a buffer is pinned for.
func Operation(op analyze.Operation) string {
	return strings.ReplaceAll(op.Kind, "-", " ") + awaitedBy(op)
}

func awaitedBy(op analyze.Operation) string {
	if op.AwaitedBy == nil {
		return ""
	}
	return ", awaited by " + spelling.Method(*op.AwaitedBy)
}

// pendingSentence says what I/O a finding's pins are for.
func pendingSentence(f analyze.Finding) string {
	if f.Operation == nil {
		return fmt.Sprintf("%s pinned for I/O that is still pending (%s).", Verb(f.Objects, "It is", "They are"), spelling.Type(f.PendingIO))
	}
	subject := Verb(f.Objects, "It is", "They are")
	if f.OperationPins < f.Pins {
		subject = "Most are"
	}
	one, many := f.Operation.Kind, f.Operation.Kind+"s"
	if one == snapshot.OperationReadOrWrite.String() {
		one, many = "read or write", "reads or writes"
	}
	operations := Verb(f.OperationPins, "a pending "+one, "pending "+many)
	return subject + " pinned for " + operations + awaitedBy(*f.Operation) + "."
}
