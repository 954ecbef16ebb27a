package source

import (
	"cmp"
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
	opts Options
	// exhaustive also finds the captures that would keep a spec from naming just one:
	// a member that a later one of its name replaces, and one in a composed image's folder.
	exhaustive bool
	yield      func(*Input, error) bool
	stopped    bool
	results    int   // captures and errors
	nearMiss   error // the first refused file that is worth a word

	visited     map[string]bool // folders on disk, by their real paths
	folderLinks []string        // that are still to be followed
}

// A place is where in a volume the search is.
type place struct {
	name   string
	volume *volume
	depth  int
	damage []*damage // of the archives around it
}

// find yields the captures that a spec names. The caller closes them.
func (s *search) find(spec string) iter.Seq2[*Input, error] {
	return func(yield func(*Input, error) bool) {
		s.yield = yield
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

// reportUnlessHarmless is report for a file that the user did not name.
func (s *search) reportUnlessHarmless(name string, err error) {
	switch refused := asRefusal(err); {
	case refused == nil || refused.mayHideCapture(name):
		s.report(err)
	case refused.nearMiss && s.nearMiss == nil:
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
	s.tree(name, want)
	return nil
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
	before, earlierMiss := s.results, s.nearMiss
	if want.member == "" {
		err = s.members(at, a, ".", want)
	} else {
		err = s.member(at, a, want.member)
	}
	switch foundNothing := s.results == before; {
	case foundNothing && a.damage != nil:
		return named(at.name, a.damage)
	case foundNothing && err == nil && a.isDiagSession(at.name):
		s.nearMiss = earlierMiss // its members are not what the user knows it by
		return named(at.name, &refusal{text: emptyDiagSession, nearMiss: true})
	case foundNothing && err == nil && namedLikeCapture(at.name):
		return named(at.name, errors.New("is an archive that holds no capture; "+supported))
	}
	return err
}

// member searches the file or folder of an archive that a spec names.
func (s *search) member(at place, a *archive, spec string) error {
	name, want, err := resolve(spec, func(name string) bool { return a.holds(memberName(name)) || a.isFolder(memberName(name)) })
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no such member; %s", s.describe(at, a))
	}
	if err != nil {
		return named(at.name+memberMark+spec, err)
	}
	name = memberName(name)
	if a.holds(name) {
		return s.followMember(at, a, name, want)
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
	a.searched[dir] = true
	for _, name := range a.under(dir) {
		m, parent := a.members[name], path.Dir(name)
		format := folderFormat(func(file string) bool { return a.holds(path.Join(parent, file)) })
		var err error
		switch {
		case s.stopped:
			return nil
		case format != nil && path.Base(name) == format.marker:
			in := s.newInput(at.inside(parent), format, want)
			in.folder = &archiveFolder{archive: a, dir: parent}
			s.emit(in, nil)
		case format != nil && isImagePart(m.name):
		case !s.exhaustive && (format != nil || m.name != name):
		default:
			err = s.followMember(at, a, name, want)
		}
		if _, overLimit := errors.AsType[limitError](err); overLimit {
			return err
		}
		s.reportUnlessHarmless(m.name, err)
	}
	return nil
}

// followMember searches a member, or what it links to. A capture that the search
// meets under its own name is not found again through a link.
func (s *search) followMember(at place, a *archive, name string, want target) error {
	to := a.resolve(name)
	m, isFile := a.members[to]
	switch {
	case to == name && m.link == "":
		return s.blob(at.inside(name), m.blob, want)
	case m.link != "", !isFile && !a.isFolder(to):
		return named(at.inside(name).name, errDanglingLink)
	case isFile && a.wasSearched(to):
		// Only the link's name may tell that a refused file was meant for a capture.
		p, err := at.volume.unpack(m.blob, at.depth)
		if refused := cmp.Or(p.refusal, asRefusal(err)); refused != nil {
			return named(at.inside(name).name, refused)
		}
		return nil
	case isFile:
		return s.blob(at.inside(name), m.blob, want)
	case a.wasSearched(to):
		return nil
	}
	return s.members(at, a, to, want)
}

func (at place) inside(member string) place {
	if member != "." {
		at.name += memberMark + member
	}
	return at
}
