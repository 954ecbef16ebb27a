package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A dumpLine writes rows of keys and values, as "kind key=value" or as JSON.
// Text leaves out what is not known, where JSON has null. Markdown is the text
// in a fence, which no line can close since each starts with its kind.
type dumpLine struct {
	out     Output
	json    bool
	pending []byte
	started bool
	err     error
}

func newDumpLine(out Output) dumpLine { return dumpLine{out: out, json: out.Format == JSON} }

func (l *dumpLine) put(texts ...string) {
	for _, text := range texts {
		l.pending = append(l.pending, text...)
	}
}

func (l *dumpLine) open() {
	switch l.started = true; l.out.Format {
	case JSON:
		l.put(fmt.Sprintf("{\n  \"schema\": %d,\n  \"records\": [", schemaVersion))
	case Markdown:
		l.put("```\n")
	}
}

func (l *dumpLine) close(status analyze.Status) error {
	if !l.started {
		l.open()
	}
	switch l.out.Format {
	case JSON:
		l.put("\n  ],\n  \"complete\": ", strconv.FormatBool(status.Complete), ",\n  \"warnings\": ")
		l.putList(status.Warnings)
		l.put("\n}\n")
	case Markdown:
		l.put("```\n")
	}
	l.flush()
	return l.err
}

func (l *dumpLine) flush() {
	if l.err == nil {
		_, l.err = l.out.Writer.Write(l.pending)
	}
	l.pending = l.pending[:0]
}

func (l *dumpLine) begin(kind string, depth int) *dumpLine {
	if !l.started {
		l.open()
	} else if l.json {
		l.put(",")
	}
	if l.json {
		l.put("\n    {\"record\": \"", kind, `"`)
	} else {
		l.put("    "[:2*depth], kind)
	}
	return l
}

func (l *dumpLine) end() {
	if l.json {
		l.put("}")
	} else {
		l.put("\n")
	}
	if len(l.pending) >= 64<<10 {
		l.flush()
	}
}

func (l *dumpLine) key(key string) {
	if l.json {
		l.put(`, "`, key, `": `)
	} else {
		l.put(" ", key, "=")
	}
}

func (l *dumpLine) absent(key string) *dumpLine {
	if l.json {
		l.key(key)
		l.put("null")
	}
	return l
}

func (l *dumpLine) number(key string, value uint64) *dumpLine {
	l.key(key)
	l.pending = strconv.AppendUint(l.pending, value, 10)
	return l
}

func (l *dumpLine) numberIf(key string, value uint64, known bool) *dumpLine {
	if !known {
		return l.absent(key)
	}
	return l.number(key, value)
}

func (l *dumpLine) nonzero(key string, value uint64) *dumpLine {
	return l.numberIf(key, value, value != 0)
}

func (l *dumpLine) time(key string, value time.Duration) *dumpLine {
	if l.key(key); l.json {
		l.pending = strconv.AppendInt(l.pending, int64(value), 10)
	} else {
		l.put(value.String())
	}
	return l
}

func (l *dumpLine) flag(key string, set bool) *dumpLine {
	if l.json {
		l.key(key)
		l.pending = strconv.AppendBool(l.pending, set)
	} else if set {
		l.put(" ", key)
	}
	return l
}

func (l *dumpLine) address(key string, address snapshot.Address) *dumpLine {
	return l.text(key, address.String())
}

func (l *dumpLine) knownAddress(key string, address snapshot.Address) *dumpLine {
	if address == 0 {
		return l.absent(key)
	}
	return l.address(key, address)
}

func (l *dumpLine) text(key, value string) *dumpLine { return l.textIf(key, value, value != "") }

func (l *dumpLine) textIf(key, value string, known bool) *dumpLine {
	if !known {
		return l.absent(key)
	}
	l.key(key)
	l.putText(value, " =")
	return l
}

// named shows an id by its name. Text gives the id only if the name is not known.
func (l *dumpLine) named(key string, id uint64, name string) *dumpLine {
	if l.text(key, name); l.json || name == "" && id != 0 {
		l.nonzero(key+"_id", id)
	}
	return l
}

func (l *dumpLine) list(key string, values []string) *dumpLine {
	if l.json || len(values) > 0 {
		l.key(key)
		l.putList(values)
	}
	return l
}

func (l *dumpLine) putList(values []string) {
	before, between, after := "", ",", ""
	if l.json {
		before, between, after = "[", ", ", "]"
	}
	l.put(before)
	for i, value := range values {
		if i > 0 {
			l.put(between)
		}
		l.putText(value, " =,")
	}
	l.put(after)
}

// putText writes a JSON string, or in text a bare word if it has no separator
// and nothing to escape.
func (l *dumpLine) putText(text, separators string) {
	if !strings.ContainsFunc(text, needsEscape) {
		if l.json || text == "" || strings.ContainsAny(text, separators) {
			l.put(`"`, text, `"`)
		} else {
			l.put(text)
		}
		return
	}
	l.put(`"`)
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			l.put(`\`, string(r))
		case r == '\n':
			l.put(`\n`)
		case isControl(r):
			l.pending = fmt.Appendf(l.pending, `\u%04x`, r)
		default:
			l.pending = utf8.AppendRune(l.pending, r)
		}
	}
	l.put(`"`)
}

func needsEscape(r rune) bool {
	return r == '"' || r == '\\' || r == utf8.RuneError || (r < ' ' || r > '~') && isControl(r)
}
