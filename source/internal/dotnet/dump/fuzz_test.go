package dump_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/clr"
)

// exercise demands a refusal of one line, or records that make a valid file.
func exercise(t testing.TB, core []byte) error {
	t.Helper()
	r, err := try(t, core)
	if err != nil {
		if strings.ContainsAny(err.Error(), "\n\x1b") {
			t.Fatalf("the refusal is not one plain line: %q", err)
		}
		return err
	}
	writer := snapshot.NewWriter(io.Discard)
	if err := errors.Join(r.Send(t.Context(), writer), writer.Close()); err != nil {
		t.Fatal(err)
	}
	return nil
}

func FuzzRead(f *testing.F) {
	s := service()
	f.Add(s.Core())
	s.Write(s.Buffers[0]+16, make([]byte, 100))
	s.Sweeping, s.NoMetadata = true, true
	f.Add(s.Core())
	f.Fuzz(func(t *testing.T, core []byte) { _ = exercise(t, core) })
}

// FuzzRewire copies words of a dump onto others, which makes the loops and the
// confusions of one structure with another that random bytes seldom do.
func FuzzRewire(f *testing.F) {
	sound := service().Core()
	words := wordsOf(sound)
	f.Add([]byte{1, 0, 2, 0})
	f.Fuzz(func(t *testing.T, moves []byte) {
		core := slices.Clone(sound)
		for ; len(moves) >= 4; moves = moves[4:] {
			to, from := int(binary.LittleEndian.Uint16(moves)), int(binary.LittleEndian.Uint16(moves[2:]))
			// The word after one in use is often the link that ends a list.
			copy(core[min(words[to/2%len(words)]+8*(to%2), len(core)):], sound[words[from%len(words)]:][:8])
		}
		_ = exercise(t, core)
	})
}

// wordsOf returns the positions of the words that are not zero.
func wordsOf(core []byte) (positions []int) {
	const firstArea = 64 + 56 + 8 // where the second program header has its position
	for at := int(binary.LittleEndian.Uint64(core[firstArea:])) % 8; at+8 <= len(core); at += 8 {
		if binary.LittleEndian.Uint64(core[at:]) != 0 {
			positions = append(positions, at)
		}
	}
	return positions
}

// Each word in turn becomes zero, huge, or a pointer to its neighbourhood.
func TestNoSpoiledWordBreaksTheReader(t *testing.T) {
	t.Parallel()
	sound := service().Core()
	refused := 0
	for _, at := range wordsOf(sound) {
		word := binary.LittleEndian.Uint64(sound[at:])
		for _, value := range []uint64{0, 1<<64 - 1, 1<<31 - 1, word + 8, word - 8, word | 0xffff_0000_0000} {
			core := slices.Clone(sound)
			binary.LittleEndian.PutUint64(core[at:], value)
			if err := exercise(t, core); err != nil {
				refused++
			}
		}
	}
	if refused == 0 {
		t.Error("no dump was refused")
	}
}

// Each empty word in turn points at itself. Those that ended a list make it endless.
func TestNoListIsFollowedForEver(t *testing.T) {
	t.Parallel()
	sound := service().Core()
	file, err := elf.NewFile(bytes.NewReader(sound))
	if err != nil {
		t.Fatal(err)
	}
	endless := 0
	for _, segment := range file.Progs[1:3] { // the runtime's variables, and its native memory
		for offset := uint64(0); offset < segment.Filesz; offset += 8 {
			if binary.LittleEndian.Uint64(sound[segment.Off+offset:]) != 0 {
				continue
			}
			core := slices.Clone(sound)
			binary.LittleEndian.PutUint64(core[segment.Off+offset:], segment.Vaddr+offset)
			if errors.Is(exercise(t, core), clr.ErrTooMuchWork) {
				endless++
			}
		}
	}
	if endless < 2 {
		t.Errorf("%d lists were endless; those of threads and of a module's types should be", endless)
	}
}
