package main

import "github.com/heapsnap/heapsnap/source"

// open opens the one capture that an argument names.
func (a *app) open(spec string) (*source.Input, error) {
	a.working("Reading")
	return source.Open(spec, a.sourceOptions())
}

func (a *app) sourceOptions() source.Options {
	return source.Options{Stdin: a.stdin, NurserySize: uint64(a.nurserySize), Progress: a.progress.update}
}
