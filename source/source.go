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
// A file or member that is really named like a spec wins.
//
// Plain and compressed captures are streamed, but a dump is mapped. Only a
// compressed or piped dump or tar, and a zip that is piped or nested, need a
// temporary file, and no name from an archive ever becomes a path.
package source

import (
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
// error lists the choices and shows how to name one.
func Open(spec string, opts Options) (*Input, error) {
	var first *Input
	var names []string
	var unreadable error
	for in, err := range (&search{opts: opts}).find(spec) {
		switch {
		case err != nil && unreadable == nil:
			unreadable = err
		case err == nil && first == nil:
			first, names = in, []string{in.Name}
		case err == nil:
			names = append(names, in.Name)
			_ = in.Close()
		}
	}
	if first == nil {
		return nil, unreadable
	}
	if len(names) == 1 && unreadable == nil {
		return first, nil
	}
	_ = first.Close()
	if len(names) == 1 {
		return nil, fmt.Errorf("%w; or pass over it by naming %s", unreadable, shellWord(words.FileArgument(names[0])))
	}
	return nil, fmt.Errorf("%s: holds %d captures; name one of them: %s", spec, len(names), choices(names))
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
