package heaptest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

func TestASketchsMarksPassThroughTheFormat(t *testing.T) {
	file, err := Sketch(`
		frame List 16
		pin handle frame site=Alloc site=Shop.Render@Thumbs.cs:32
		type List framework container
		frame Alloc framework plumbing`)
	if err != nil {
		t.Fatal(err)
	}
	got := NewCapture()
	if err := snapshot.NewReader(bytes.NewReader(file)).Send(t.Context(), got); err != nil {
		t.Fatal(err)
	}
	if want := (snapshot.Type{ID: 1, Name: "List", Framework: true, Role: snapshot.RoleContainer}); got.Marks["List"] != want {
		t.Errorf("the type is %+v", got.Marks["List"])
	}
	var frames []snapshot.Symbol
	for _, id := range got.Stacks[got.Heaps[0].Pins[0].Stack] {
		frames = append(frames, got.Symbols[id])
	}
	want := []snapshot.Symbol{{ID: 1, Text: "Alloc", Framework: true, Plumbing: true}, {ID: 2, Text: "Shop.Render", File: "Thumbs.cs", Line: 32}}
	if !slices.Equal(frames, want) {
		t.Errorf("the frames are %+v", frames)
	}
}
