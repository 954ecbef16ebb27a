package source

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/memory"
)

// mappable returns a capture that must lie whole in a file, and unpacks it into the
// temporary one if it is compressed or piped. It refuses a file that only starts like a
// capture, such as the core dump of some other program, so that a search passes over it.
func (v *volume) mappable(p payload) (section *io.SectionReader, err error) {
	section = p.section
	if section == nil {
		if section, err = v.keep(p); err != nil {
			return nil, err
		}
	}
	if p.format.screen == nil {
		return section, nil
	}
	file, err := mapSection(section)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if otherProgram, err := p.format.screen(file.Bytes); err != nil {
		return nil, &refusal{text: err.Error(), nearMiss: true, opaque: !otherProgram, dump: true}
	}
	return section, nil
}

func (in *Input) sendMapped(ctx context.Context, to snapshot.Sink) error {
	return in.withMapped(func(file *memory.File) error { return in.format.readMapped(ctx, file, to, in.opts) })
}

// withMapped lends the capture's bytes to a function, which must keep none of them.
func (in *Input) withMapped(use func(file *memory.File) error) error {
	if in.volume == nil {
		return fs.ErrClosed
	}
	file, err := mapSection(in.section)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

// mapSection maps the part of a file that a section, perhaps of other sections, stands for.
func mapSection(section *io.SectionReader) (*memory.File, error) {
	var start int64
	for from := io.ReaderAt(section); ; {
		switch outer := from.(type) {
		case *io.SectionReader:
			var offset int64
			from, offset, _ = outer.Outer()
			start += offset
		case meteredFile:
			from = outer.file
		case *os.File:
			file, err := memory.Map(outer, start, section.Size())
			if err != nil {
				return nil, fmt.Errorf("cannot be mapped into memory (%w); "+
					"copy it to a local disk, and lift any limit on address space (ulimit -v)", err)
			}
			return file, nil
		default:
			return nil, fmt.Errorf("it lies in a %T, which is no file", from)
		}
	}
}
