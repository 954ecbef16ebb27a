package source

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// A search walks folders and archives, depth first and in the order of names.
type search struct {
	opts     Options
	yield    func(*Input, error) bool
	stopped  bool
	results  int   // captures and errors
	nearMiss error // the first refused file that is worth a word
}

// A place is where in a volume the search is.
type place struct {
	name   string
	volume *volume
	depth  int
	damage []*damage // of the archives around it
}

// find yields the captures that a spec names. The caller closes them.
func find(spec string, opts Options) iter.Seq2[*Input, error] {
	return func(yield func(*Input, error) bool) {
		s := &search{opts: opts, yield: yield}
		s.report(s.spec(spec))
		switch {
		case s.results > 0:
		case s.nearMiss != nil:
			s.report(s.nearMiss)
		default:
			s.report(fmt.Errorf("%s: holds no capture; %s", spec, supported))
		}
	}
}

func (s *search) emit(in *Input, err error) {
	s.results++
	s.stopped = s.stopped || !s.yield(in, err)
}

func (s *search) report(err error) {
	if err != nil {
		s.emit(nil, err)
	}
}

// reportUnlessRefused is report for a file that the user did not name.
func (s *search) reportUnlessRefused(err error) {
	if refused := asRefusal(err); refused == nil {
		s.report(err)
	} else if refused.nearMiss && s.nearMiss == nil {
		s.nearMiss = err
	}
}

// An InputError is an error whose text starts with the name of the input that it
// is about.
type InputError struct {
	Name string // as in [Input]
	Err  error
}

func (e *InputError) Error() string {
	if e.Name == "-" {
		return "- (standard input): " + e.Err.Error()
	}
	return e.Name + ": " + e.Err.Error()
}

func (e *InputError) Unwrap() error { return e.Err }

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return &InputError{name, err}
}

func (s *search) spec(spec string) error {
	name, want, err := resolve(spec, func(name string) bool { return name == "-" || onDisk(name) })
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("no such file or folder")
	}
	if err != nil {
		return named(spec, err)
	}
	if name == "-" {
		return s.file(name, "", want)
	}
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return s.file(name, name, want)
	}
	if want.member != "" {
		return s.spec(filepath.Join(name, want.member))
	}
	return s.folder(name, want)
}

// folder follows links to files, but not to folders, which could loop.
func (s *search) folder(dir string, want target) error {
	if format := folderFormat(func(file string) bool { return onDisk(filepath.Join(dir, file)) }); format != nil {
		s.emit(&Input{Name: dir, Format: format.name, Path: dir, Snapshot: want.snapshot, format: format, folder: os.DirFS(dir)}, nil)
		return nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		child := filepath.Join(dir, entry.Name())
		switch {
		case s.stopped || isResourceFork(entry.Name()):
		case entry.IsDir():
			s.report(s.folder(child, want))
		case isRegular(child):
			s.reportUnlessRefused(s.file(child, child, want))
		}
	}
	return named(dir, withoutPath(err))
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (s *search) file(name, path string, want target) error {
	v, err := openVolume(path, s.opts)
	if err != nil {
		return named(name, err)
	}
	defer func() { _ = v.release() }()
	return s.blob(place{name: name, volume: v}, v.contents(), want)
}

func (s *search) blob(at place, b blob, want target) error {
	p, err := at.volume.unpack(b, at.depth)
	switch {
	case err != nil:
		return named(at.name, withoutPath(err))
	case p.refusal != nil:
		return named(at.name, p.refusal)
	case p.format == nil:
		at.depth = p.depth
		return s.archive(at, p, want)
	case want.member != "":
		return named(at.name, fmt.Errorf("is a capture, not an archive; leave out %s", shellWord(memberMark+want.member)))
	}
	if p.format.readMapped != nil {
		if p.section, err = at.volume.mappable(p); err != nil {
			return named(at.name, withoutPath(err))
		}
		b = blob{section: p.section}
	}
	if b.pipe != nil {
		b.pipe = p // the head has been taken from the pipe itself
	}
	in := s.newInput(at, p.format, want)
	in.blob, in.section = b, p.section
	s.emit(in, nil)
	return nil
}

func (s *search) newInput(at place, format *format, want target) *Input {
	at.volume.users.Add(1)
	return &Input{
		Name: at.name, Format: format.name, Path: at.volume.path, Snapshot: want.snapshot,
		format: format, opts: s.opts, volume: at.volume, damage: at.damage,
	}
}

func (s *search) archive(at place, p payload, want target) error {
	a, err := at.volume.readArchive(p)
	if err != nil {
		return named(at.name, withoutPath(err))
	}
	if a.damage != nil {
		at.damage = append(slices.Clip(at.damage), a.damage)
	}
	before := s.results
	if want.member == "" {
		err = s.members(at, a, ".", want)
	} else {
		err = s.member(at, a, want.member)
	}
	if a.damage != nil && s.results == before {
		return named(at.name, a.damage)
	}
	return err
}

// member searches the file or folder of an archive that a spec names.
func (s *search) member(at place, a *archive, spec string) error {
	name, want, err := resolve(spec, func(name string) bool { return len(a.under(memberName(name))) > 0 })
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no such member; %s", s.describe(at, a))
	}
	if err != nil {
		return named(at.name+memberMark+spec, err)
	}
	name = memberName(name)
	if m, ok := a.members[name]; ok {
		return s.blob(at.inside(name), m.blob, want)
	}
	if want.member != "" {
		return s.member(at, a, name+"/"+want.member)
	}
	return s.members(at, a, name, want)
}

// describe says what could have been named instead.
func (s *search) describe(at place, a *archive) string {
	var names []string
	lister := &search{opts: s.opts, yield: func(in *Input, _ error) bool {
		if in != nil {
			names = append(names, in.Name)
			_ = in.Close()
		}
		return true
	}}
	if err := lister.members(at, a, ".", target{}); err != nil || len(names) == 0 {
		return "the archive holds no capture"
	}
	return "name one of these: " + choices(names)
}

// members searches a folder of an archive, or all of it for ".". Past a limit it
// gives up, since every other member would fail too.
func (s *search) members(at place, a *archive, dir string, want target) error {
	for _, name := range a.under(dir) {
		if s.stopped {
			break
		}
		parent := path.Dir(name)
		if format := folderFormat(func(file string) bool { return a.holds(path.Join(parent, file)) }); format != nil {
			if path.Base(name) == format.marker {
				in := s.newInput(at.inside(parent), format, want)
				in.folder = &archiveFolder{archive: a, dir: parent}
				s.emit(in, nil)
			}
			continue
		}
		err := s.blob(at.inside(name), a.members[name].blob, want)
		if _, overLimit := errors.AsType[limitError](err); overLimit {
			return err
		}
		s.reportUnlessRefused(err)
	}
	return nil
}

func (at place) inside(member string) place {
	if member != "." {
		at.name += memberMark + member
	}
	return at
}
