// Package scratch lets a recorder remove the temporary folders that killed ones left.
//
// A recorder locks its folder before it puts anything there, and the system lifts
// the lock however the recorder ends. So a folder that has files and no lock is
// abandoned. Where folders cannot be locked, none counts as abandoned.
package scratch

import (
	"io/fs"
	"os"
	"path"
)

// A Claim keeps a folder from being swept, until it is released.
type Claim struct{ folder *os.File }

// Hold claims a folder that is still empty.
func Hold(dir string) Claim {
	folder, err := os.Open(dir)
	if err != nil {
		return Claim{}
	}
	if !lock(folder) {
		_ = folder.Close() // Windows cannot remove a folder that is open
		return Claim{}
	}
	return Claim{folder}
}

// Release ends a claim. The zero Claim has nothing to release.
func (c Claim) Release() {
	if c.folder != nil {
		_ = c.folder.Close()
	}
}

// Sweep removes the abandoned folders of a parent whose names match one pattern,
// and whose files all match another. It leaves what it may not remove.
func Sweep(parent, folderPattern, filePattern string) {
	root, err := os.OpenRoot(parent)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if matches, _ := path.Match(folderPattern, entry.Name()); matches && entry.IsDir() {
			sweepFolder(root, entry.Name(), filePattern)
		}
	}
}

func sweepFolder(root *os.Root, name, filePattern string) {
	folder, err := root.Open(name)
	if err != nil {
		return
	}
	defer func() { _ = folder.Close() }()
	files, _ := folder.Readdirnames(0)
	for _, file := range files {
		if matches, _ := path.Match(filePattern, file); !matches {
			return
		}
	}
	if len(files) > 0 && lock(folder) {
		_ = root.RemoveAll(name)
	}
}
