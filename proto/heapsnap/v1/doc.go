// Package heapsnapv1 is generated from heapsnap.proto, the schema of the
// .heapsnap format. The schema is stable; these Go names are not part of the
// compatibility promise. Programs use package snapshot instead.
package heapsnapv1
