package dump

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A lineWriter writes rows of keys and values, as "kind key=value" or as JSON.
// Text leaves out what is not known, where JSON has null. Markdown is the text
// in a fence, which no line can close since each starts with its kind.
type lineWriter struct {
	out     render.Output
	json    bool
	pending []byte
	started bool
	err     error
}

func newLineWriter(out render.Output) lineWriter {
	return lineWriter{out: out, json: out.Format == render.JSON}
}

func (l *lineWriter) put(texts ...string) {
	for _, text := range texts {
		l.pending = append(l.pending, text...)
	}
}

func (l *lineWriter) open() {
	l.started = true
	switch l.out.Format {
	case render.JSON:
		l.put(fmt.Sprintf("{\n  \"schema\": %d,\n  \"records\": [", render.SchemaVersion))
	case render.Markdown:
		l.put("```\n")
	}
}

func (l *lineWriter) close(status analyze.Status) error {
	if !l.started {
		l.open()
	}
	switch l.out.Format {
	case render.JSON:
		l.put("\n  ],\n  \"complete\": ", strconv.FormatBool(status.Complete), ",\n  \"warnings\": ")
		l.putList(status.Warnings)
		l.put("\n}\n")
	case render.Markdown:
		l.put("```\n")
	}
	l.flush()
	return l.err
}

func (l *lineWriter) flush() {
	if l.err == nil {
		_, l.err = l.out.Writer.Write(l.pending)
	}
	l.pending = l.pending[:0]
}

func (l *lineWriter) begin(kind string, depth int) *lineWriter {
	if !l.started {
		l.open()
	} else if l.json {
		l.put(",")
	}
	if l.json {
		l.put("\n    {\"record\": \"", kind, `"`)
	} else {
		l.put(strings.Repeat("  ", depth), kind)
	}
	return l
}

func (l *lineWriter) end() {
	if l.json {
		l.put("}")
	} else {
		l.put("\n")
	}
	if len(l.pending) >= 64<<10 {
		l.flush()
	}
}

func (l *lineWriter) key(key string) {
	if l.json {
		l.put(`, "`, key, `": `)
	} else {
		l.put(" ", key, "=")
	}
}

func (l *lineWriter) absent(key string) *lineWriter {
	if l.json {
		l.key(key)
		l.put("null")
	}
	return l
}

func (l *lineWriter) number(key string, value uint64) *lineWriter {
	l.key(key)
	l.pending = strconv.AppendUint(l.pending, value, 10)
	return l
}

func (l *lineWriter) numberIf(key string, value uint64, known bool) *lineWriter {
	if !known {
		return l.absent(key)
	}
	return l.number(key, value)
}

func (l *lineWriter) nonzero(key string, value uint64) *lineWriter {
	return l.numberIf(key, value, value != 0)
}

func (l *lineWriter) time(key string, value time.Duration) *lineWriter {
	l.key(key)
	if l.json {
		l.pending = strconv.AppendInt(l.pending, int64(value), 10)
	} else {
		l.put(value.String())
	}
	return l
}

func (l *lineWriter) flag(key string, set bool) *lineWriter {
	if l.json {
		l.key(key)
		l.pending = strconv.AppendBool(l.pending, set)
	} else if set {
		l.put(" ", key)
	}
	return l
}

func (l *lineWriter) address(key string, address snapshot.Address) *lineWriter {
	return l.text(key, address.String())
}

func (l *lineWriter) knownAddress(key string, address snapshot.Address) *lineWriter {
	if address == 0 {
		return l.absent(key)
	}
	return l.address(key, address)
}

func (l *lineWriter) text(key, value string) *lineWriter { return l.textIf(key, value, value != "") }

func (l *lineWriter) textIf(key, value string, known bool) *lineWriter {
	if !known {
		return l.absent(key)
	}
	l.key(key)
	l.putText(value, " =")
	return l
}

// named shows an id by its name. Text gives the id only if the name is not known.
func (l *lineWriter) named(key string, id uint64, name string) *lineWriter {
	l.text(key, name)
	if l.json || name == "" && id != 0 {
		l.nonzero(key+"_id", id)
	}
	return l
}

func (l *lineWriter) list(key string, values []string) *lineWriter {
	if l.json || len(values) > 0 {
		l.key(key)
		l.putList(values)
	}
	return l
}

func (l *lineWriter) putList(values []string) {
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
func (l *lineWriter) putText(text, separators string) {
	if !strings.ContainsFunc(text, needsEscape) && !strings.Contains(text, "##") {
		if l.json || text == "" || strings.ContainsAny(text, separators) {
			l.put(`"`, text, `"`)
		} else {
			l.put(text)
		}
		return
	}
	l.put(`"`)
	for i, r := range text {
		// Two of these start a command to a CI runner.
		secondHash := r == '#' && strings.HasSuffix(text[:i], "#")
		switch {
		case r == '"' || r == '\\':
			l.put(`\`, string(r))
		case r == '\n':
			l.put(`\n`)
		case render.IsControl(r), secondHash:
			l.pending = fmt.Appendf(l.pending, `\u%04x`, r)
		default:
			l.pending = utf8.AppendRune(l.pending, r)
		}
	}
	l.put(`"`)
}

func needsEscape(r rune) bool {
	return r == '"' || r == '\\' || r == utf8.RuneError || (r < ' ' || r > '~') && render.IsControl(r)
}
