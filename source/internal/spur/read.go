// Package spur reads the images of Pharo, Squeak and Cuis, which share the Spur
// object memory, and clears pins in them.
//
// An image is a copy of the heap, so it is read in three steps:
//
//  1. A loader (file.go, composed.go) puts the bytes and their addresses into a
//     memory, which finds where each object starts.
//  2. An image (image.go) works out what the objects mean: classes, methods,
//     literals and variables. Dialects differ in names and in slot numbers, so
//     it goes by the shape of objects wherever it can.
//  3. The image is sent as one snapshot (emit.go), with the faults that the
//     records cannot show (check*.go). A corrupt heap is first walked again, to find
//     where the damage starts (survey.go).
package spur

import (
	"context"
	"io"
	"io/fs"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Read sends an image file to the sink as one snapshot.
func Read(ctx context.Context, r io.Reader, to snapshot.Sink) error {
	m, err := loadFile(ctx, r)
	if err != nil {
		return err
	}
	return send(ctx, m, to)
}

// ReadDir sends a composed image, which is a directory, to the sink as one
// snapshot.
func ReadDir(ctx context.Context, dir fs.FS, to snapshot.Sink) error {
	m, err := loadDir(ctx, dir)
	if err != nil {
		return err
	}
	return send(ctx, m, to)
}

func send(ctx context.Context, m *memory, to snapshot.Sink) error {
	img, err := checkedImage(ctx, m)
	if err != nil {
		return err
	}
	return emit(ctx, img, snapshot.NewRecorder(to))
}

// checkedImage surveys a heap that looks corrupt, to find where the damage starts.
func checkedImage(ctx context.Context, m *memory) (*image, error) {
	img, err := newImage(ctx, m)
	if err != nil || !img.whole() {
		return img, err
	}
	img.check()
	if !img.suspect && !img.problems.hasErrors() {
		return img, nil
	}
	if m = img.resurveyed(ctx); m == nil {
		return img, ctx.Err()
	}
	surveyed, err := newImage(ctx, m)
	if err != nil { // the damage is among the first objects, of which the first walk said more
		return img, ctx.Err()
	}
	surveyed.check()
	return surveyed, nil
}
