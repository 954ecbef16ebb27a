package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/heapsnap/heapsnap/internal/limit"
)

var errColumnLengths = errors.New("the columns of a batch differ in length")

// check says why a record may not be in a file, whatever its place there. Sinks
// rely on what it checks.
func check(record Record) error {
	switch r := record.(type) {
	case Origin:
		return r.check()
	case Note:
		return checkText(r.Text)
	case Loss:
		return checkText(r.Text)
	case Space:
		return firstError(checkDefined("space", r.ID, limit.Spaces), checkText(r.Name))
	case SnapshotStart:
		return checkText(r.Label)
	case SnapshotEnd:
		return checkText(r.Incomplete)
	case Objects:
		return r.check()
	case Events:
		return r.check()
	case Types:
		return checkRows(r)
	case Symbols:
		return checkRows(r)
	case Stacks:
		return checkRows(r)
	case Threads:
		return checkRows(r)
	case Blocks:
		return checkRows(r)
	case Links:
		return checkRows(r)
	case Roots:
		return checkRows(r)
	case Pins:
		return checkRows(r)
	case Annotations:
		return checkRows(r)
	case Figures:
		return checkRows(r)
	case Problems:
		return checkRows(r)
	case Remembered:
		return nil
	}
	return fmt.Errorf("a %T is not a record", record)
}

func checkRows[T interface{ check() error }](rows []T) error {
	for _, row := range rows {
		if err := row.check(); err != nil {
			return err
		}
	}
	return nil
}

func (o Origin) check() error {
	// Beyond these years a time has no RFC 3339 form.
	if year := o.Started.UTC().Year(); year < 0 || year > 9999 {
		return fmt.Errorf("the recording starts in the year %d", year)
	}
	return checkText(o.Runtime, o.Version, o.Details, o.OS, o.Arch, o.CommandLine, o.Ending.Signal)
}

func (t Type) check() error {
	return firstError(checkDefined("type", t.ID, limit.Types), checkText(t.Name))
}

func (s Symbol) check() error {
	return firstError(checkDefined("symbol", s.ID, limit.Symbols), checkText(s.Text, s.File))
}

func (s Stack) check() error {
	return firstError(
		checkDefined("stack", s.ID, limit.Stacks),
		atMost("the depth of a stack", uint64(len(s.Frames)), limit.StackDepth),
		largest(s.Frames).check(),
	)
}

func (b Block) check() error {
	return firstError(b.Space.check(), atMost("the size of a block", max(b.Reserved, b.Used, b.Committed), limit.ObjectBytes))
}

func (a Annotation) check() error {
	return firstError(
		checkText(a.Name, a.Caption, a.Preview),
		atMost("the length of a preview", uint64(utf8.RuneCountInString(a.Preview)), limit.PreviewRunes),
	)
}

func (t Thread) check() error    { return checkText(t.Name) }
func (l Link) check() error      { return l.Label.symbol().check() }
func (r Root) check() error      { return r.Name.check() }
func (p Pin) check() error       { return firstError(p.Stack.check(), p.Awaiter.check()) }
func (f Figure) check() error    { return f.Space.check() }
func (p Problem) check() error   { return checkText(p.Kind, p.Text) }
func (id TypeID) check() error   { return atMost("a type id", id, limit.Types) }
func (id SymbolID) check() error { return atMost("a symbol id", id, limit.Symbols) }
func (id StackID) check() error  { return atMost("a stack id", id, limit.Stacks) }
func (id SpaceID) check() error  { return atMost("a space id", id, limit.Spaces) }

func (l Label) symbol() SymbolID {
	if name, ok := l.Field(); ok {
		return name
	}
	return 0
}

func (e Events) check() error {
	var stack StackID
	var name SymbolID
	var space SpaceID
	for i := range e {
		stack, name, space = max(stack, e[i].Stack), max(name, e[i].Name), max(space, e[i].Space)
	}
	return firstError(stack.check(), name.check(), space.check())
}

func (o *Objects) check() error {
	return firstError(o.checkShape(), checkObjectSize(largest(o.Sizes)), largest(o.Types).check(), checkLabels(o.Labels))
}

// checkShape checks that the columns fit together.
func (o *Objects) checkShape() error {
	rows, edges := len(o.Addresses), len(o.Targets)
	if len(o.Sizes) != rows || len(o.Types) != rows || len(o.EdgeCounts) != rows || !optionalColumn(len(o.Flags), rows) ||
		!optionalColumn(len(o.Kinds), edges) || !optionalColumn(len(o.Labels), edges) {
		return errColumnLengths
	}
	counted := uint64(o.Continued)
	for _, count := range o.EdgeCounts {
		counted += uint64(count)
	}
	if counted != uint64(edges) {
		return fmt.Errorf("a batch of objects counts %d edges but holds %d", counted, edges)
	}
	return nil
}

func checkObjectSize(size uint64) error {
	return atMost("the size of an object", size, limit.ObjectBytes)
}

func checkLabels(labels []Label) error {
	var name SymbolID
	for _, label := range labels {
		name = max(name, label.symbol())
	}
	return name.check()
}

func optionalColumn(length, rows int) bool { return length == 0 || length == rows }

func largest[T unsigned](column []T) (most T) {
	for _, value := range column {
		most = max(most, value)
	}
	return most
}

func checkText(texts ...string) error {
	for _, text := range texts {
		if len(text) > limit.NameBytes {
			return overLimit("the length of a name", uint64(len(text)), limit.NameBytes)
		}
		if !utf8.ValidString(text) {
			return fmt.Errorf("the text %.40q is not UTF-8", text)
		}
	}
	return nil
}

func checkDefined[T unsigned](what string, id, most T) error {
	if id == 0 || id > most {
		return fmt.Errorf("a %s is defined with the id %d, outside the limits of 1 and %d", what, id, most)
	}
	return nil
}

func atMost[T unsigned](what string, value, most T) error {
	if value > most {
		return overLimit(what, uint64(value), uint64(most))
	}
	return nil
}

func overLimit(what string, value, most uint64) error {
	return fmt.Errorf("%s is %d, over the limit of %d", what, value, most)
}

func firstError(errs ...error) error { return cmp.Or(errs...) }
