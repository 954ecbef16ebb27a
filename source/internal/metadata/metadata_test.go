package metadata

import (
	"bytes"
	"debug/pe"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var update = flag.Bool("update", false, "build the stored assemblies again")

const versionAttribute = "System.Reflection.AssemblyInformationalVersionAttribute"

func stored(t testing.TB, name string) []byte {
	return heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "metadata", name))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, image []byte, layout Layout) (*Image, *Metadata) {
	t.Helper()
	im, err := OpenImage(bytes.NewReader(image), layout)
	must(t, err)
	m, err := im.Metadata()
	must(t, err)
	return im, m
}

// listByDotNet asks .NET's own reader what an assembly holds.
func listByDotNet(t *testing.T, assembly string) []byte {
	command := exec.Command(dotnettest.Net10.Host(t), filepath.Join(dotnettest.Build(t, "metadata"), "Lister.dll"), assembly)
	command.Env, command.Stderr = dotnettest.Net10.Env(t), t.Output()
	listing, err := command.Output()
	must(t, err)
	return listing
}

// list says the same as testdata/workloads/metadata/Lister.cs.
func list(im *Image, m *Metadata, pdb *PDB) (lines []string) {
	add := func(format string, values ...any) { lines = append(lines, fmt.Sprintf(format, values...)) }
	each := func(table Table, visit func(row uint32)) {
		for row := range m.Rows(table) {
			visit(row + 1)
		}
	}
	member := func(member Member) string {
		static := map[bool]int{true: memberIsStatic}[member.Static]
		return fmt.Sprint(m.TypeName(tokenOf(TypeDefTable, member.Owner)), " ", member.Name, " ", static)
	}
	add("assembly %s %s %X", m.Assembly().Name, m.Assembly().Version, m.ModuleID())
	each(TypeRefTable, func(row uint32) { add("uses %s", m.TypeName(tokenOf(TypeRefTable, row))) })
	each(TypeDefTable, func(row uint32) { add("type %s %d", m.TypeName(tokenOf(TypeDefTable, row)), m.TypeDef(row).Extends) })
	each(FieldTable, func(row uint32) {
		signature, _ := m.FieldType(row)
		add("field %s %s", member(m.Field(row)), spell(signature))
	})
	each(MethodDefTable, func(row uint32) {
		add("method %s", member(m.Method(row)))
		body, _ := im.Body(m, row)
		for _, call := range body.Calls {
			add("call %d %d %t", call.Offset, call.Target, call.Virtual)
			m.MethodName(call.Target)
		}
	})
	if pdb == nil {
		return lines
	}
	each(MethodDefTable, func(row uint32) {
		method := tokenOf(MethodDefTable, row)
		for _, point := range pdb.sequencePoints(method) {
			place, _ := pdb.PlaceOf(method, point.offset)
			add("line %d %d %s %d", method, point.offset, place.File, place.Line)
		}
	})
	return lines
}

func spell(s Signature) string {
	text := fmt.Sprintf("%x", s.Kind)
	switch s.Kind {
	case ValueType, Class:
		text += fmt.Sprint(":", s.Type)
	case TypeParameter, MethodParameter:
		text += fmt.Sprint(":", s.Index)
	}
	if len(s.Arguments) == 0 {
		return text
	}
	var arguments []string
	for _, argument := range s.Arguments {
		arguments = append(arguments, spell(argument))
	}
	return text + "(" + strings.Join(arguments, ",") + ")"
}

func sameListing(t *testing.T, listing []byte, got []string) {
	t.Helper()
	want := strings.Split(strings.TrimSpace(string(listing)), "\n")
	for i := range min(len(want), len(got)) {
		if got[i] != want[i] {
			t.Fatalf("line %d is\n%s\nand .NET says\n%s", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d lines, and .NET has %d", len(got), len(want))
	}
}

func storeAssemblies(t *testing.T) {
	built, folder := dotnettest.Build(t, "metadata"), heaptest.Repo(t, "testdata", "metadata")
	for _, name := range []string{"Lister.dll", "Lister.pdb", "Embedded.dll"} {
		must(t, os.WriteFile(filepath.Join(folder, name), heaptest.ReadFile(t, filepath.Join(built, name)), 0o600))
	}
	must(t, os.WriteFile(filepath.Join(folder, "Lister.txt"), listByDotNet(t, filepath.Join(built, "Lister.dll")), 0o600))
}

func TestStoredAssemblies(t *testing.T) {
	if *update {
		storeAssemblies(t)
	}
	pdb, err := ParsePDB(stored(t, "Lister.pdb"))
	must(t, err)
	for layout, image := range map[Layout][]byte{Flat: stored(t, "Lister.dll"), Mapped: mapped(t, stored(t, "Lister.dll"))} {
		im, m := open(t, image, layout)
		sameListing(t, stored(t, "Lister.txt"), list(im, m, pdb))
		if version, _ := m.AssemblyAttribute(versionAttribute); version != "1.2.3-test" {
			t.Errorf("the version is %q", version)
		}
		if reference, _ := im.PDBReference(); reference != (PDBReference{pdb.ID(), "Lister.pdb"}) {
			t.Errorf("the image refers to %v", reference)
		}
		if _, err := im.EmbeddedPDB(); !errors.Is(err, ErrNoEmbeddedPDB) {
			t.Errorf("the embedded PDB gives %v", err)
		}
	}
}

// mapped lays a file's sections out as a loader does.
func mapped(t *testing.T, file []byte) []byte {
	parsed, err := pe.NewFile(bytes.NewReader(file))
	must(t, err)
	memory := bytes.Clone(file[:parsed.Sections[0].Offset])
	for _, s := range parsed.Sections {
		memory = append(memory, make([]byte, int(s.VirtualAddress)-len(memory))...)
		memory = append(memory, file[s.Offset:][:s.Size]...)
	}
	return memory
}

func TestAnEmbeddedPDBHasTheSameLines(t *testing.T) {
	im, _ := open(t, stored(t, "Embedded.dll"), Flat)
	pdb, err := im.EmbeddedPDB()
	must(t, err)
	other, sameSource := open(t, stored(t, "Lister.dll"), Flat)
	sameListing(t, stored(t, "Lister.txt"), list(other, sameSource, pdb))
}

// The runtime's own libraries are precompiled, and large enough to need wide cells.
func TestTheRuntimesLibraries(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		folders, _ := filepath.Glob(filepath.Join(filepath.Dir(r.Host(t)), "shared", "Microsoft.NETCore.App", "*"))
		for _, name := range []string{"System.Private.CoreLib.dll", "System.Net.Sockets.dll"} {
			path := filepath.Join(folders[0], name)
			im, m := open(t, heaptest.ReadFile(t, path), Flat)
			sameListing(t, listByDotNet(t, path), list(im, m, nil))
			if version, _ := m.AssemblyAttribute(versionAttribute); !strings.HasPrefix(version, filepath.Base(folders[0])) {
				t.Errorf("%s has the version %q", path, version)
			}
		}
	})
}

func TestMethodNames(t *testing.T) {
	im, m := open(t, stored(t, "Lister.dll"), Flat)
	called := make(map[MethodName]bool)
	for row := range m.Rows(MethodDefTable) {
		body, err := im.Body(m, row+1)
		must(t, err)
		for _, call := range body.Calls {
			called[m.MethodName(call.Target)] = true
		}
	}
	for _, name := range []MethodName{
		{"", "Workload.Lister", "ListCalls"},
		{"", "Workload.Awkward`2+<Backwards>d__4", ".ctor"},
		{"System.Linq", "System.Linq.Enumerable", "ToDictionary"},
		{"System.Reflection.Metadata", "System.Reflection.Metadata.TypeReferenceHandleCollection+Enumerator", "MoveNext"},
	} {
		if !called[name] {
			t.Errorf("%v is not among %v", name, called)
		}
	}
}

func TestWhatIsNotThereIsAnError(t *testing.T) {
	dll, pdb := stored(t, "Lister.dll"), stored(t, "Lister.pdb")
	if _, err := OpenImage(bytes.NewReader(pdb), Flat); !errors.Is(err, errNoAssembly) {
		t.Errorf("a PDB as an image gives %v", err)
	}
	start := bytes.Index(dll, []byte("BSJB"))
	if _, err := ParsePDB(dll[start:]); err == nil {
		t.Error("an assembly's metadata passes for a PDB")
	}
	if _, err := Read(bytes.NewReader(dll), int64(start), int64(len(dll))); err == nil {
		t.Error("metadata may reach past the end of its file")
	}
	for size := range len(pdb) {
		if _, err := ParsePDB(pdb[:size]); err == nil {
			t.Fatalf("the first %d of %d bytes pass for a PDB", size, len(pdb))
		}
	}
}

// The examples are those of ECMA-335, II.23.2.
func TestCompressedNumbers(t *testing.T) {
	for encoded, want := range map[string]int32{
		"\x06": 3, "\x7b": -3, "\x80\x80": 64, "\x01": -64, "\xc0\x00\x40\x00": 8192, "\x80\x01": -8192,
		"\xdf\xff\xff\xfe": 268435455, "\xc0\x00\x00\x01": -268435456,
	} {
		if got := (&cursor{data: []byte(encoded)}).signed(); got != want {
			t.Errorf("%x is %d, want %d", encoded, got, want)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	dll := stored(f, "Lister.dll")
	_, afterSignature, _ := bytes.Cut(dll, []byte("BSJB"))
	for _, seed := range [][]byte{dll, append([]byte("BSJB"), afterSignature...), stored(f, "Embedded.dll"), stored(f, "Lister.pdb")} {
		f.Add(seed)
	}
	soundImage, sound := open(f, dll, Flat)
	f.Fuzz(func(t *testing.T, data []byte) {
		image := soundImage
		m, _ := Parse(data)
		pdb, _ := ParsePDB(data)
		if im, err := OpenImage(bytes.NewReader(data), Layout(len(data)%2)); err == nil {
			image = im
			im.Precompiled()
			m, _ = im.Metadata()
			pdb, _ = im.EmbeddedPDB()
			if reference, _ := im.PDBReference(); strings.ContainsAny(reference.Name, `/\`) {
				t.Errorf("the PDB's name is the path %q", reference.Name)
			}
		}
		if m != nil {
			list(image, m, nil)
			m.AssemblyAttribute(versionAttribute)
		}
		if pdb != nil {
			list(soundImage, sound, pdb)
		}
	})
}
