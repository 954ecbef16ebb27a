package source

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

// An archive is the files of a zip or a tar, by their cleaned names. Of files
// with one name the last counts, as it would after unpacking.
type archive struct {
	members map[string]member
	// damage is why the list may be short or wrong.
	damage *damage
}

type member struct {
	blob
	size int64
}

func (a *archive) add(name string, m member) {
	if name = memberName(name); !isResourceFork(name) {
		a.members[name] = m
	}
}

func (a *archive) holds(name string) bool {
	_, ok := a.members[name]
	return ok
}

// under returns, in order, the members that have a name or lie below it.
func (a *archive) under(dir string) []string {
	outside := func(name string) bool { return dir != "." && name != dir && !strings.HasPrefix(name, dir+"/") }
	names := slices.DeleteFunc(slices.Collect(maps.Keys(a.members)), outside)
	slices.Sort(names)
	return names
}

func memberName(name string) string {
	return strings.TrimPrefix(path.Clean(strings.ReplaceAll(name, `\`, "/")), "/")
}

// isResourceFork reports whether macOS added the file to describe another.
func isResourceFork(name string) bool {
	return strings.HasPrefix(path.Base(name), "._") || slices.Contains(strings.Split(name, "/"), "__MACOSX")
}

func (v *volume) readArchive(p payload) (*archive, error) {
	a := &archive{members: make(map[string]member)}
	if p.wrapper == zipArchive {
		return a, v.listZip(p, a)
	}
	err := tarArchive.blame(v.listTar(p, a))
	if a.damage = asDamage(err); a.damage != nil {
		err = nil // the members before it can still be read
	}
	return a, err
}

func (v *volume) listZip(p payload, a *archive) (err error) {
	if p.section == nil {
		if p.section, err = v.keep(p); err != nil {
			return err
		}
	}
	directory, err := zip.NewReader(p.section, p.section.Size())
	if errors.Is(err, zip.ErrFormat) || errors.Is(err, io.EOF) {
		return &damage{zipArchive, errors.New("or cut off: its list of files is missing")}
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return zipArchive.blame(err)
	}
	directory.RegisterDecompressor(zip.Deflate, flate.NewReader)
	directory.RegisterDecompressor(zstd.ZipMethodWinZip, zstdMember)
	for _, file := range directory.File {
		// Not IsRegular: what was zipped from a pipe has the mode of one.
		if file.Mode()&(fs.ModeDir|fs.ModeSymlink) == 0 {
			reopen := func() (io.Reader, error) { return v.openZipMember(file) }
			a.add(file.Name, member{blob{reopen: reopen}, int64(file.UncompressedSize64)})
		}
	}
	return v.countMembers(len(directory.File))
}

func zstdMember(r io.Reader) io.ReadCloser {
	decoder, err := newZstdReader(r)
	if err != nil {
		return io.NopCloser(failingReader{err})
	}
	return io.NopCloser(decoder)
}

func (v *volume) openZipMember(file *zip.File) (io.Reader, error) {
	const encrypted = 1
	if file.Flags&encrypted != 0 {
		return nil, errors.New("is encrypted; unpack it first")
	}
	r, err := file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fmt.Errorf("is packed with zip method %d, which heapsnap does not read; unpack it first", file.Method)
	} else if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return &layer{r, zipArchive, v}, zipArchive.blame(err)
}

const tarBlock = 512

// A tarInput tracks the position in a tar, which the library does not tell.
type tarInput struct {
	payload
	position int64
}

func (t *tarInput) Read(p []byte) (n int, err error) {
	if t.section != nil {
		if n, err = t.section.ReadAt(p, t.position); n == len(p) {
			err = nil
		}
	} else {
		n, err = t.payload.Read(p)
	}
	t.position += int64(n)
	return n, err
}

// Seek lets the library skip members. It reads them instead if Seek fails.
func (t *tarInput) Seek(offset int64, whence int) (int64, error) {
	if t.section == nil || whence != io.SeekCurrent {
		return -1, errors.ErrUnsupported
	}
	t.position += min(offset, t.section.Size())
	return t.position, nil
}

func (v *volume) listTar(p payload, a *archive) error {
	input := &tarInput{payload: p}
	reader := tar.NewReader(input)
	for end := int64(0); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return input.finish(end)
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := v.countMembers(1); err != nil {
			return err
		}
		end = input.position
		switch {
		case header.Typeflag == tar.TypeLink:
			if target, ok := a.members[memberName(header.Linkname)]; ok {
				a.add(header.Name, target)
			}
		case isSparse(header):
			err = v.keepMember(a, header, &layer{reader, tarArchive, v})
			end = input.position
		case header.Typeflag == tar.TypeReg && p.section != nil:
			size := min(header.Size, p.section.Size()-end)
			a.add(header.Name, member{blob{section: io.NewSectionReader(p.section, end, size)}, size})
			end += size
		case header.Typeflag == tar.TypeReg:
			err = v.keepMember(a, header, reader)
			end += header.Size
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
	}
}

// finish checks for the blocks of zeros that end a tar, without which a cut
// between two members would pass, and reads on to the checksums around it.
func (t *tarInput) finish(lastMemberEnd int64) error {
	if t.position-lastMemberEnd < tarBlock+(-lastMemberEnd&(tarBlock-1)) {
		return io.ErrUnexpectedEOF
	}
	if t.section != nil {
		return nil
	}
	_, err := io.Copy(io.Discard, t.payload)
	return err
}

func isSparse(header *tar.Header) bool {
	return header.Typeflag == tar.TypeGNUSparse ||
		header.PAXRecords["GNU.sparse.major"] != "" || header.PAXRecords["GNU.sparse.map"] != ""
}

// keepMember copies a member out of a tar that can be read only once. Of a file
// that is of no use, it keeps only the reason.
func (v *volume) keepMember(a *archive, header *tar.Header, r io.Reader) error {
	found, r, err := peek(r)
	if err != nil {
		return err
	}
	if found.refusal != nil && !isImagePart(header.Name) {
		a.add(header.Name, member{blob: blob{reopen: func() (io.Reader, error) { return nil, found.refusal }}})
		return nil
	}
	section, err := v.keep(r)
	a.add(header.Name, member{blob{section: section}, section.Size()})
	return err
}
