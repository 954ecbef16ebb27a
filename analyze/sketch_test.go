package analyze

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// sketched passes a heaptest.Sketch through the file format.
func sketched(t failer, sketch string) snapshot.Stream {
	t.Helper()
	file, err := heaptest.Sketch(sketch)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return snapshot.NewReader(bytes.NewReader(file))
}

func loadSketch(t failer, sketch string) *Heap {
	t.Helper()
	return loadStream(t, sketched(t, sketch), LoadOptions{History: PinHistory})
}

func loadStream(t failer, stream snapshot.Stream, options LoadOptions) *Heap {
	t.Helper()
	heap, err := Load(context.Background(), stream, options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return heap
}

func selectorOf(t failer, text string) Selector {
	t.Helper()
	selector, err := ParseSelector(text)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return selector
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// repeated joins n copies of some lines, in which $i counts from 0 and $j from 1.
func repeated(n int, lines string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("$i", fmt.Sprint(i), "$j", fmt.Sprint(i+1)).Replace(lines) + "\n")
	}
	return b.String()
}

func each[T any](items []T, show func(T) string) []string {
	texts := []string{}
	for _, item := range items {
		texts = append(texts, show(item))
	}
	return texts
}
