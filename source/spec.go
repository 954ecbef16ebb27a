package source

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// memberMark parts an archive from a name inside it.
const memberMark = "::"

// A target is what remains of a spec at some depth of the search.
type target struct {
	member   string // inside the current file, perhaps with its own @N; "" for all
	snapshot int
}

var snapshotSuffix = regexp.MustCompile(`@(-?[0-9]+)$`)

// resolve splits a spec into the longest start that exists and the rest. Names
// may contain "::" and "@" themselves, so only trying can tell.
func resolve(spec string, exists func(name string) bool) (name string, rest target, err error) {
	if exists(spec) {
		return spec, target{}, nil
	}
	if suffix := snapshotSuffix.FindStringSubmatch(spec); suffix != nil {
		if name = strings.TrimSuffix(spec, suffix[0]); exists(name) {
			number, err := strconv.Atoi(suffix[1])
			if err != nil || number == 0 {
				return "", target{}, errors.New("no such snapshot; @1 is the first, and @-1 the last")
			}
			return name, target{snapshot: number}, nil
		}
	}
	for end := len(spec) - len(memberMark); end > 0; end-- {
		if strings.HasPrefix(spec[end:], memberMark) && exists(spec[:end]) {
			return spec[:end], target{member: spec[end+len(memberMark):]}, nil
		}
	}
	return "", target{}, fs.ErrNotExist
}

// onDisk is also true of a path that may exist but cannot be reached, so that
// opening it says why.
func onDisk(path string) bool {
	_, err := os.Stat(path)
	return err == nil || errors.Is(err, fs.ErrPermission)
}
