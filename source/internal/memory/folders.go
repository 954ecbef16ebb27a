package memory

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxPathParts is how much of the end of a path is tried.
	maxPathParts = 32
	// maxFiles is the most paths of one dump that are looked for.
	maxFiles = 1 << 14
)

// Filled is a dump's memory with its holes filled from copies of the files that the
// process had mapped. It is right only for what the process never wrote to, and
// only if the copies are true ones, which its user must check.
type Filled struct {
	process *Process
	folders []string
	files   map[string]*File // by the dump's path; nil if there is no copy
}

// Fill looks for copies in some folders, and nowhere else. Close the result.
func Fill(p *Process, folders []string) *Filled {
	return &Filled{p, folders, make(map[string]*File)}
}

// At returns the dump's bytes where it has any, and otherwise a copy's.
func (f *Filled) At(address uint64) []byte {
	if own := f.process.At(address); len(own) > 0 {
		return own
	}
	mapping, ok := f.process.MappingAt(address)
	if !ok {
		return nil
	}
	file := f.copyOf(mapping.Path)
	position := mapping.Offset + (address - mapping.Start)
	if file == nil || position >= uint64(len(file.Bytes)) {
		return nil
	}
	// The dump may have the next page.
	rest := min(pageBytes-address%pageBytes, mapping.End-address, uint64(len(file.Bytes))-position)
	return file.Bytes[position:][:rest]
}

// Close releases the copies.
func (f *Filled) Close() {
	for _, file := range f.files {
		if file != nil {
			file.Close()
		}
	}
	clear(f.files)
}

func (f *Filled) copyOf(name string) *File {
	file, known := f.files[name]
	if !known && len(f.files) < maxFiles {
		file = f.find(name)
		f.files[name] = file
	}
	return file
}

// find tries ever shorter ends of a path in each folder. So a folder may stand for
// the root of the process's file system, for the file's own folder, or for any between.
func (f *Filled) find(name string) *File {
	name = path.Clean("/" + strings.TrimSuffix(name, " (deleted)"))
	parts := strings.Split(name[1:], "/")
	for end := parts[max(0, len(parts)-maxPathParts):]; len(end) > 0; end = end[1:] {
		if slices.ContainsFunc(end, func(part string) bool { return !filepath.IsLocal(part) }) {
			continue
		}
		for _, folder := range f.folders {
			if file := mapRegular(filepath.Join(folder, filepath.Join(end...))); file != nil {
				return file
			}
		}
	}
	return nil
}

// mapRegular looks before it opens, since opening a pipe or a device can block.
func mapRegular(name string) *File {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	mapped, _ := Map(file, 0, info.Size()) // one that cannot be mapped is as good as absent
	return mapped
}
