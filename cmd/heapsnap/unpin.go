package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) unpinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unpin IMAGE -o OUT",
		Short: "Copy a Smalltalk image with its pinned literals unpinned",
		Long: `Writes a copy of a Pharo, Squeak or Cuis image in which some pins are cleared:
those of literals, or those that --where chooses. No other byte changes, and the
VM's own pins stay. The copy is as large as the image: open it and save it once,
and the VM gives the space back.

A corrupt image is refused. The copy is never compressed.
That of a composed image is a folder.`,
		Example: `  heapsnap unpin my.image -o fixed.image
  heapsnap unpin my.image -o fixed.image --where all`,
		Args: wantArgs(1, 1),
	}
	var output string
	addOutputFlag(cmd, &output, "write the copy to `OUT`")
	where := addSelectorFlag(cmd, "where", "unpin these objects, not the literals; repeated, all must hold")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(where.each) == 0 {
			if err := where.Set("literal"); err != nil {
				return err
			}
		}
		return a.withInput(args[0], func(in *source.Input) error { return a.unpin(cmd.Context(), in, where.all, output) })
	}
	return cmd
}

func (a *app) unpin(ctx context.Context, in *source.Input, where analyze.Selector, output string) error {
	inputs := []string{in.Path}
	if err := a.checkOutput(output, inputs); err != nil {
		return err
	}
	image, err := in.Image(ctx)
	if err != nil {
		return err
	}
	if err := refuseCorrupt(ctx, image); err != nil {
		return withName(in, err)
	}
	heap, err := analyze.Load(ctx, image, a.loadOptions(in, analyze.NoHistory))
	if err != nil {
		return withName(in, err)
	}
	release := heap.Release(where)
	for _, address := range release.Addresses() {
		if err := image.Unpin(address); err != nil {
			return err
		}
	}
	files := image.Files()
	if err := a.writeImage(output, in.Path, files); err != nil {
		return err
	}

	var fileBytes uint64
	for _, file := range files {
		fileBytes += uint64(len(file.Data))
	}
	out := a.output()
	if output == "-" {
		out.Writer, out.Color = a.stderr, false
	}
	return a.conclude(release.Status, report.Unpinned(out, release, output, fileBytes))
}

// refuseCorrupt fails for an image with errors. Past a bad size, what looks like a pin may
// be any byte of the program's data.
func refuseCorrupt(ctx context.Context, image *source.Image) error {
	verified, err := analyze.Verify(ctx, image, analyze.VerifyOptions{})
	if err != nil || verified.Verdict != analyze.SoundnessCorrupt {
		return err
	}
	return fmt.Errorf("the image is corrupt, so nothing was written: %s. heapsnap verify says more; unpin an earlier save", verified.Problems[0].Summary)
}

func (a *app) writeImage(output, input string, files []source.ImageFile) error {
	write := func(file source.ImageFile) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := w.Write(file.Data)
			return err
		}
	}
	if files[0].Name == "" {
		return a.writeFile(output, []string{input}, write(files[0]))
	}
	return a.writeFolder(output, []string{input}, func(folder string) error {
		for _, file := range files {
			if err := createAndWrite(filepath.Join(folder, file.Name), write(file)); err != nil {
				return err
			}
		}
		return nil
	})
}
