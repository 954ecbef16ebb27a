package source

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
)

// folderFormat returns the format of a folder that is one capture, or nil.
func folderFormat(holds func(file string) bool) *format {
	for i := range formats {
		if marker := formats[i].marker; marker != "" && holds(marker) {
			return &formats[i]
		}
	}
	return nil
}

// isImagePart reports whether a file may belong to a composed Spur image. These
// have no magic number.
func isImagePart(name string) bool {
	return path.Ext(name) == ".ston" || path.Ext(name) == ".data"
}

// An archiveFolder is a folder inside an archive.
type archiveFolder struct {
	archive *archive
	dir     string
	failure error // the first that any of its files met
}

func (f *archiveFolder) Stat(name string) (fs.FileInfo, error) {
	m, ok := f.archive.members[path.Join(f.dir, name)]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return (&tar.Header{Name: name, Size: m.size}).FileInfo(), nil
}

func (f *archiveFolder) Open(name string) (fs.File, error) {
	info, err := f.Stat(name)
	if err != nil {
		return nil, err
	}
	r, err := f.archive.members[path.Join(f.dir, name)].open()
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &archiveFile{r, f, info}, nil
}

// An archiveFile ends where its archive fails, and tells the folder why.
type archiveFile struct {
	reader io.Reader
	folder *archiveFolder
	info   fs.FileInfo
}

func (f *archiveFile) Stat() (fs.FileInfo, error) { return f.info, nil }

func (f *archiveFile) Read(p []byte) (int, error) {
	n, err := f.reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		f.folder.failure, err = cmp.Or(f.folder.failure, err), io.EOF
	}
	return n, err
}

// Close reads on to the checksum.
func (f *archiveFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}
