package memory

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// coreOf lays out a header, a first section header, the program headers and a body.
// Positions in the program headers count from the body.
func coreOf(count uint16, body []byte, programs ...elf.Prog64) []byte {
	header := elf.Header64{Type: uint16(elf.ET_CORE), Machine: uint16(elf.EM_X86_64), Shoff: 64, Phoff: 128, Phentsize: 56, Phnum: count}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	for i := range programs {
		programs[i].Off += 128 + 56*uint64(len(programs))
	}
	file, _ := binary.Append(nil, le, header)
	file, _ = binary.Append(file, le, elf.Section64{Info: uint32(len(programs))})
	file, _ = binary.Append(file, le, programs)
	return append(file, body...)
}

func load(address, position, size uint64) elf.Prog64 {
	return elf.Prog64{Type: uint32(elf.PT_LOAD), Vaddr: address, Off: position, Filesz: size, Memsz: 100}
}

func TestReadsSpanSegmentsAndAbsentIsNotZero(t *testing.T) {
	for _, count := range []uint16{4, manySegments} {
		p, err := OpenCore(coreOf(count, []byte("cdabef"), load(102, 0, 2), load(100, 2, 2), load(104, 4, 2), load(200, 0, 0)))
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := Read(p, 101, 5); !ok || string(got) != "bcdef" {
			t.Errorf("read %q", got)
		}
		for _, address := range []uint64{99, 105, 106, 200, 1<<64 - 1} {
			if got, ok := Read(p, address, 2); ok {
				t.Errorf("at %d there is %q", address, got)
			}
		}
	}
}

func TestSegmentsCannotMultiplyAFile(t *testing.T) {
	_, err := OpenCore(coreOf(2, make([]byte, 1000), load(0, 0, 1000), load(1000, 0, 1000)))
	if err == nil || !strings.Contains(err.Error(), "overlap") {
		t.Error(err)
	}
}

func TestOffsetsOfMappingsCountInTheirUnit(t *testing.T) {
	for unit, offset := range map[uint64]uint64{4096: 2, 1: 8192} { // the kernel's, and gdb's
		note, _ := binary.Append(nil, le, []uint64{1, unit, 0x1000, 0x2000, offset})
		p := new(Process)
		if !p.readMappings(append(note, "/a.dll\x00"...)) || !slices.Equal(p.Mappings, []Mapping{{Start: 0x1000, End: 0x2000, Offset: 8192, Path: "/a.dll"}}) {
			t.Errorf("unit %d: %v", unit, p.Mappings)
		}
	}
}

func TestACopyFillsOnlyWhatTheDumpLacks(t *testing.T) {
	p, err := OpenCore(coreOf(1, bytes.Repeat([]byte("d"), pageBytes), load(2*pageBytes, 0, pageBytes)))
	folder := t.TempDir()
	if err != nil || os.WriteFile(filepath.Join(folder, "a.dll"), bytes.Repeat([]byte("f"), 3*pageBytes), 0o666) != nil {
		t.Fatal(err)
	}
	p.Mappings = []Mapping{{Start: pageBytes, End: 5 * pageBytes, Offset: 0, Path: "/app/a.dll (deleted)"}}
	filled := Fill(p, []string{folder})
	defer filled.Close()
	want := "f" + strings.Repeat("d", pageBytes) + "f"
	if got, _ := Read(filled, 2*pageBytes-1, pageBytes+2); string(got) != want {
		t.Errorf("read %q", got)
	}
	if got := filled.At(4 * pageBytes); len(got) > 0 {
		t.Errorf("past the file's end there is %q", got)
	}
}

func TestEvictedBytesAreReadAgain(t *testing.T) {
	const offset = 70_001
	data := bytes.Repeat([]byte("1234567"), 1<<20)
	name := filepath.Join(t.TempDir(), "dump")
	if err := os.WriteFile(name, data, 0o666); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	mapped, err := Map(file, offset, int64(len(data)-offset))
	if err != nil {
		t.Fatal(err)
	}
	defer mapped.Close()
	for _, position := range []uint64{0, 3 << 20, uint64(len(mapped.Bytes) - 1)} {
		if mapped.Evict(position, 1); !bytes.Equal(mapped.Bytes, data[offset:]) {
			t.Errorf("the bytes changed after an eviction at %d", position)
		}
	}
}

func TestAFileThatShrinksIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		heaptest.Skip(t, "a mapped file cannot shrink on Windows")
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "core"))
	if err != nil || file.Truncate(1<<20) != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	mapped, err := Map(file, 100_000, 500_000)
	if err != nil || file.Truncate(0) != nil {
		t.Fatal(err)
	}
	defer mapped.Close()
	err = Guard(func() error {
		t.Errorf("read %d", mapped.Bytes[400_000])
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "changed") {
		t.Error(err)
	}
}

func TestALiveProcess(t *testing.T) {
	maps := "1000-3000 r--p 00002000 fe:00 12    /my app/a.dll\n3000-4000 rw-p 00000000 00:00 0 \n4000-5000 rw-p 00000000 00:00 0   [heap]\n"
	p := OpenLive(strings.NewReader(strings.Repeat("a", pageBytes)+strings.Repeat("b", pageBytes)), maps)
	if !slices.Equal(p.Mappings, []Mapping{{Start: 0x1000, End: 0x3000, Offset: 0x2000, Path: "/my app/a.dll"}}) {
		t.Errorf("mappings %v", p.Mappings)
	}
	if got, _ := Read(p, pageBytes-1, 2); string(got) != "ab" || len(p.At(2*pageBytes)) > 0 || len(p.At(1<<63)) > 0 {
		t.Errorf("read %q, or what is absent", got)
	}
}
