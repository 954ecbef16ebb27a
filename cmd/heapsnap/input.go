package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/source"
)

// open opens the one capture that an argument names.
func (a *app) open(spec string) (*source.Input, error) {
	a.working("Reading")
	return source.Open(spec, a.sourceOptions())
}

// withInput opens the capture that an argument names, uses it and closes it.
func (a *app) withInput(spec string, use func(*source.Input) error) error {
	in, err := a.open(spec)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }() // it was only read
	return use(in)
}

// sourceOptions is called before any input is read, and so starts the memory guard.
func (a *app) sourceOptions() source.Options {
	a.memory.watch()
	return source.Options{Stdin: a.stdin, NurserySize: uint64(a.nurserySize), Assemblies: a.assemblies, Progress: a.progress.update}
}

// load reads the snapshot that an argument names.
func (a *app) load(ctx context.Context, spec string, history analyze.History) (*analyze.Heap, error) {
	in, err := a.open(spec)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }() // it was only read
	return a.loadFrom(ctx, in, history)
}

func (a *app) loadFrom(ctx context.Context, in *source.Input, history analyze.History) (*analyze.Heap, error) {
	heap, err := analyze.Load(ctx, a.guarded(in, in.Snapshot), a.loadOptions(in, history))
	if err != nil {
		return nil, withName(in, err)
	}
	a.working("Analyzing")
	return heap, nil
}

func (a *app) loadOptions(in *source.Input, history analyze.History) analyze.LoadOptions {
	return analyze.LoadOptions{Snapshot: in.Snapshot, History: history, NoValues: a.noValues, Library: analyze.NewLibrary(a.library...)}
}

// withName makes an error say which input it is about, unless it does already.
func withName(in *source.Input, err error) error {
	if named, ok := errors.AsType[*source.InputError](err); ok && named.Name == in.Name {
		return err
	}
	return fmt.Errorf("%s: %w", in.Name, err)
}
