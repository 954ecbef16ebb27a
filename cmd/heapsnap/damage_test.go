package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/sim"
)

var exhaustive = flag.Bool("exhaustive", false, "try every cut, every bit and every command, where tests otherwise take a sample")

// A witness knows every command's answer for an intact recording.
type witness struct {
	file      []byte
	path      string
	questions [][]string
	answers   []outcome
}

func newWitness(t *testing.T) *witness {
	t.Helper()
	w := &witness{file: fileOf(t, tinyRun(sim.Regions))}
	w.path = savedAs(t, "run.heapsnap", w.file)
	for _, args := range everyReport {
		for _, spec := range []string{w.path, w.path + "@2", "-"} {
			question := append(slices.Clip(args), "--format=json", spec)
			answer := heapsnapWithInput(w.file, question...)
			if answer.code > exitFailed {
				t.Fatalf("%s: %s", question, answer.stderr)
			}
			w.questions, w.answers = append(w.questions, question), append(w.answers, answer)
		}
	}
	return w
}

var admitsDamage = regexp.MustCompile(`damaged|cut off`)

// ask puts one question, and accepts the right answer or word of the damage.
func (w *witness) ask(t *testing.T, turn int, file []byte, what string) (right bool) {
	t.Helper()
	if err := os.WriteFile(w.path, file, 0o666); err != nil {
		t.Fatal(err)
	}
	question, want := w.questions[turn%len(w.questions)], w.answers[turn%len(w.questions)]
	got := heapsnapWithInput(file, question...)
	const signatureBytes = 32 // without which it is some other file, and refused as that
	unknown := !bytes.HasPrefix(file, w.file[:signatureBytes])
	switch {
	case got.code == want.code && got.stdout == want.stdout:
		return true
	case got.code == exitIncomplete && admitsDamage.MatchString(got.stderr) && strings.Contains(got.stdout, `"complete": false`):
	case got.code == exitUsage && (unknown || admitsDamage.MatchString(got.stderr)):
	default:
		t.Fatalf("%s: %s gives another answer, with exit code %d\n%s\n%s\nwant\n%s", what, question, got.code, got.stderr, got.stdout, want.stdout)
	}
	return false
}

// sampleStep shares no factor with the number of bits in a byte, or of questions.
func sampleStep(step int) int {
	if *exhaustive {
		return 1
	}
	return step
}

func TestCutRecordingNeverGivesAnotherAnswer(t *testing.T) {
	w := newWitness(t)
	right, cuts := 0, 0
	for length := 0; length < len(w.file); length += sampleStep(7) {
		if cuts++; w.ask(t, cuts, w.file[:length], fmt.Sprint("cut at ", length)) {
			right++
		}
	}
	// Only a cut in the index costs nothing.
	if t.Logf("%d of %d cuts gave the right answer", right, cuts); right == 0 || right > cuts/2 {
		t.Fail()
	}
}

func TestFlippedBitNeverGivesAnotherAnswer(t *testing.T) {
	w := newWitness(t)
	right, flips := 0, 0
	for bit := 0; bit < 8*len(w.file); bit += sampleStep(37) {
		file := bytes.Clone(w.file)
		file[bit/8] ^= 1 << (bit % 8)
		if flips++; w.ask(t, flips, file, fmt.Sprint("bit ", bit)) {
			right++
		}
	}
	if t.Logf("%d of %d flips gave the right answer", right, flips); right == 0 || right == flips {
		t.Fail()
	}
}

func TestRecordingSurvivesBeingPackedAgain(t *testing.T) {
	w := newWitness(t)
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	records := unpacked(t, w.file)
	for name, file := range map[string][]byte{"zstd -d": records, "zstd -d | zstd": encoder.EncodeAll(records, nil)} {
		for turn, question := range w.questions {
			if !w.ask(t, turn, file, name) {
				t.Errorf("%s: %s calls the file damaged", name, question)
			}
		}
	}
}
