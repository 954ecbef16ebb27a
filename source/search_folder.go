package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

var (
	errDanglingLink = &refusal{text: "is a link that leads nowhere; copy the file itself", opaque: true}
	errSpecialFile  = &refusal{text: "is a pipe, a socket or a device; name it by itself to read it"}
)

// tree searches a folder on disk, and then the folders that it links to. So one
// that is reached both ways is searched once, under its real name.
func (s *search) tree(dir string, want target) {
	s.visited, s.folderLinks = make(map[string]bool), []string{dir}
	for len(s.folderLinks) > 0 && !s.stopped {
		next := s.folderLinks[0]
		s.folderLinks = s.folderLinks[1:]
		s.report(s.folder(next, want))
	}
}

func (s *search) folder(dir string, want target) error {
	resolved, err := realPath(dir)
	if err != nil || s.visited[resolved] {
		return named(dir, withoutPath(err))
	}
	s.visited[resolved] = true
	format := folderFormat(func(file string) bool { return onDisk(filepath.Join(dir, file)) })
	if format != nil {
		s.emit(&Input{Name: dir, Format: format.name, Path: dir, Snapshot: want.snapshot, format: format, folder: os.DirFS(dir)}, nil)
		if !s.exhaustive {
			return nil
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		partOfImage := format != nil && isImagePart(entry.Name())
		if !s.stopped && !partOfImage && !isResourceFork(entry.Name()) {
			s.entry(filepath.Join(dir, entry.Name()), entry.Type()&fs.ModeSymlink != 0, want)
		}
	}
	return named(dir, withoutPath(err))
}

func (s *search) entry(name string, isLink bool, want target) {
	info, err := os.Stat(name)
	switch {
	case err != nil && isLink && !errors.Is(err, fs.ErrPermission):
		s.reportUnlessHarmless(name, named(name, errDanglingLink))
	case err != nil:
		s.report(named(name, withoutPath(err)))
	case info.IsDir() && isLink:
		s.folderLinks = append(s.folderLinks, name)
	case info.IsDir():
		s.report(s.folder(name, want))
	case info.Mode().IsRegular():
		s.reportUnlessHarmless(name, s.file(name, name, want))
	default:
		s.reportUnlessHarmless(name, named(name, errSpecialFile))
	}
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
