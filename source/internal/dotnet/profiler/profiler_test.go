package profiler

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestLibrariesAreOfThisSourceAndNeedNothing(t *testing.T) {
	sum := fmt.Appendf(nil, "%x", sha256.Sum256(heaptest.ReadFile(t, "native/pins.c")))
	for arch, machine := range map[string]elf.Machine{"x64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		library := Library("Linux", arch)
		if !bytes.Contains(library, sum) {
			t.Errorf("the %s library is of another source: run `make profiler`", arch)
		}
		file, err := elf.NewFile(bytes.NewReader(library))
		if err != nil {
			t.Fatal(err)
		}
		symbols, _ := file.DynamicSymbols()
		needed, _ := file.ImportedLibraries()
		if file.Machine != machine || len(needed) > 0 ||
			slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Section == elf.SHN_UNDEF }) ||
			!slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "DllGetClassObject" }) {
			t.Errorf("%s: for %v, needs %v, has %v", arch, file.Machine, needed, symbols)
		}
	}
}

func TestLibrariesRebuildToTheByte(t *testing.T) {
	for _, tool := range []string{"clang", "ld.lld"} {
		if version, _ := exec.Command(tool, "--version").Output(); !bytes.Contains(version, []byte(" 14.0.6")) || !bytes.HasPrefix(version, []byte("Debian")) {
			heaptest.Missing(t, "Debian's "+tool+" 14.0.6")
		}
	}
	dir := t.TempDir()
	if out, err := exec.Command("sh", "native/build.sh", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, embedded := range map[string][]byte{"pins_amd64.so": amd64, "pins_arm64.so": arm64} {
		if !bytes.Equal(heaptest.ReadFile(t, filepath.Join(dir, name)), embedded) {
			t.Errorf("%s is not what its source builds: run `make profiler`", name)
		}
	}
}
