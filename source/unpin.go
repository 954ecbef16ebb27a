package source

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/spur"
)

// An Image is a copy in memory of a Pharo, Squeak or Cuis image, whose pins can
// be cleared. It is a Stream, so it can be analyzed before and after.
type Image struct {
	name string
	copy *spur.Copy
}

// An ImageFile is one of the files of an Image.
type ImageFile struct {
	// Name is its name in the folder of a composed image, and empty for an image
	// that is one file.
	Name string
	Data []byte
}

// Image reads the input, which must be a whole Spur image.
func (in *Input) Image(ctx context.Context) (*Image, error) {
	if in.Format != "spur" {
		return nil, named(in.Name, fmt.Errorf("is a %s file, which only records pins; name a Pharo, Squeak or Cuis image", in.Format))
	}
	read := in.copyImage(ctx)
	if read.err == nil {
		read.err = read.image.Whole()
	}
	if err := in.conclude(refuseLoss{}, read.err, read.wrapperErr); err != nil {
		return nil, named(in.Name, err)
	}
	return &Image{name: in.Name, copy: read.image}, nil
}

// An imageRead is what came of reading an image, and the wrappers around it.
type imageRead struct {
	image           *spur.Copy
	err, wrapperErr error
}

func (in *Input) copyImage(ctx context.Context) (read imageRead) {
	if in.folder == nil {
		read.err, read.wrapperErr = in.stream(ctx, func(r io.Reader) (err error) {
			read.image, err = spur.CopyFile(ctx, r)
			return err
		})
		return read
	}
	read.image, read.err = spur.CopyDir(ctx, in.folder)
	if folder, ok := in.folder.(*archiveFolder); ok {
		read.wrapperErr = folder.failure
	}
	return read
}

// refuseLoss is a sink for which damage is an error.
type refuseLoss struct{}

func (refuseLoss) Write(record snapshot.Record) error {
	if loss, ok := record.(snapshot.Loss); ok {
		return errors.New(loss.Text)
	}
	return nil
}

// Send writes the image's records to a sink.
func (image *Image) Send(ctx context.Context, to snapshot.Sink) error {
	return named(image.name, image.copy.Send(ctx, to))
}

// Unpin clears one bit: the pin of the object with this address. It fails if no
// pinned object is there, and for the VM's own objects.
func (image *Image) Unpin(object snapshot.Address) error {
	return named(image.name, image.copy.Unpin(object))
}

// Files returns the image as it now is, without any compression that it came in.
// The data is the Image's own.
func (image *Image) Files() []ImageFile {
	var files []ImageFile
	for name, data := range image.copy.Files() {
		files = append(files, ImageFile{name, data})
	}
	return files
}
