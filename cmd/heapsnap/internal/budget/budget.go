// Package budget reads the TOML files that hold the limits of heapsnap check.
//
//	library = ["Acme.Native"]
//
//	[max]
//	trapped_bytes = "8 MiB"
//	pinned_objects = [500, "+10%"]
//
//	[[ignore]]
//	where = "site~BufferPool"
//	reason = "The pool is pinned for good."
//
// It walks the syntax tree, because a decoded value has lost its line, and the
// plus sign that makes +0 a limit on growth.
package budget

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/heapsnap/heapsnap/analyze"
)

// Read reads a budget. Its errors start with the name and the line.
func Read(name string, file io.Reader) (analyze.Budget, error) {
	text, err := readText(file)
	if err != nil {
		return analyze.Budget{}, fmt.Errorf("%s: %w", name, err)
	}
	var r reader
	err = r.checkSyntax(text)
	if err == nil {
		err = r.document(text)
	}
	switch {
	case err != nil:
		return analyze.Budget{}, fmt.Errorf("%s:%d: %w", name, r.line, err)
	case len(r.budget.Limits)+len(r.budget.Ignores)+len(r.budget.Library) == 0:
		return analyze.Budget{}, fmt.Errorf("%s: has no limit and no ignore; add a [max] table with a line such as %s", name, exampleLimit)
	}
	return r.budget, nil
}

const exampleLimit = `trapped_bytes = "8 MiB"`

type reader struct {
	parser  unstable.Parser
	line    int // of what is being read
	offset  int // up to which lines are counted
	budget  analyze.Budget
	ignores []ignore
}

// An ignore is an entry that may still lack a part.
type ignore struct {
	analyze.Ignore
	line     int
	hasWhere bool
}

func (r *reader) document(text []byte) error {
	r.line = 1
	r.parser.Reset(text)
	var table []string
	for r.parser.NextExpression() {
		var err error
		if node := r.parser.Expression(); node.Kind == unstable.KeyValue {
			err = r.assign(table, node)
		} else {
			table = r.path(nil, node)
			err = r.openTable(table)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(r.parser.Error(), r.finishIgnores())
}

// path appends a node's dotted key to a path, and moves to its line.
func (r *reader) path(above []string, node *unstable.Node) []string {
	path := append([]string{}, above...)
	for keys := node.Key(); keys.Next(); {
		key := keys.Node()
		if at := int(key.Raw.Offset); at > r.offset {
			r.line += strings.Count(string(r.parser.Data()[r.offset:at]), "\n")
			r.offset = at
		}
		path = append(path, strings.ToLower(strings.TrimSpace(string(key.Data))))
	}
	return path
}

func (r *reader) openTable(path []string) error {
	switch name := strings.Join(path, "."); name {
	case "max":
	case "ignore":
		r.ignores = append(r.ignores, ignore{line: r.line})
	default:
		return fmt.Errorf("there is no table %q; use [max] or [[ignore]]", name)
	}
	return nil
}

func (r *reader) assign(table []string, pair *unstable.Node) error {
	return r.value(r.path(table, pair), pair.Value())
}

func (r *reader) value(path []string, value *unstable.Node) error {
	switch {
	case path[len(path)-1] == "library":
		return r.library(path, value)
	case path[0] != "max" && path[0] != "ignore":
		if _, err := analyze.ParseMetric(path[0]); err == nil {
			return fmt.Errorf("%s is outside any table; put the line [max] above it", path[0])
		}
		return fmt.Errorf("there is no key %q; a budget has library, and the tables [max] and [[ignore]]", path[0])
	case value.Kind == unstable.Array && len(path) > 1 && value.Child() == nil:
		return fmt.Errorf("the list for %s is empty; fill it, or remove the line", path[1])
	case value.Kind == unstable.Array && (len(path) == 1 || path[0] == "max"):
		return r.each(value, func(item *unstable.Node) error { return r.value(path, item) })
	case len(path) == 1 && value.Kind == unstable.InlineTable:
		return cmp.Or(r.openTable(path), r.each(value, func(pair *unstable.Node) error { return r.assign(path, pair) }))
	case path[0] == "max" && len(path) > 1:
		return r.limit(strings.Join(path[1:], "."), value)
	case path[0] == "max":
		return errors.New("max is a table; write [max], and under it lines such as " + exampleLimit)
	case len(path) == 1 || len(r.ignores) == 0:
		return errors.New(`ignore is a list of tables; write [[ignore]], and under it where = "..." and reason = "..."`)
	}
	return r.ignores[len(r.ignores)-1].set(strings.Join(path[1:], "."), value)
}

func (r *reader) each(list *unstable.Node, read func(*unstable.Node) error) error {
	for items := list.Children(); items.Next(); {
		if err := read(items.Node()); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) library(path []string, value *unstable.Node) error {
	switch {
	case len(path) > 1:
		return errors.New("library is inside a table; move the line to the top of the file")
	case value.Kind == unstable.Array:
		return r.each(value, func(item *unstable.Node) error { return r.library(path, item) })
	case value.Kind != unstable.String || strings.TrimSpace(string(value.Data)) == "":
		return errors.New(`library is the start of a name in quotes, or a list of those, such as library = ["Acme.Native"]`)
	}
	r.budget.Library = append(r.budget.Library, strings.TrimSpace(string(value.Data)))
	return nil
}

func (r *reader) limit(name string, value *unstable.Node) error {
	metric, err := analyze.ParseMetric(name)
	if err != nil {
		return err
	}
	limit, err := analyze.ParseLimit(metric, string(value.Data))
	r.budget.Limits = append(r.budget.Limits, limit)
	return err
}

func (i *ignore) set(key string, value *unstable.Node) (err error) {
	switch {
	case key != "where" && key != "reason":
		return fmt.Errorf("an ignore has no key %q; use where and reason, and put limits under [max]", key)
	case value.Kind != unstable.String:
		return fmt.Errorf("%s must be one text in quotes", key)
	case key == "where":
		i.Where, err = analyze.ParseSelector(string(value.Data))
		i.hasWhere = true
	default:
		i.Reason = strings.Join(strings.Fields(string(value.Data)), " ")
	}
	return err
}

func (r *reader) finishIgnores() error {
	for _, i := range r.ignores {
		r.line = i.line
		switch {
		case !i.hasWhere:
			return errors.New(`this ignore does not say which pins; add a selector, such as where = "site~BufferPool"`)
		case i.Reason == "":
			return errors.New(`this ignore has no reason; add reason = "..." to say why these pins are fine`)
		}
		r.budget.Ignores = append(r.budget.Ignores, i.Ignore)
	}
	return nil
}
