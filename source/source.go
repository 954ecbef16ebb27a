// Package source turns any supported input into a stream of records.
//
// A capture is told by its content, never by its name: a .heapsnap file, a .NET
// .nettrace, .gcdump or dump, a Mono .mlpd or a Spur image. It may lie inside gzip,
// zstd, zip and tar, nested in any order, or in a folder, and may come from a
// file, a pipe or standard input. A spec names it:
//
//	app.mlpd.zst               a file
//	-                          standard input
//	artifacts                  a folder
//	run.zip::logs/app.mlpd     a member, or a folder, of an archive
//	app.mlpd@2  app.mlpd@-1    its second snapshot; its last
//
// If a file or member is really called app@2, that name means the file.
//
// Plain and compressed captures are streamed, but a dump is mapped. Only a
// compressed or piped dump or tar, and a zip that is piped or nested, need a
// temporary file, and no name from an archive ever becomes a path.
package source

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/internal/words"
)

// Options adjust how inputs are read. The zero value is ready to use.
type Options struct {
	// Stdin is what the spec "-" reads. Nil means os.Stdin.
	Stdin io.Reader
	// NurserySize is the size of a Mono process's nursery, which its log does
	// not record. Zero leaves it to the reader.
	NurserySize uint64
	// Assemblies are folders that hold copies of a dumped .NET process's assemblies,
	// for a dump that lacks their metadata. Without them a dump opens no other file.
	Assemblies []string
	// Progress is told how many bytes of the outermost input have been read.
	// The total is 0 if unknown. It may be called from any goroutine.
	Progress func(done, total int64)
}

// Open opens the one capture that spec names. With several captures inside, the
// error lists the choices and shows how to name one. Dumps and .gcdump files count
// only if there is no capture of another kind, since a crash leaves one beside a recording.
func Open(spec string, opts Options) (*Input, error) {
	var dumps, others candidates
	for in, err := range (&search{opts: opts}).find(spec) {
		if refused := asRefusal(err); refused != nil && refused.dump || in != nil && in.format.readMapped != nil {
			dumps.add(in, err)
		} else {
			others.add(in, err)
		}
	}
	if others.first == nil {
		dumps.unreadable = cmp.Or(others.unreadable, dumps.unreadable)
		return dumps.only(spec)
	}
	if dumps.first != nil {
		_ = dumps.first.Close()
	}
	return others.only(spec)
}

// candidates are what a search has found. Only the first capture is kept open.
type candidates struct {
	first      *Input
	names      []string
	unreadable error
}

func (c *candidates) add(in *Input, err error) {
	if err != nil {
		c.unreadable = cmp.Or(c.unreadable, err)
		return
	}
	c.names = append(c.names, in.Name)
	if c.first == nil {
		c.first = in
	} else {
		_ = in.Close()
	}
}

// only returns the capture, if nothing else might have been meant.
func (c *candidates) only(spec string) (*Input, error) {
	if c.first == nil {
		return nil, c.unreadable
	}
	if len(c.names) == 1 && c.unreadable == nil {
		return c.first, nil
	}
	_ = c.first.Close()
	if len(c.names) == 1 {
		return nil, fmt.Errorf("%w; or pass over it by naming %s", c.unreadable, choices(c.names))
	}
	return nil, fmt.Errorf("%s: holds %d captures; name one of them: %s", spec, len(c.names), choices(c.names))
}

// All yields every capture that spec names, one at a time. Each Input is valid
// only during its turn, and is closed for the caller.
//
// Files that are no captures are passed over. One that cannot be read, but by its
// name or content may be or hold a capture, yields an error, after which the caller
// may go on. Of an archive's members with one name, the earlier ones are named
// NAME~1, NAME~2 and so on. All yields at least once.
func All(spec string, opts Options) iter.Seq2[*Input, error] {
	return func(yield func(*Input, error) bool) {
		turn := func(in *Input, err error) bool {
			if in != nil {
				defer func() { _ = in.Close() }()
			}
			return yield(in, err)
		}
		(&search{opts: opts, exhaustive: true}).find(spec)(turn)
	}
}

// choices lists the first few names, as they would be typed.
func choices(names []string) string {
	const most = 10
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, shellWord(words.FileArgument(name)))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more, which `heapsnap info` lists", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

func shellWord(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return words.Shell(name)
}
