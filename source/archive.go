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
// with one name the last keeps it, as it would after unpacking.
type archive struct {
	members map[string]member
	folders map[string]bool // that are listed themselves, as an empty one must be
	// damage is why the list may be short or wrong.
	damage *damage

	replaced []member        // by later ones of their names, while the archive is listed
	names    []string        // of the members, sorted
	searched map[string]bool // the folders that a search has entered
}

type member struct {
	blob
	size int64
	link string // what a symbolic link says
	name string // as the archive has it
}

func (a *archive) add(name string, m member) {
	m.name = memberName(name)
	if isResourceFork(m.name) {
		return
	}
	if earlier, ok := a.members[m.name]; ok {
		a.replaced = append(a.replaced, earlier)
	}
	a.members[m.name] = m
}

// finishListing gives each replaced member a name of its own, NAME~1 for the first.
func (a *archive) finishListing() {
	copies := make(map[string]int)
	for _, m := range a.replaced {
		name := m.name
		for a.holds(name) {
			copies[m.name]++
			name = fmt.Sprintf("%s~%d", m.name, copies[m.name])
		}
		a.members[name] = m
	}
	a.names = slices.Sorted(maps.Keys(a.members))
}

// resolve follows symbolic links from a member. It returns a name that the archive
// may not hold, or that of a link if they loop or leave the archive.
func (a *archive) resolve(name string) string {
	const mostLinks = 40
	for range mostLinks {
		link := a.members[name].link
		if link == "" || path.IsAbs(link) {
			break
		}
		name = path.Join(path.Dir(name), link)
	}
	return name
}

// wasSearched reports whether a search has entered a folder that a name lies in.
func (a *archive) wasSearched(name string) bool {
	for !a.searched[name] && name != "." {
		name = path.Dir(name)
	}
	return a.searched[name]
}

func (a *archive) holds(name string) bool {
	_, ok := a.members[name]
	return ok
}

// under returns, in order, the members that lie below a folder.
func (a *archive) under(dir string) []string {
	if dir == "." {
		return a.names
	}
	first, _ := slices.BinarySearch(a.names, dir+"/")
	end, _ := slices.BinarySearch(a.names, dir+"0") // the character after the slash
	return a.names[first:end]
}

func (a *archive) isFolder(name string) bool { return len(a.under(name)) > 0 || a.folders[name] }

func memberName(name string) string {
	return strings.TrimPrefix(path.Clean(strings.ReplaceAll(name, `\`, "/")), "/")
}

// isResourceFork reports whether macOS added the file to describe another.
func isResourceFork(name string) bool {
	return strings.HasPrefix(path.Base(name), "._") || slices.Contains(strings.Split(name, "/"), "__MACOSX")
}

func (v *volume) readArchive(p payload) (*archive, error) {
	a := &archive{members: make(map[string]member), folders: make(map[string]bool), searched: make(map[string]bool)}
	defer a.finishListing()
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
		reopen := func() (io.Reader, error) { return v.openZipMember(file) }
		switch mode := file.Mode(); {
		case mode&fs.ModeSymlink != 0:
			a.add(file.Name, linkTo(readLink(reopen)))
		case mode.IsDir():
			a.folders[memberName(file.Name)] = true
		default: // not only regular files: what was zipped from a pipe has the mode of one
			a.add(file.Name, member{blob: blob{reopen: reopen}, size: int64(file.UncompressedSize64)})
		}
	}
	return v.countMembers(len(directory.File))
}

// readLink returns the text of a zip's symbolic link, or as much as can be read.
func readLink(open func() (io.Reader, error)) string {
	const longestPath = 4096
	r, err := open()
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(r, longestPath))
	return string(text)
}

// linkTo returns a symbolic link. It has no bytes of its own.
func linkTo(target string) member {
	return member{link: target, blob: blob{reopen: func() (io.Reader, error) { return nil, errDanglingLink }}}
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
			target, ok := a.members[memberName(header.Linkname)]
			if !ok {
				target = linkTo("")
			}
			a.add(header.Name, target)
		case header.Typeflag == tar.TypeSymlink:
			a.add(header.Name, linkTo(header.Linkname))
		case header.Typeflag == tar.TypeDir:
			a.folders[memberName(header.Name)] = true
		case isSparse(header):
			err = v.keepMember(a, header, &layer{reader, tarArchive, v})
			end = input.position
		case header.Typeflag == tar.TypeReg && p.section != nil:
			size := min(header.Size, p.section.Size()-end)
			a.add(header.Name, member{blob: blob{section: io.NewSectionReader(p.section, end, size)}, size: size})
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
// between two members would pass. It reads on to the checksums around the tar, and
// sees that no member hides behind the zeros.
func (t *tarInput) finish(lastMemberEnd int64) error {
	if t.position-lastMemberEnd < tarBlock+(-lastMemberEnd&(tarBlock-1)) {
		return io.ErrUnexpectedEOF
	}
	block := make([]byte, tarBlock)
	for {
		n, err := fill(t, block)
		switch {
		case isTar(block[:n]):
			return errors.New("files follow its end, as when two archives were joined, which `tar -xi` unpacks")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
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
	a.add(header.Name, member{blob: blob{section: section}, size: section.Size()})
	return err
}
